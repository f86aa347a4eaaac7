"""What is quoted, addressed, invisible or tacked on is not read as the author's words."""

import pytest

from deadpan.features.text.cleaning import clean
from deadpan.features.text.names import proper_nouns, with_one_name
from deadpan.features.text.spelling import calm_text

WORDS = "Fine, I'll bring the ladder. See you there."
QUOTED = "What a splendid plan /s"


@pytest.mark.parametrize(
    "body",
    [
        f'[quote="reed_vole, post:3, topic:7"]\n{QUOTED}\n[/quote]\n\n{WORDS}',
        f"[QUOTE=reed_vole;12]{QUOTED} [quote]Inner[/quote] outer[/QUOTE]{WORDS}",
        f"{WORDS}\n\n-----Original Message-----\nFrom: reed_vole\n\n{QUOTED}",
        f"{WORDS}\r\n\r\n---------- Forwarded message ---------\r\n{QUOTED}",
        f"{WORDS}\nFrom: reed_vole\nSent: Friday\n\n{QUOTED}",
        f"On Friday, reed_vole wrote:\n> {QUOTED}\n\n{WORDS}",
        f"1. > {QUOTED}\n\n{WORDS}",
        f"  * - > {QUOTED}\n\n{WORDS}",
        f"@reed_vole, {WORDS}",
        f"/u/reed_vole @ash-newt {WORDS}",
        f"[@reed_vole@lemmy.example](https://lemmy.example/u/reed_vole) {WORDS}",
        WORDS.replace("ladder", "la\u200dd\u034fd\u202aer\ufe0f"),
        WORDS.upper(),
        f"{WORDS} ;-)",
        f"{WORDS} :D <3",
        f"{WORDS}\n\n**EDIT:** fixed a typo.",
        f"{WORDS} Edit: spelling and grammar",
    ],
)
def test_only_the_same_words_are_left(body):
    cleaned = clean(body)
    assert calm_text(cleaned.text) == WORDS
    assert len(cleaned.masked) == len(body) and not cleaned.marker


@pytest.mark.parametrize(
    "body",
    [
        "I had to edit a word",
        "Done. Edit: the shop shuts at five.",
        "Thanks to u/reed_vole for this.",
        "It was 3:1 at 12:30, so x=3 and PS:D is wrong.",
        "The original message was lost.",
        "I do NOT agree.",
    ],
)
def test_words_that_only_look_like_those_stay(body):
    assert calm_text(clean(body).text) == body


def test_names_are_told_from_words():
    texts = ["We met Quorra at noon, and Quorra's dog.", "Noon came, so Quorra left at noon."]
    found = proper_nouns(texts)
    assert {"quorra", "quorra's", "priya"} <= found and not {"noon", "left", "we"} & found
    assert with_one_name("Will Priya ask DeShawn's aunt?") == "Will Alex ask Alex's aunt?"
