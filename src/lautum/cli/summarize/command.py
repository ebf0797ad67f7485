"""`lautum summarize`: reduce a source to a small file that can stand in for its rows."""

from pathlib import Path
from typing import Annotated

import typer

from lautum.cli.shared import flags
from lautum.cli.shared.flags import flag
from lautum.cli.shared.outputs import check_ending, check_outputs
from lautum.cli.shared.reading import with_reading_options
from lautum.files.options import ReadOptions
from lautum.support.errors import InputError

_PUBLISHED = "A published model"


@with_reading_options
def summarize(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE",
            help="A table (CSV, xlsx or Parquet) of any size, or a folder of them.",
            show_default=False,
        ),
    ],
    *,
    label: flags.Label = None,
    output: Annotated[Path, flag("Output", "FILE", "The summary, for lautum fit --source.")],
    task: flags.Task = None,
    drop: flags.Drop = None,
    use: flags.Use = None,
    exposure: flags.Exposure = None,
    weight: flags.Weight = None,
    time: flags.Time = None,
    event: flags.Event = None,
    horizon: flags.Horizon = None,
    scheduler: Annotated[
        str | None, flag("Data", "ADDRESS", "Read the source on a Dask cluster.")
    ] = None,
    name: Annotated[
        str | None, flag("Output", "NAME", "The source's name. By default, that of FILE.")
    ] = None,
    trees: Annotated[
        bool, flag("Output", None, "Add trees: they predict better, and disclose more.", "--trees")
    ] = False,
    allow_small: Annotated[
        bool, flag("Output", None, "Accept a source of under 20 rows.", "--allow-small")
    ] = False,
    published: Annotated[
        bool,
        flag(_PUBLISHED, None, "SOURCE has columns term, estimate, standard_error.", "--published"),
    ] = False,
    rows: Annotated[int | None, flag(_PUBLISHED, "N", "The size of the study.")] = None,
    classes: Annotated[
        str | None, flag(_PUBLISHED, "A,B", "Your two classes, the event second; 0,1 by default.")
    ] = None,
    reading: ReadOptions,
) -> None:
    """Reduce a source to a small file that can be sent in place of its rows.

    Rows:    lautum summarize registry.csv --label died --output registry.lautum

    Model:   lautum summarize score.csv --published --task classification --label died ...
    """
    of_rows = {
        "--drop": drop,
        "--use": use,
        "--exposure": exposure,
        "--weight": weight,
        "--time": time,
        "--horizon": horizon,
        "--scheduler": scheduler,
        "--trees": trees,
    }
    for wrong, given in (of_rows if published else {"--rows": rows, "--classes": classes}).items():
        if given or (wrong == "--rows" and given == 0):
            does = "does not apply to" if published else "applies only to"
            raise InputError(f"{wrong} {does} a --published table of coefficients.")
    if not published:
        label, settled = flags.label_and_task(label, task, time, event, horizon)
    elif (settled := task) is None:
        raise InputError("--published needs --task: regression, classification, count or survival.")
    check_outputs({"--output": output}, [source])
    check_ending("--output", output, ".lautum", "a summary, in Lautum's own format")

    from lautum.cli.shared.roles import Roles
    from lautum.cli.summarize.work import of_coefficients, of_table, write_summary

    roles = Roles(
        label=label or event or "",
        task=settled,
        time=time,
        horizon=horizon,
        exposure=exposure,
        weight=weight,
        drop=drop or (),
        keep=use or (),
    )
    if published:
        summary = of_coefficients(source, reading, roles, name=name, rows=rows, classes=classes)
    else:
        summary = of_table(
            source, reading, roles, scheduler, name=name, trees=trees, allow_small=allow_small
        )
    write_summary(summary, output)
