"""What `lautum sites` prints and writes."""

import re
from pathlib import Path
from typing import Any

from lautum.api.from_files.fitting import later_notes, read_files
from lautum.api.from_files.roles import Roles
from lautum.api.sites import SiteFits, fit_every_site
from lautum.cli.fit.work import show_notes, show_what_was_read, write_sources
from lautum.cli.shared.terminal import note
from lautum.files.options import ReadOptions
from lautum.storage.disclosure import FEW_ROWS, too_few_rows
from lautum.support.errors import listed
from lautum.support.names import counted

_NEW_SITE = "new-site"
_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)  # names reserved on Windows


def fit_file(
    data: Path, reading: ReadOptions, roles: Roles, parameters: dict[str, Any]
) -> SiteFits:
    """Return every site's model, and print what was read."""
    estimator, given = read_files(data, [], reading, roles, parameters)
    show_what_was_read(given)
    fits = fit_every_site(estimator, given)
    show_notes(later_notes(given, fits.new_site_model.assessment_))
    return fits


def write_outputs(
    fits: SiteFits, *, report: Path | None, save: Path | None, save_sources: Path | None
) -> None:
    if save is not None:
        save.mkdir(exist_ok=True)
        taken = {_NEW_SITE}
        savable = {
            site: one for site, one in fits.models.items() if not too_few_rows(one.assessment_)
        }
        for site, model in savable.items():
            name = _file_name(str(site), taken)
            model.save(save / f"{name}.lautum")
            if name != str(site):
                note(f"The model for {str(site)!r} is {name}.lautum.")
        fits.new_site_model.save(save / f"{_NEW_SITE}.lautum")
        saved = counted(len(savable), "model")
        note(f"Saved {saved} in {save}, and {_NEW_SITE}.lautum for a site with no labels.")
        if small := [str(site) for site in fits.models if site not in savable]:
            note(
                f"Passed over {listed(small, len(small))}: a model of under {FEW_ROWS} rows or "
                f"groups would give them away. Use {_NEW_SITE}.lautum there."
            )
    write_sources(fits.new_site_model, save_sources)
    if save_sources is not None:
        note("They have seen these sites' labels, so give them only to a new site.")
    if report is not None:
        fits.to_html(report)
        note(f"Wrote the report to {report}.")


def _file_name(site: str, taken: set[str]) -> str:
    """Return a safe file name, without extension, that is not in `taken`, and add it there.

    Names are compared without regard to case.
    """
    name = stem = re.sub(r"[^\w-]+", "_", site)[:60].strip("_-") or "site"
    number = 1
    while name.casefold() in taken or _DEVICE.fullmatch(name):
        number += 1
        name = f"{stem}-{number}"
    taken.add(name.casefold())
    return name
