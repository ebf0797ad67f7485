"""Count the warnings of the screening, by kind, on every draw of a real-data suite.

    python benchmarks/warnings_rate.py --data DIR [--only NAME ...] [--draws 4]

Each fit is stopped once its rows are screened. One case of each kind in each data set is printed,
so that a reader can judge whether it is true.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path
from unittest.mock import patch

import suite
from accuracy import fitted

from lautum.data.screening import screen


class Screened(Exception):
    """Carries the findings out of a fit."""


def stop_after_screening(*arguments):
    raise Screened(*screen(*arguments).warnings)


def findings(draw):
    with patch("lautum.api.preparing.screen", stop_after_screening):
        try:
            fitted(draw)
        except Screened as stop:
            return stop.args
    raise RuntimeError("The fit was not screened.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder with suite.json")
    parser.add_argument("--only", nargs="*", default=(), help="these data sets alone")
    parser.add_argument("--draws", type=int, default=suite.DRAWS, help="of each cell")
    args = parser.parse_args()

    fits = Counter()
    warned = 0
    counts = defaultdict(Counter)
    examples = {}
    for draw in suite.draws(args.data, args.only, args.draws):
        found = {finding.kind: finding.text() for finding in findings(draw)}
        fits[draw.dataset] += 1
        warned += bool(found)
        for kind, text in found.items():
            counts[kind][draw.dataset] += 1
            examples.setdefault((kind, draw.dataset), text)
    total = fits.total()
    print(f"any kind: {warned} of {total} fits ({warned / total:.1%})")
    for kind, datasets in sorted(counts.items()):
        print(f"\n{kind}: {datasets.total()} ({datasets.total() / total:.1%})")
        for name, count in datasets.items():
            print(f"  {name}, {count} of {fits[name]}: {examples[kind, name]}")


if __name__ == "__main__":
    main()
