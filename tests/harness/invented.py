"""Invented comments, in the shape of a dump."""

import json
import random
from pathlib import Path

SAMPLE = Path(__file__).parents[2] / "examples" / "sample.ndjson"
_SINCERE = ("I think", "We found that", "My neighbour says", "Last year", "In my experience")
_SARCASTIC = ("Yeah, because", "Oh sure,", "Well obviously", "Wow, clearly", "Because of course")
_SUBJECTS = ("the bus", "this patch", "the new law", "my oven", "that team", "the printer")
_CLAIMS = ("works fine", "was late again", "costs too much", "needs more time", "helps everyone")


def comment(number=0, **fields):
    return {
        "id": f"c{number}",
        "author": "maple_wren",
        "subreddit": "gardening",
        "body": f"The tomatoes in row {number} came in early this year.",
        "created_utc": 1_700_000_000 + number,
        "link_id": "t3_p1",
        "parent_id": "t3_p1",
    } | fields


def stream(count, seed=0, authors=40, subreddits=4, marked=0.1, start=1_700_000_000, prefix="c"):
    """A few authors write most of it, and the ids are in no order."""
    chance = random.Random(seed)
    ids = [f"{prefix}{n:x}" for n in chance.sample(range(16**8), count)]
    comments = []
    for number, name in enumerate(ids):
        sarcastic = chance.random() < marked
        opening = chance.choice(_SARCASTIC if sarcastic else _SINCERE)
        body = f"{opening} {chance.choice(_SUBJECTS)} {chance.choice(_CLAIMS)}"
        comments.append(
            comment(
                id=name,
                author=f"user_{int(authors * chance.random() ** 2)}",
                subreddit=f"place{int(subreddits * chance.random() ** 2)}",
                body=body + ("! /s" if sarcastic else "."),
                created_utc=start + number // 1000,
                parent_id=f"t1_{ids[chance.randrange(number)]}" if number % 2 else "t3_p1",
            )
        )
    return comments


def labelled(count, seed=0):
    """Half of them sarcastic, in SARC's columns."""
    return [
        {
            "label": int(c["body"].endswith("/s")),
            "comment": f"{c['body'].removesuffix(' /s')} {number % 97}",
            "author": c["author"],
            "subreddit": c["subreddit"],
            "created_utc": 1_700_000_000 + number,
        }
        for number, c in enumerate(stream(count, seed, marked=0.5))
    ]


def write(path, rows):
    """JSON Lines; a string goes in as it is."""
    lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
    Path(path).write_text("".join(f"{line}\n" for line in lines))
    return Path(path)
