"""What `train` costs at the size of Kaggle's SARC file: `python -m experiments.million DATA`.

The file is a stand-in with that one's columns and size: our training rows over and over, in no
order, under invented authors and times. It measures cost, and says nothing of accuracy.
"""

import csv
import random
import resource
import subprocess
import sys
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

from xopen import xopen

from deadpan.messages.times import iso_time
from experiments.tables import print_table

ROWS, EMPTY, AUTHORS, SUBREDDITS = 1_010_826, 53, 300_000, 15_000
HEADER = "label comment author subreddit score ups downs date created_utc parent_comment"


def write_stand_in(data: Path, path: Path) -> None:
    with xopen(data / "sarc/train.csv.gz", threads=0, newline="") as file:
        real = list(csv.DictReader(file))
    chance = random.Random(0)

    def long_tail(population: int, flatness: int) -> list[int]:
        weights = accumulate(1 / (rank + flatness) for rank in range(population))
        return chance.choices(range(population), cum_weights=list(weights), k=ROWS)

    authors, subreddits = long_tail(AUTHORS, 2000), long_tail(SUBREDDITS, 2)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(HEADER.split())
        for number, row in enumerate(chance.choices(real, k=ROWS)):
            time = iso_time(chance.randrange(1_230_000_000, 1_483_000_000))
            text = row["comment"] if number >= EMPTY else ""
            who, where = f"author{authors[number]}", f"place{subreddits[number]}"
            rest = 1, -1, -1, time[:7], f"{time}:00", chance.choice(real)["comment"]
            table.writerow([row["label"], text, who, where, *rest])


def main(data: Path) -> None:
    with TemporaryDirectory() as folder:
        write_stand_in(data, rows := Path(folder, "sarc.csv"))
        train = [sys.executable, "-m", "deadpan", "train", rows, "--out", Path(folder, "bundle")]
        subprocess.run([*train, "--device", "cpu"], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    minutes, gigabytes = (used.ru_utime + used.ru_stime) / 60, used.ru_maxrss * 1024 / 1e9
    print_table(
        f"Training the default recipe on {ROWS:,} rows",
        ["Processor minutes", "Peak memory, GB"],
        [[f"{minutes:.0f}", f"{gigabytes:.1f}"]],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
