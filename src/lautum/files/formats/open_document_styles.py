"""Which cells of an .ods workbook are styled as a time of day, and so are no duration."""

from bisect import bisect_right


class ClockStyles:
    """Follows the elements of styles.xml, and then those of content.xml."""

    def __init__(self) -> None:
        self._clocks: set[str] = set()  # number formats
        self._formats: dict[str | None, str | None] = {}  # by cell style
        self._column_ends: list[int] = []
        self._column_styles: list[str | None] = []

    def element(self, name: str, attributes: dict[str, str]) -> None:
        """Record the style or the column that an opening tag declares."""
        if name in ("number:time-style", "number:date-style"):
            if attributes.get("number:truncate-on-overflow") != "false":  # as [HH]:MM has it
                self._clocks.add(attributes.get("style:name", ""))
        elif name == "style:style":
            inherited = self._formats.get(attributes.get("style:parent-style-name"))
            own = attributes.get("style:data-style-name", inherited)
            self._formats[attributes.get("style:name", "")] = own
        elif name == "table:table":
            self._column_ends = [0]
            self._column_styles = [None]
        elif name == "table:table-column" and self._column_ends:
            repeats = int(attributes.get("table:number-columns-repeated", 1))
            self._column_ends.append(self._column_ends[-1] + repeats)
            self._column_styles.append(attributes.get("table:default-cell-style-name"))

    def is_clock(self, style: str | None, column: int) -> bool:
        """Return whether a cell with this style, or else its column's, shows a time of day."""
        position = bisect_right(self._column_ends, column)
        if style is None and position < len(self._column_styles):
            style = self._column_styles[position]
        return self._formats.get(style) in self._clocks
