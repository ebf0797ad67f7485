"""A report in the page's words: as a file to keep, and in parts to show."""

import html
import re
from pathlib import Path

from lautum.app.messages import translated

_PROSE = re.compile(r"<(p|li)\b.*?</\1>", re.DOTALL)
_TEXT = re.compile(r"(?<=>)[^<]+")
_CALLOUT = r'<div class="callout [^"]*" id="{}">.*?</div>'


def write_report(page: str, file: str) -> tuple[str, str]:
    """Write the report, and return the HTML of its verdict, and of all below its warnings."""
    page = _PROSE.sub(_in_the_pages_words, page)
    Path(file).write_bytes(page.encode("ascii", "xmlcharrefreplace"))
    body = page[page.index("</h1>") + len("</h1>") : page.rindex("<footer>")]
    verdict = re.search(_CALLOUT.format("verdict"), body, re.DOTALL)
    assert verdict is not None
    rest = re.sub(_CALLOUT.format("warnings"), "", body[verdict.end() :], flags=re.DOTALL)
    return body[: verdict.end()], rest


def _in_the_pages_words(prose: re.Match[str]) -> str:
    def reworded(found: re.Match[str]) -> str:
        text = html.unescape(found[0])
        words = translated(text).text
        return found[0] if words == text else html.escape(words)

    return _TEXT.sub(reworded, re.sub("</?code>", "", prose[0]))
