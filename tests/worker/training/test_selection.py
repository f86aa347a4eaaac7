"""Choosing examples from invented dumps."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from deadpan.worker.filters import Filters
from deadpan.worker.training import dumps, selection
from deadpan.worker.training.dumps import Dumps
from deadpan.worker.training.selection import SelectionSettings
from tests.harness import invented

DAY = 86_400


def skewed_dump(count=4000):
    """Markers are commonest in short comments, in one subreddit, and early on."""
    chance = random.Random(0)
    rows = []
    for number in range(count):
        thread, short = number // 20, chance.random() < 0.3
        subreddit = ("jokes", "facts", "facts")[thread % 3]
        odds = 0.01 * (6 if short else 1) * (4 if subreddit == "jokes" else 1)
        marker = " /s" if chance.random() < odds else ""
        rows.append(
            invented.comment(
                number,
                body=f"T{thread} N{number} {'word ' * (2 if short else 30)}end.{marker}",
                author=f"user_{chance.randrange(600)}",
                subreddit=subreddit,
                created_utc=1_700_000_000 + thread * DAY // 4 + number % 20,
                link_id=f"t3_p{thread}",
                parent_id=f"t1_c{number - 1}" if number % 20 else f"t3_p{thread}",
            )
        )
    return rows


def thread_of(example):
    return int(example.utterance.cleaned.text.split()[0][1:])


@pytest.fixture
def dump():
    return invented.write("dump", skewed_dump())


def test_sincere_examples_are_like_the_marked_ones(dump):
    training = Dumps([dump]).choose(SelectionSettings(most_sincere_each=1)).training
    marked, sincere = ([e for e in training if e.label == label] for label in (True, False))
    assert len(marked) == len(sincere) > 100
    for trait in (
        lambda e: len(e.utterance.cleaned.text) < 50,
        lambda e: e.utterance.subreddit == "jokes",
        lambda e: thread_of(e) < 80,
    ):
        shares = [np.mean([trait(e) for e in side]) for side in (marked, sincere)]
        assert shares[0] == pytest.approx(shares[1], abs=0.05)
    marking = {row["author"] for row in skewed_dump() if row["body"].endswith("/s")}
    assert len(marking) < 0.3 * 600
    assert np.mean([e.utterance.author in marking for e in sincere]) > 0.7


def test_the_newest_threads_are_held_out_whole_and_parents_are_found(dump):
    training, held_out = Dumps([dump]).choose(SelectionSettings())
    assert max(map(thread_of, training)) < min(map(thread_of, held_out))
    assert set(list(Counter(map(thread_of, held_out)).values())[1:]) == {20}
    for example in training + held_out:
        thread, number = example.utterance.cleaned.text.split()[:2]
        if int(number[1:]) % 20:
            assert example.utterance.parent.startswith(f"{thread} N{int(number[1:]) - 1} ")


@pytest.mark.parametrize("lacking", ["created_utc", "link_id", "author"])
def test_a_dump_that_lacks_a_field_is_still_split(lacking):
    rows = [row | {"link_title": f"Post {row['link_id']}", lacking: None} for row in skewed_dump()]
    dump = invented.write("dump", rows)
    training, held_out = Dumps([dump]).choose(SelectionSettings())
    marked = [sum(e.label for e in part) for part in (training, held_out)]
    assert marked[1] / sum(marked) == pytest.approx(0.2, abs=0.05)
    assert not {*map(thread_of, training)} & {*map(thread_of, held_out)}


def test_the_number_kept_is_bounded_and_filters_apply(dump):
    wanted = SelectionSettings(marked=50, held_out_unmarked=30)
    training, held_out = Dumps([dump], Filters(("jokes",))).choose(wanted)
    assert sum(e.label for e in training + held_out) == 50
    assert sum(not e.label for e in held_out) == 30 and len(training) <= 5 * 40
    assert {e.utterance.subreddit for e in training + held_out} == {"jokes"}


def test_an_interrupted_choice_goes_on_to_the_same_examples(dump, monkeypatch):
    unbroken = Dumps([dump]).choose(SelectionSettings())
    see, seen = selection.Selection._see_unmarked, []

    def fail_once(self, candidate):
        seen.append(candidate.number)
        if len(seen) == 150:
            raise KeyboardInterrupt
        see(self, candidate)

    with monkeypatch.context() as patched:
        patched.setattr(selection.Selection, "_see_unmarked", fail_once)
        with monkeypatch.context() as often, pytest.raises(KeyboardInterrupt):
            often.setattr(dumps, "CHECKPOINT_SECONDS", 0)
            Dumps([dump]).choose(SelectionSettings(), Path("saved"))
        assert Dumps([dump]).choose(SelectionSettings(), Path("saved")) == unbroken
    assert seen[149:151] == [150, 150]


@pytest.mark.parametrize("marker", [" /s", "\n/S", " \\s", " (/sarcasm)", " s/", "\n\ns/", " ^/s"])
def test_the_glance_at_a_line_misses_no_marker(marker):
    dump = invented.write("dump", [invented.comment(body=f"What a day.{marker}")])
    assert [
        e.label for e in Dumps([dump]).choose(SelectionSettings(held_out_share=0)).training
    ] == [True]


def test_export_chooses_alike_from_a_file_and_from_the_store(deadpan):
    dump = invented.write("dump", skewed_dump(600))
    deadpan("replay", dump)
    from_file = deadpan("export", dump)
    assert from_file.rows == deadpan("export").rows and len(from_file.rows) > 50
    assert "by authors who use a marker" in from_file.err
