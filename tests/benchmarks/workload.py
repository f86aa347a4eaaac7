"""Real comments, multiplied, with fresh ids and a long tail of authors and subreddits."""

import json

import numpy as np
from xopen import xopen

DUMPS = ("RC_2006-01.bz2", "RC_2006-02.bz2", "five-subreddits.json.gz")
AUTHORS, SUBREDDITS = 300_000, 5000


def real_comments(data):
    """With every field that the dump gives them, since parsing those is part of the work."""
    comments = []
    for name in DUMPS:
        with xopen(data / "dumps" / name, threads=0) as lines:
            comments += map(json.loads, lines)
    return [c for c in comments if c["body"] not in ("[deleted]", "[removed]")]


def recent_comments(data):
    """Those of 2015 to 2026, in whole threads."""
    with xopen(data / "stream/train.ndjson.xz", threads=0) as lines:
        return [c for c in map(json.loads, lines) if c["body"] not in ("[deleted]", "[removed]")]


def multiplied(real, count, prefix="b", seed=0):
    """Each copy keeps its threads. Nothing that we measure remembers a text."""
    chance = np.random.default_rng(seed)
    authors, subreddits = _zipf(chance, AUTHORS, 20, count), _zipf(chance, SUBREDDITS, 3, count)
    for number in range(count):
        copy, comment = f"{prefix}{number // len(real)}x", real[number % len(real)]
        parent = comment.get("parent_id")
        yield comment | {
            "id": copy + comment["id"],
            "parent_id": parent and parent[:3] + copy + parent[3:],
            "author": f"author{authors[number]}",
            "subreddit": f"subreddit{subreddits[number]}",
            "created_utc": 1_700_000_000 + number // 132,
        }


def _zipf(chance, population, flatness, count):
    weights = 1 / (np.arange(population) + flatness)
    # Names in no order of rank, or the busy ones would share their index pages.
    names = np.random.default_rng(population).permutation(population)
    return names[chance.choice(population, count, p=weights / weights.sum())].tolist()


def write(path, comments):
    with xopen(path, "w", threads=0) as file:
        file.writelines(f"{json.dumps(comment)}\n" for comment in comments)
    return path
