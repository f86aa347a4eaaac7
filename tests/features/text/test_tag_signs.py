from hypothesis import given
from hypothesis import strategies as st

from deadpan.features.text.tone import _TAG, may_hold_tags

PIECES = [*"/\\sSjJ (<\0\n", "\N{LATIN SMALL LETTER LONG S}", "hj", "Gen", "srs", "word"]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_the_quick_test_lets_every_tag_through(text):
    assert may_hold_tags(text) or not _TAG.search(text)
