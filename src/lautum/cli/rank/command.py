"""`lautum rank`: which pretrained network suits a few labelled texts or images."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from lautum.cli.shared.flags import flag
from lautum.cli.shared.outputs import check_ending, check_outputs, check_standard_output
from lautum.cli.shared.reading import with_reading_options
from lautum.files.options import ReadOptions
from lautum.support.errors import InputError, checked_level

_SUGGESTED = {
    "texts": (
        "sentence-transformers/all-MiniLM-L6-v2",
        "intfloat/e5-small-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ),
    "images": ("facebook/dinov2-small", "microsoft/resnet-50", "google/vit-base-patch16-224"),
}


@with_reading_options
def rank(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA",
            help="A table of texts, or a folder of images with a subfolder for each class.",
            show_default=False,
        ),
    ],
    *,
    label: Annotated[str | None, flag("Data", "COL", "In a table, the column to predict.")] = None,
    text: Annotated[str | None, flag("Data", "COL", "In a table, the column of texts.")] = None,
    task: Annotated[
        Literal["regression", "classification"] | None,
        flag("Data", "TASK", "regression or classification. By default, inferred."),
    ] = None,
    model: Annotated[
        list[str] | None, flag("Networks", "NAME", "A Hugging Face model or a folder. Repeatable.")
    ] = None,
    layer: Annotated[
        list[int] | None,
        flag("Networks", "N", "Of each network; -1, its output, by default. Repeatable."),
    ] = None,
    device: Annotated[
        str, flag("Networks", "NAME", "cpu, cuda or mps. By default, a GPU if there is one.")
    ] = "auto",
    batch_size: Annotated[int, flag("Networks", "N", "Inputs at a time; 32 by default.")] = 32,
    no_cache: Annotated[
        bool, flag("Networks", None, "Keep no embeddings on disk.", "--no-cache")
    ] = False,
    level: Annotated[float, flag("Output", "P", "Of every interval; 0.9 by default.")] = 0.9,
    as_json: Annotated[bool, flag("Output", None, "Print the ranking as JSON.", "--json")] = False,
    report: Annotated[
        Path | None, flag("Output", "FILE.html", "Write a page to read, print or send.")
    ] = None,
    save: Annotated[
        Path | None, flag("Output", "FILE", "Save the best and its head, for lautum predict.")
    ] = None,
    reading: ReadOptions,
) -> None:
    """Rank pretrained networks for your texts or images, with each one's expected error.

    Texts:   lautum rank mail.csv --label topic --text body --model A --model B

    Images:  lautum rank photos/ --model A --model B --save best.lautum

    A model that fails, or an image that cannot be read, is named and left out. The JSON has
    schema_version, task, classes, rows, level, warnings, failures, inputs and ranking. The last
    holds the records of rank_features, with name, model, layer and revision.
    """
    if not model:
        kind = "images" if data.is_dir() else "texts"
        flags = "".join(f"\n  --model {name}" for name in _SUGGESTED[kind])
        raise InputError(
            f"Name the networks to compare. For {kind}, these are a good start:{flags}"
        )
    checked_level(level, "--level")
    if batch_size < 1:
        raise InputError(f"--batch-size must be 1 or more, not {batch_size}.")
    check_ending("--report", report, ".html", "HTML")
    check_outputs({"--report": report, "--save": save}, [data, *map(Path, model)])
    check_standard_output([data])

    from lautum.deep.extra import require_extra

    require_extra()

    from lautum.cli.shared.examples import read_examples

    examples = read_examples(data, label, text, task, reading)

    from lautum.cli.rank.work import rank_networks, show  # torch is slow to import

    options = {"device": device, "batch_size": batch_size, "cache": not no_cache}
    result = rank_networks(examples, model, layer or [-1], level, options)
    show(result, examples, data, as_json=as_json, report=report, save=save)
