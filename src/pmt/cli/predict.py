"""`pmt predict`."""

from pmt.cli.options import AsJson, Data, Device, Force, Model, OutFile, Reading
from pmt.errors import InputError


def predict(
    model: Model,
    data: Data,
    reading: Reading,
    out: OutFile = None,
    device: Device = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Apply a saved classifier or regressor to DATA."""
    import pmt
    from pmt.cli.labelling import answer_table
    from pmt.cli.output import claim_table, emit_table
    from pmt.cli.running import load_model, read_data
    from pmt.cli.surveying import survey
    from pmt.data.windows import locate

    claim_table(out, force, [data, *(reading.labels or [])])
    fitted = load_model(model, device)
    if not isinstance(fitted, pmt.PMTClassifier | pmt.PMTRegressor):
        raise InputError(
            f"{model} holds a {type(fitted).__name__}; expected a classifier or a regressor. Fit one with `pmt fit "
            f"DATA --encoder {model}`, or use `pmt embed`."
        )
    dataset = read_data(data, reading, fitted)
    if isinstance(fitted, pmt.PMTRegressor):
        values = fitted.predict(dataset).reshape(len(dataset), -1).T
        names = ["prediction"] if len(values) == 1 else [f"prediction_{at}" for at in range(len(values))]
        table = locate(dataset).assign(**dict(zip(names, values, strict=True)))
    else:
        seen = survey(fitted, dataset)
        table = answer_table(dataset, fitted.classes_, seen.probabilities, seen.novel)
    emit_table(table, out, as_json)
