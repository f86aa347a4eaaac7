"""Give `graded/train` a `sample_weight` column: `python -m recipes.weigh_grades FILE OUT`.

Most of its rows were picked for looking sarcastic. Those of `rest2` were drawn at random from the
comments that were left, one in 42.
"""

import csv
import gzip
import sys
from pathlib import Path


def main(source: Path, out: Path) -> None:
    with gzip.open(source, "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    with out.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, [*rows[0], "sample_weight"], quoting=csv.QUOTE_ALL)
        table.writeheader()
        for row in rows:
            table.writerow(row | {"sample_weight": 42 if row["picked"] == "rest2" else 1})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
