"""`lautum summarize`: reduce a source to a small file that can stand in for its rows."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from lautum.api.from_files.roles import Roles
from lautum.cli.shared.flags import flag
from lautum.cli.shared.outputs import check_ending, check_outputs
from lautum.cli.shared.reading import with_reading_options
from lautum.files.options import ReadOptions
from lautum.outcomes.tasks import TASKS
from lautum.support.errors import InputError

_PUBLISHED = "A published model"
_SAVED = "Saved sources"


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
    roles: Roles,
    output: Annotated[Path, flag("Output", "FILE", "The summary, for lautum fit --source.")],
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
    saved_sources: Annotated[
        bool,
        flag(_SAVED, None, "Write all that a fit learns. It discloses more.", "--saved-sources"),
    ] = False,
    domain: Annotated[
        str | None, flag(_SAVED, "COL", "Each row's site. Implies --saved-sources.")
    ] = None,
    group: Annotated[
        str | None, flag(_SAVED, "COL", "Marks dependent rows, such as one patient's visits.")
    ] = None,
    text: Annotated[
        list[str] | None, flag(_SAVED, "COL", "Read it as free text, by its words. Repeatable.")
    ] = None,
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
        "--positive": roles.positive,
        "--censored": roles.censored,
        "--order": roles.order,
        "--drop": roles.drop,
        "--use": roles.keep,
        "--exposure": roles.exposure,
        "--weight": roles.weight,
        **{f"--{name}": roles.labels.get(name) for task in TASKS for name in task.column_names[1:]},
        "--horizon": roles.horizon,
        "--scheduler": scheduler,
        "--trees": trees,
        "--saved-sources": saved_sources,
        "--domain": domain,
        "--group": group,
        "--text": text,
    }
    for wrong, given in (of_rows if published else {"--rows": rows, "--classes": classes}).items():
        if given or (wrong == "--rows" and given == 0):
            does = "does not apply to" if published else "applies only to"
            raise InputError(f"{wrong} {does} a --published table of coefficients.")
    if not published:
        roles = roles.settled()
    elif roles.task is None:
        *others, last = (task.name for task in TASKS)
        raise InputError(f"--published needs --task: {', '.join(others)} or {last}.")
    check_outputs({"--output": output}, [source])
    check_ending("--output", output, ".lautum", "a summary, in Lautum's own format")

    from lautum.api.learning import check_options
    from lautum.cli.summarize.work import of_coefficients, of_table, write_sources, write_summary

    check_options(domain, group, text or (), name, saved_sources=saved_sources)
    if saved_sources or domain is not None:
        roles = replace(roles, domain=domain, group=group, text=text or ())
        write_sources(source, reading, roles, scheduler, output, name=name, allow_small=allow_small)
        return
    if published:
        summary = of_coefficients(source, reading, roles, name=name, rows=rows, classes=classes)
    else:
        summary = of_table(
            source,
            reading,
            roles,
            scheduler,
            name=name,
            trees=trees,
            allow_small=allow_small,
        )
    write_summary(summary, output)
