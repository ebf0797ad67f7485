"""The published tables and figures, rerun. `lautum reproduce` is the way in.

Nothing numerical is imported here, so that the command can list the experiments at once.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lautum.experiments.results import Panel

# Each name's module, with underscores for hyphens, has a function `panels(run)`.
TITLES = {
    "identities": "The exact identities",
    "mean-estimation": "Mean estimation against m, n, alpha and the source's shift",
    "zero-bias": "Two laws far apart in KL, and no bias",
    "bounds": "The bounds against the true error",
    "table-1": "Table 1 for logistic regression",
    "transfer-aic": "The transfer AIC beside leave-one-out",
    "gamma": "Linear regression against gamma",
    "double-descent": "Double descent and the information criteria",
    "samplers": "SGLD against MALA",
}


def compute(
    name: str, *, effort: float = 1.0, advance: Callable[[float], None] = lambda share: None
) -> list["Panel"]:
    """Return one experiment's panels, always from the same seed.

    `advance` is called with shares of the work, which sum to 1.
    """
    import numpy as np
    from threadpoolctl import threadpool_limits

    from lautum.experiments.results import Run

    module = import_module(f"{__name__}._{name.replace('-', '_')}")
    with threadpool_limits(1):  # the matrices are small, so more threads would only wait
        return list(module.panels(Run(np.random.default_rng(0), effort, advance)))


def write(name: str, panels: list["Panel"], folder: Path) -> tuple[Path, Path]:
    """Write NAME.png and NAME.csv in the folder, and return their paths."""
    from lautum.experiments._output import write_figure, write_table

    figure = folder / f"{name}.png"
    table = folder / f"{name}.csv"
    write_table(panels, table)
    write_figure(TITLES[name], panels, figure)
    return figure, table
