"""Reading tables from files: whole through `reading`, or in bounded memory through `streaming`.

Both go through `chunks`: `formats` gives a `source` of untyped cells, `header` finds the table in
it, and `cells` types each column. `options`, `paths` and `missing_values` import no numerical
library. `writing` writes tables.
"""
