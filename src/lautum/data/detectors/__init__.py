"""Accidents in the data, found and named. Arrays go in and findings come out; nothing is changed.

Tables are coded as `tables.columns.code` gives them, and a domain is the positions of its rows.

- `columns`: columns that teach nothing, and row numbers.
- `copies`: target rows that are also in a source, as `matching` finds them.
- `repeats`: rows that repeat each other within the target.
- `wild`: single values far from all the others.
- `scales`: sources in other units, or with one label.
- `codes`: numbers and dates that stand for a gap.
- `classes`: sites that write the classes differently.
- `identifiers`, `leaks`, `drift`: columns that name a patient, settle the label, or date its drift.
"""
