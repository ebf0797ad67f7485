"""Write the sample summaries of the current format version, which every later release must load.

    python tests/storage/make_summary_samples.py

Run it once for each new format version, and never again for one that has been released.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lautum import SourceSummary, TransferRegressor, summarize
from lautum.storage.container import FORMAT_VERSION

PRINTED = {"intercept": -0.5, "dose": 0.7, "ward=south": 1.25}


def table(rows, seed):
    rng = np.random.RandomState(seed)  # its stream is frozen across NumPy versions
    X = pd.DataFrame(
        {"dose": rng.uniform(-2, 2, rows), "ward": rng.choice(["north", "south"], rows)}
    )
    y = X["dose"] + 2 * (X["dose"].abs() < 1) + (X["ward"] == "south") + rng.normal(0, 0.5, rows)
    return X, y.rename("y")


def main():
    folder = Path(__file__).parent / f"format_{FORMAT_VERSION}" / "summaries"
    folder.mkdir(parents=True, exist_ok=True)
    summary = summarize(*table(60, 1), task="regression", name="theirs", trees=True)
    stage = summary.content.boosted
    # Thirty rounds keep the file small, and are read just as five hundred are.
    few = tuple(replace(one, text=one.text.partition("\nTree=30\n")[0]) for one in stage.trees)
    content = replace(summary.content, boosted=replace(stage, trees=few))
    replace(summary, content=content).save(folder / "rows.lautum")
    SourceSummary.from_coefficients(
        PRINTED, task="classification", standard_errors={"dose": 0.1}, rows=900, label="y"
    ).save(folder / "published.lautum")
    model = TransferRegressor(target_domain=0, first_stage="linear")
    X, y = table(120, 3)
    model.fit(X, y.where(X.index % 4 > 0), sample_domain=X.index % 4)
    model.sources_.save(folder / "sources.lautum")
    print(f"Wrote {sum(file.stat().st_size for file in folder.iterdir()):,} bytes in {folder}.")


if __name__ == "__main__":
    main()
