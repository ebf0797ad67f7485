"""`lautum summarize`, and what its file discloses."""

from pathlib import Path

from lautum.api.from_files.learning import learn_from_files
from lautum.api.from_files.summarizing import SourceTable
from lautum.api.results import LearnedSources, public
from lautum.app.controls import one
from lautum.app.records import Command, Result
from lautum.app.work.arguments import reading_of, roles_of
from lautum.storage.files import read_file
from lautum.storage.inventory import inventory
from lautum.support.findings import texts


def summarize(command: Command) -> Result:
    flags = command.flags
    source = Path(command.files[0])
    output = Path(flags["output"][0])
    reading = reading_of(flags)
    roles = roles_of(flags).settled()
    name = one(flags, "name")
    small = bool(flags.get("allow-small"))
    if flags.get("saved-sources"):
        taught = learn_from_files(
            source,
            reading,
            roles,
            name=name or output.stem,
            allow_small=small,
            client=None,
            show=True,
        )
        LearnedSources(taught.sources.parts).save(output)
        notes, warnings = taught.notes, taught.warnings
    else:
        table = SourceTable(source, reading, roles, show=True)
        trees = bool(flags.get("trees"))
        summary, warnings = table.summarize(name=name, trees=trees, allow_small=small)
        public(summary).save(output)
        notes = table.notes
    saved = read_file(output)
    return Result(
        command=command,
        outputs={"output": output.name},
        notes=texts(notes),
        warnings=texts(warnings),
        disclosure=[line for line in saved.kind.describe(saved.contents) if line],
        inventory=list(inventory(saved.stored, "")),
    )
