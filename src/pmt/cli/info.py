"""`pmt info`."""

from dataclasses import asdict

from pmt.cli.options import AsJson, Data, Reading


def info(data: Data, reading: Reading, as_json: AsJson = False) -> None:
    """Show how DATA is understood, without training."""
    import pmt
    from pmt.cli.output import show
    from pmt.data.describing import in_words, summary

    found = summary(pmt.read(data, **asdict(reading)))
    show(in_words(found), found, as_json)
