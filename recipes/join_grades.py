"""Join the three files of grades into one: `python -m recipes.join_grades DATA OUT`.

Only the stratified random sample of `threads` may calibrate. Every other row gets a
`sample_weight` of 0, so it only teaches.

SARC's authors marked their sarcasm most often where it reads as sincere, so it teaches that
thanks, praise and sympathy are sarcastic. The invented lines of `sincere.txt` push back.
"""

import csv
import gzip
import sys
from pathlib import Path

COLUMNS = "id grade hostile comment parent_comment subreddit link_id sample_weight"
SINCERE = Path(__file__).with_name("sincere.txt")
SINCERE_REPEATS = 4


def read(path: Path) -> dict[str, dict[str, str]]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def main(data: Path, out: Path) -> None:
    graded = read(data / "graded/train.csv.gz")
    for name, row in read(data / "graded/hostile.csv.gz").items():
        graded[name] = row | graded.get(name, {})  # One read twice keeps its first grade.
    rows = [*graded.values(), *read(data / "threads/train-grades.csv.gz").values()]
    lines = SINCERE.read_text(encoding="utf-8").splitlines() * SINCERE_REPEATS
    rows += [{"comment": line, "grade": "0", "hostile": "0"} for line in lines]
    with out.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, COLUMNS.split(), extrasaction="ignore", quoting=csv.QUOTE_ALL)
        table.writeheader()
        table.writerows(row | {"sample_weight": row.get("sample_weight") or 0} for row in rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
