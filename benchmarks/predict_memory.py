"""Peak memory of `lautum predict` at 100,000 and 1,000,000 rows, beside reading the file whole.

    python benchmarks/predict_memory.py

The model is the default one, with trees and a local correction, on made-up data. Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

NUMBERS = 10
CHUNK_ROWS = 50_000
WHOLE = """
import sys, warnings, lautum, pandas as pd
warnings.simplefilter("ignore")
table = pd.read_csv(sys.argv[2])
predictions = lautum.load(sys.argv[1]).predict(table.drop(columns="id"))
table[["id"]].assign(prediction=predictions).to_csv(sys.argv[3], index=False)
"""


def prepare(folder, sizes):
    import numpy as np
    import pandas as pd

    from lautum import TransferRegressor

    rng = np.random.default_rng(0)

    def made_up(rows):
        X = pd.DataFrame(rng.normal(size=(rows, NUMBERS)).round(4)).add_prefix("x")
        return X.assign(ward=rng.choice(["north", "south", "east", "west"], rows))

    X = made_up(2_000)
    y = np.sin(2 * X["x0"]) + X["x1"] * (X["ward"] == "south") + rng.normal(0, 0.5, len(X))
    model = TransferRegressor(target_domain=True).fit(X, y, sample_domain=X.index < 60)
    model.save(folder / "model.lautum")
    for rows in sizes:
        with (folder / f"{rows}.csv").open("w") as file:
            for start in range(0, rows, CHUNK_ROWS):
                chunk = made_up(min(CHUNK_ROWS, rows - start))
                chunk["id"] = [f"patient-{start + row}" for row in range(len(chunk))]
                chunk.to_csv(file, header=not start, index=False)


def measured(*arguments):
    """A Python process's peak memory in MB, and its seconds of CPU."""
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stderr=subprocess.PIPE)
    said = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(said)
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_maxrss * unit / 1e6, usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, nargs=2, default=[100_000, 1_000_000])
    parser.add_argument("--prepare", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.prepare:
        prepare(options.prepare, options.rows)
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak counts its parent's memory.
        measured(__file__, "--prepare", folder, "--rows", *options.rows)
        model = folder / "model.lautum"
        output = folder / "predictions.csv"
        command = ("-c", "from lautum.cli import main; main()", "predict", model)
        ways = {
            "lautum predict": lambda data: (*command, data, "--keep", "id", "--output", output),
            "pandas, whole, no intervals": lambda data: ("-c", WHOLE, model, data, output),
        }
        for way, arguments in ways.items():
            peaks = []
            for rows in options.rows:
                peak, seconds = measured(*arguments(folder / f"{rows}.csv"))
                with output.open() as written:
                    assert sum(1 for _ in written) == rows + 1
                peaks.append(peak)
                print(f"{way}: {rows:,} rows, {peak:.0f} MB, {seconds:.1f} s of CPU", flush=True)
            print(f"{way}: memory grows {peaks[1] / peaks[0]:.2f} times", flush=True)


if __name__ == "__main__":
    main()
