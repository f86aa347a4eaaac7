import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deadpan.features.text.identity import names_a_group, swap_identity_terms
from deadpan.features.text.tokens import token_codes
from deadpan.features.users.documents import RECORD_LIMIT, Counts, record
from deadpan.features.users.window import Window

WINDOW = Window(comments=4, tokens=10, longest_wait=8)
BALANCED, LIVE = Counts(10_000, 10_000, 5000), Counts(10_000, 10_000, 50)


def test_a_vector_is_made_again_when_its_document_doubles_and_then_at_a_fixed_step():
    assert sorted({WINDOW.refresh_point(n) for n in range(34)}) == [0, 1, 2, 4, 8, 16, 24, 32]


@given(st.lists(st.lists(st.sampled_from(["a", "b!", "CD", "x" * 150]), max_size=7), max_size=9))
def test_a_window_reads_the_same_from_enough_comments_as_from_all(comments):
    texts = [" ".join(words) for words in comments] + ["a"]
    some, every = WINDOW.read([WINDOW.enough_of(reversed(texts)), texts])
    assert [codes.tolist() for codes in some] == [codes.tolist() for codes in every]


@given(st.lists(st.text("ab c", max_size=40), max_size=9))
def test_a_window_bounds_the_work(texts):
    [kept] = WINDOW.read([texts])
    assert len(kept) <= WINDOW.comments and sum(map(len, kept)) <= WINDOW.tokens


def test_a_window_keeps_the_newest():
    [kept] = WINDOW.read([["a b c", "d e f g h", "i j k l m n"]])
    assert list(map(list, kept)) == list(map(list, token_codes(["f g h", "i j k l m n"])))


def test_the_record_is_taken_against_the_base_rate():
    never_marked, half_marked = Counts(6, 6, 0), Counts(6, 6, 3)
    assert record(Counts(), BALANCED) == record(Counts(), LIVE) == 0
    assert record(never_marked, BALANCED) < -1
    assert record(never_marked, LIVE) == pytest.approx(0, abs=0.02)
    assert record(half_marked, BALANCED) == pytest.approx(0, abs=0.02)
    assert record(half_marked, LIVE) > 0.8
    assert record(Counts(900, 900, 900), LIVE) == RECORD_LIMIT


def test_swapping_changes_only_the_names_of_groups():
    swapped = swap_identity_terms("WOMEN like white paint, say white people.", random.Random(1))
    first, *middle, group, last = swapped.split()
    assert (middle, last) == (["like", "white", "paint,", "say"], "people.")
    assert first.isupper() and first != "WOMEN" and group != "white"
    assert not names_a_group("The manual is in black and white.")
