"""Reading files in chunks, column types and encoding.

Commands read tables through these modules; the others are their parts.

- `options`: `ReadOptions` (the user's flags), `Selection` (the columns wanted) and `Schema`.
- `reading`: `read_table`, `read_tables` and `read_header`. Each table is a `table.Table`.
- `streaming`: `TableStream`, for a file or a folder in bounded memory.
- `names`: `fold` and `find_column`. `paths`: `existing` and `list_files`.

This file, `options` and `names` import no numerical library.
"""
