"""The minimum cell size: no statistic that leaves a site may rest on fewer rows than this."""

FEWEST_ROWS_BEHIND = 5
