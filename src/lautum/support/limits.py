"""The limits on what is read and fitted. docs/files.md states them."""

MAX_COLUMNS = 50_000
MAX_CLASSES = 1_000
MAX_GRADES = 101
MAX_FIELD_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 16_000_000

# For a table that is held in memory whole. A streamed table may have any number of rows.
MAX_CELLS = 500_000_000
MAX_SHEET_CELLS = 20_000_000
MAX_SPARSE_CELLS = 25_000_000  # zeros included, since it is made dense

# Unpacked sizes.
MAX_WORKBOOK_BYTES = 512 * 2**20
MAX_ARCHIVE_BYTES = 2**30
MAX_MODEL_BYTES = 2**30

# A streamed archive may pass MAX_ARCHIVE_BYTES, unless it is packed tighter than any real table.
MAX_PACKING_RATIO = 200

# Categories, of all columns together, that get an indicator. The target has more because its labels
# may not choose among them.
MAX_SOURCE_CATEGORIES = 2_500
MAX_TARGET_CATEGORIES = 5_000
