"""Join the three files of grades into one: `python -m recipes.join_grades DATA OUT`.

Only the stratified random sample of `threads` may calibrate. Every other row gets a
`sample_weight` of 0, so it only teaches.

SARC's authors marked their sarcasm most often where it reads as sincere, so it teaches that
thanks, praise and sympathy are sarcastic. Two kinds of row push back: the invented lines of
`sincere.txt`, and further copies of the short, warm comments that were graded sincere.
"""

import csv
import gzip
import re
import sys
from pathlib import Path

Row = dict[str, str]
COLUMNS = "id grade hostile comment parent_comment subreddit link_id sample_weight"
SINCERE = Path(__file__).with_name("sincere.txt")
SINCERE_REPEATS = 4
WARM_REPEATS = 2
WARM_LENGTH = 30
WARM_WORD = re.compile(
    r"\b(thanks?|thx|love[ds]?|lovely|great|amazing|wow|beautiful|congrat\w+|glad|happy|nice|good"
    r"|awesome|cool|excit\w+|wonderful|fantastic|brilliant|excellent|best|appreciate\w*|enjoy\w*"
    r"|yay|cute|perfect|fun|impressive)\b",
    re.IGNORECASE,
)


def read(path: Path) -> dict[str, Row]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def is_warm(row: Row) -> bool:
    sincere = row["grade"] == "0" and row.get("hostile") != "1"
    short = len(row["comment"].split()) <= WARM_LENGTH
    return sincere and short and bool(WARM_WORD.search(row["comment"]))


def main(data: Path, out: Path) -> None:
    graded = read(data / "graded/train.csv.gz")
    for name, row in read(data / "graded/hostile.csv.gz").items():
        graded[name] = row | graded.get(name, {})  # One read twice keeps its first grade.
    rows = [*graded.values(), *read(data / "threads/train-grades.csv.gz").values()]
    lines = SINCERE.read_text(encoding="utf-8").splitlines() * SINCERE_REPEATS
    rows += [{"comment": line, "grade": "0", "hostile": "0"} for line in lines]
    bare = {"id": "", "parent_comment": "", "sample_weight": ""}
    rows += [row | bare for row in rows if is_warm(row)] * WARM_REPEATS
    with out.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, COLUMNS.split(), extrasaction="ignore", quoting=csv.QUOTE_ALL)
        table.writeheader()
        table.writerows(row | {"sample_weight": row.get("sample_weight") or 0} for row in rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
