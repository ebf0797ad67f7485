"""Detectors of mistakes in the data. They take arrays, return findings, and change nothing.

Tables are coded as `features.columns.code` gives them, and a domain is the positions of its rows.

- `columns`, `row_numbers`: columns that are constant or empty, hardly repeat, or number the rows.
- `text`: columns of free text.
- `copies`: target rows that are also in a source, as `matching` finds them.
- `repeats`: rows that repeat each other within the target.
- `outliers`, `tails`: single values far from all the others, and heavy-tailed labels.
- `scales`: sources in other units, or with one label.
- `codes`, `certainty`: numbers and dates that stand for a missing value, and how surely.
- `entry`: follow-up that does not start at time 0.
- `classes`: sites that write the classes differently.
- `identifiers`, `leaks`, `drift`: columns that name a patient, leak the label, or show its drift.
"""
