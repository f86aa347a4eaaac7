import re

from hypothesis import given
from hypothesis import strategies as st

from deadpan.features.text.cleaning import MASK, unmask
from deadpan.features.text.passages import split_passages

SENTENCE = re.compile(r"(?:\S++(?<![.!?])[^\S\n]++(?=\S)){0,59}\S++")
PIECES = ["word ", "many words go here " * 8, "é", ".", "?", " ", "\n", "\t", "\xa0", "\x1c", MASK]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def plain_spans(masked):
    spans, words = [], 0
    for sentence in SENTENCE.finditer(masked):
        if not (length := len(sentence[0].replace(MASK, "").split())):
            continue
        if spans and words + length <= 24:
            spans[-1], words = (spans[-1][0], sentence.end()), words + length
        else:
            spans, words = [*spans, sentence.span()], length
    return spans or [(0, 0)]


@given(TEXTS)
def test_the_compiled_loop_cuts_where_a_regular_expression_does(masked):
    spans = plain_spans(masked)
    expected = spans if len(spans) <= 16 else spans[:8] + spans[-8:]
    assert [passage[:2] for passage in split_passages([masked], 24)[0]] == expected


@given(TEXTS)
def test_unmasking_leaves_one_space_between_words(masked):
    text = unmask(masked)
    assert text == " ".join(text.split()) and MASK not in text
    if masked.isascii() and "\x1c" not in masked:
        assert text.split() == masked.replace(MASK, "").split()


@given(st.lists(TEXTS, max_size=5))
def test_texts_cut_together_are_cut_as_if_alone(texts):
    assert split_passages(texts, 24) == [split_passages([masked], 24)[0] for masked in texts]


def test_paragraphs_can_be_kept_apart():
    text = f"One. Two.\nThree.\n \nFour.\n{MASK}\nFive."
    [joined], [apart] = (split_passages([text], 24, by_paragraph=flag) for flag in (False, True))
    assert len(joined) == 1
    assert [passage.text for passage in apart] == ["One. Two. Three.", "Four.", "Five."]
