"""`lautum sites`: fit and assess a model for every site."""

from pathlib import Path
from typing import Annotated

import typer

from lautum.cli.shared import flags
from lautum.cli.shared.flags import flag
from lautum.cli.shared.outputs import (
    check_ending,
    check_folder,
    check_outputs,
    check_standard_output,
)
from lautum.cli.shared.reading import with_reading_options
from lautum.files.options import ReadOptions
from lautum.support.errors import checked_level, checked_threshold


@with_reading_options
def sites(
    data: Annotated[
        Path,
        typer.Argument(metavar="DATA", help="A table of every site's rows.", show_default=False),
    ],
    *,
    label: flags.Label = None,
    domain: Annotated[str, flag("Data", "COL", "The column that names each row's site.")],
    task: flags.Task = None,
    drop: flags.Drop = None,
    use: flags.Use = None,
    group: flags.Group = None,
    exposure: flags.Exposure = None,
    weight: flags.Weight = None,
    time: flags.Time = None,
    event: flags.Event = None,
    horizon: flags.Horizon = None,
    positive: flags.Positive = None,
    strategy: flags.Strategy = None,
    first_stage: flags.FirstStage = "auto",
    threshold: flags.Threshold = None,
    level: flags.Level = 0.9,
    as_json: flags.AsJson = False,
    report: flags.Report = None,
    save: Annotated[
        Path | None, flag("Output", "FOLDER", "Save each site's model there, and a new site's.")
    ] = None,
    save_sources: flags.SaveSources = None,
    reading: ReadOptions,
) -> None:
    """Fit a model for every site, borrowing from the others, and compare how they fare.

    Example:  lautum sites registry.csv --label died --domain hospital --report sites.html
    """
    checked_level(level, "--level")
    label, settled = flags.label_and_task(label, task, time, event, horizon)
    check_outputs({"--report": report, "--save-sources": save_sources}, [data])
    check_folder("--save", save)
    check_standard_output([data])
    check_ending("--report", report, ".html", "HTML")
    check_ending("--save-sources", save_sources, ".lautum", "a file in Lautum's own format")

    from lautum.cli.fit.work import show
    from lautum.cli.shared.roles import Roles
    from lautum.cli.sites.work import fit_file, write_outputs

    roles = Roles(
        label=label,
        task=settled,
        time=time,
        horizon=horizon,
        domain=domain,
        every_site=True,
        group=group,
        exposure=exposure,
        weight=weight,
        drop=drop or (),
        keep=use or (),
    )
    parameters = {
        "strategies": strategy or "auto",
        "first_stage": first_stage,
        "level": level,
        "pos_label": positive,
        "threshold": checked_threshold(threshold, "--threshold"),
    }
    fits = fit_file(data, reading, roles, parameters)
    write_outputs(fits, report=report, save=save, save_sources=save_sources)
    show(fits, as_json=as_json)
