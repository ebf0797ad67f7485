"""Gather the pages that zensical.toml lists, and what they link to, in the folder it builds from.

Files keep their places in the repository, so a link that works there works on the site.
"""

import re
import shutil
import sys
import tomllib
from pathlib import Path

from command_reference import command_page
from python_reference import module_page

ROOT = Path(__file__).resolve().parents[2]
GENERATED = ROOT / "reference"

# Code is matched first, so that what looks like a link in it is passed over.
_LINK = re.compile(
    r"```.*?```|`[^`]*`"
    r"|\[(?P<text>(?:[^][`]|`[^`]*`)*)\]\((?P<link>[^)#:\s]+)(?:#[^)]*)?\)"
    r'|<img src="(?P<image>[^":]+)"',
    re.DOTALL,
)


def listed(entry):
    """Return the paths of all the files under an entry of zensical.toml."""
    if isinstance(entry, str):
        return [ROOT / entry]
    parts = entry.values() if isinstance(entry, dict) else entry
    return [page for part in parts for page in listed(part)]


def with_links_followed(page, wanted):
    """Return the page's text, and add the files that it links to to `wanted`."""

    def follow(match):
        if not (link := match["link"] or match["image"]):
            return match[0]
        target = (page.parent / link).resolve()
        if not (target.exists() or target.parent == GENERATED) or ROOT not in target.parents:
            sys.exit(f"{page.relative_to(ROOT)} links to {link}, which is not in the repository.")
        if target.is_dir() or "/." in f"/{target.relative_to(ROOT)}":  # a site shows neither
            return match["text"]
        if target.exists() and target not in wanted:
            wanted.append(target)
        return match[0]

    return _LINK.sub(follow, page.read_text(encoding="utf-8"))


def with_plain_pipes(text):
    """Return the text with bare pipes in its tables' code, which only GitHub needs escaped."""

    def in_row(row):
        return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), row[0])

    return re.sub(r"^\|.*", in_row, text, flags=re.MULTILINE)


def content(file, wanted):
    """Return the bytes of a file as the site has it, generating it if it is a reference page."""
    if file.parent == GENERATED:
        return (command_page() if file.stem == "command" else module_page(file.stem)).encode()
    if not file.is_file():
        sys.exit(f"zensical.toml lists {file.relative_to(ROOT)}, which does not exist.")
    if file.suffix == ".md":
        return with_plain_pipes(with_links_followed(file, wanted)).encode()
    return file.read_bytes()


def main():
    site = tomllib.loads((ROOT / "zensical.toml").read_text(encoding="utf-8"))["project"]
    wanted = listed([site["nav"], site["extra_css"], site["extra"]["polyfills"]])
    if unlisted := sorted(set(ROOT.glob("docs/**/*.md")) - set(wanted)):
        names = ", ".join(str(page.relative_to(ROOT)) for page in unlisted)
        sys.exit(f"Add to the nav of zensical.toml: {names}")
    folder = ROOT / site["docs_dir"]
    shutil.rmtree(folder, ignore_errors=True)
    for file in wanted:  # it grows as links are followed
        copy = folder / file.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content(file, wanted))


if __name__ == "__main__":
    main()
