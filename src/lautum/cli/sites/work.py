"""The work of `lautum sites`, once its flags have been checked."""

import re
from pathlib import Path
from typing import Any

from lautum.api.sites import SiteFits, fit_every_site
from lautum.cli.fit.work import read_files, write_sources
from lautum.cli.shared.roles import Roles
from lautum.cli.shared.terminal import note
from lautum.files.options import ReadOptions
from lautum.storage.disclosure import FEW_ROWS, too_few_rows
from lautum.support.errors import listed
from lautum.support.names import counted

_NEW_SITE = "new-site"
_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)  # no file's name on Windows


def fit_file(
    data: Path, reading: ReadOptions, roles: Roles, parameters: dict[str, Any]
) -> SiteFits:
    return fit_every_site(*read_files(data, [], reading, roles, parameters))


def write_outputs(
    fits: SiteFits, *, report: Path | None, save: Path | None, save_sources: Path | None
) -> None:
    if save is not None:
        save.mkdir(exist_ok=True)
        taken = {_NEW_SITE}
        shared = {
            site: one for site, one in fits.models.items() if not too_few_rows(one.assessment_)
        }
        for site, model in shared.items():
            name = _file_name(str(site), taken)
            model.save(save / f"{name}.lautum")
            if name != str(site):
                note(f"The model for {str(site)!r} is {name}.lautum.")
        fits.new_site_model.save(save / f"{_NEW_SITE}.lautum")
        saved = counted(len(shared), "model")
        note(f"Saved {saved} in {save}, and {_NEW_SITE}.lautum for a site with no labels.")
        if small := [str(site) for site in fits.models if site not in shared]:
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
    """One that stays in its folder, and is its own even where case is ignored."""
    name = stem = re.sub(r"[^\w-]+", "_", site)[:60].strip("_-") or "site"
    number = 1
    while name.casefold() in taken or _DEVICE.fullmatch(name):
        number += 1
        name = f"{stem}-{number}"
    taken.add(name.casefold())
    return name
