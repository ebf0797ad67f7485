"""The demo.

The target is the species least like the others, so neither ignoring them nor copying their model
is right. It also leaves over a hundred birds to measure the true error on.
"""

from collections.abc import Iterator
from importlib.resources import files

import numpy as np
import pandas as pd

from lautum.api.estimators import TransferRegressor
from lautum.wording.rounding import side_by_side, with_interval
from lautum.wording.terminal import table, wrapped

TARGET = "Gentoo"
LABEL = "body_mass_g"
WEIGHED = 15
FEATURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "sex"]
_ERROR = "root_mean_squared_error"
_CREDIT = "Data: Palmer penguins, by K. Gorman and Palmer Station LTER (CC0)."


def split(seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows to fit on, and the target's rows that stay hidden."""
    with (files("lautum.cli") / "data" / "penguins.csv").open("rb") as file:
        birds = pd.read_csv(file).dropna(subset=LABEL)
    # RandomState's stream is frozen, so a seed draws the same birds in every NumPy release.
    hidden = np.random.RandomState(seed).permutation(birds.index[birds["species"] == TARGET])
    return birds.drop(hidden[WEIGHED:]), birds.loc[hidden[WEIGHED:]]


def write_files() -> tuple[list[str], dict[str, list[str]]]:
    """Write the rows to fit on and the hidden ones, and return their names and the fit's flags."""
    names = ["penguins.csv", "newer_penguins.csv"]
    for name, birds in zip(names, split(0), strict=True):
        birds[["species", *FEATURES, LABEL]].to_csv(name, index=False, float_format="%g")
    return names, {"label": [LABEL], "domain": ["species"], "target-domain": [TARGET]}


def story(seed: int) -> Iterator[str]:
    """Yield the demo's output, a paragraph or table at a time."""
    known, hidden = split(seed)
    yield wrapped(
        f"You have weighed only {WEIGHED} {TARGET} penguins, and want to predict the weight of "
        f"others from bill, flipper and sex. Colleagues have weighed {len(known) - WEIGHED} "
        "penguins of two smaller species. Should you borrow their data, and how good will the "
        "model be?"
    )
    models = {
        name: TransferRegressor(target_domain=TARGET, strategies=strategies).fit(
            known[FEATURES], known[LABEL], sample_domain=known["species"]
        )
        for name, strategies in (("Lautum", "auto"), ("Target only", "target_only"))
    }
    yield f"\n{models['Lautum'].assessment_}\n"

    rows = [["", "Predicted error (90% interval)", "True error", ""]]
    found = models["Lautum"].assessment_
    predicted = [found.metrics[_ERROR], found.baselines["target_only"][_ERROR]]
    for (name, model), figure, written in zip(
        models.items(), predicted, side_by_side(predicted), strict=True
    ):
        true = np.sqrt(np.mean((model.predict(hidden[FEATURES]) - hidden[LABEL]) ** 2))
        where = "inside" if figure.low <= true <= figure.high else "outside"
        rows.append([name, with_interval(written), f"{true:.0f}", f"{where} the interval"])
    yield f"Now weigh the other {len(hidden)} {TARGET}s, which neither model saw. RMSE in grams:"
    yield "\n".join(table(rows, "<<><"))
    yield "\nAnother draw: lautum demo --seed N. Your own data: lautum fit --help."
    yield _CREDIT
