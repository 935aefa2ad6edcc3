"""`pmt demo`."""

from dataclasses import replace

from pmt.cli.options import AsJson, Force, OutFolder, Reading, Training

STEPS = 100  # enough for this small sample, and keeps the demo under a minute


def demo(training: Training, out: OutFolder = None, force: Force = False, as_json: AsJson = False) -> None:
    """Run `classify` on generated machine vibration."""
    from pmt.cli.classifying import FILES, run
    from pmt.cli.output import claim, new_folder, say, staged, write_table
    from pmt.data.generated import machine_log

    out = out or new_folder("pmt-demo")
    path = out / "generated-vibration.csv"
    claim([path, *(out / name for name in FILES)], force or training.resume)
    with staged(out) as scratch:
        write_table(machine_log(seed=training.seed)[0], scratch / path.name)
    say(f"Wrote generated (not measured) vibration data to {path}.", f"Running: pmt classify {path} --out {out}")
    steps = STEPS if training.max_steps is None else training.max_steps
    run(path, Reading(), replace(training, max_steps=steps), out, None, force, as_json)
