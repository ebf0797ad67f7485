"""Rendering a self-contained HTML page from a template, with its plots embedded as images."""

import base64
import io
import os
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import jinja2
import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

from lautum._version import __version__
from lautum.report._style import separate_thousands
from lautum.support.inert import inert
from lautum.support.writing import atomic_write

_PLOT_SETTINGS = {
    "font.size": 9,
    "svg.fonttype": "none",  # text stays text, so the browser's fonts cover any alphabet
    "svg.hashsalt": "lautum",  # the same input gives the same page
}
_NOT_XML = dict.fromkeys((0xFFFE, 0xFFFF), 0xFFFD)


def render(template: str, *, fragment: bool = False, **context: Any) -> str:
    """Return the HTML of a template that extends base.html. A fragment is for a notebook's cell.

    Every value is escaped and has its control characters spelled out. The page is plain ASCII, so
    it survives being written in any encoding.
    """
    page = _templates().get_template(template)
    text = page.render(fragment=fragment, version=__version__, **context)
    return text.encode("ascii", "xmlcharrefreplace").decode()


def written(page: str, path: str | os.PathLike[str] | None) -> str:
    """Return the page, after writing it to `path` if one is given."""
    if path is not None:
        with atomic_write(path) as file:
            file.write(page.encode())
    return page


def picture(draw: Callable[..., object], width: float, height: float) -> str:
    """Return a data URI of the SVG that `draw(ax=...)` plots.

    `width` and `height` are in inches. A page is 8 inches wide.
    """
    with matplotlib.style.context(["default", _PLOT_SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(width, height), layout="constrained")
        draw(ax=figure.subplots())
        for ax in figure.axes:
            separate_thousands(ax)
        svg = io.StringIO()
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg, format="svg", dpi=200, metadata=blank)
    encoded = base64.b64encode(svg.getvalue().translate(_NOT_XML).encode())
    return f"data:image/svg+xml;base64,{encoded.decode()}"


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("lautum.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else inert(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
