"""Join the three files of grades into one: `python -m recipes.join_grades DATA OUT`.

Only the stratified random sample of `threads` may calibrate. Every other row gets a
`sample_weight` of 0, so it only teaches.
"""

import csv
import gzip
import sys
from pathlib import Path

COLUMNS = "id grade hostile comment parent_comment subreddit link_id sample_weight"


def read(path: Path) -> dict[str, dict[str, str]]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def main(data: Path, out: Path) -> None:
    graded = read(data / "graded/train.csv.gz")
    for name, row in read(data / "graded/hostile.csv.gz").items():
        graded[name] = row | graded.get(name, {})  # One read twice keeps its first grade.
    rows = [*graded.values(), *read(data / "threads/train-grades.csv.gz").values()]
    with out.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, COLUMNS.split(), extrasaction="ignore", quoting=csv.QUOTE_ALL)
        table.writeheader()
        table.writerows(row | {"sample_weight": row.get("sample_weight") or 0} for row in rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
