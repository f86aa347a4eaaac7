import os
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deadpan.features.text.tokens import (
    CAPS,
    Vocabulary,
    code_of,
    plain_apostrophes,
    token_codes,
    tokenize,
)


def assert_same_tokens(texts):
    for text in texts:
        words = re.findall(r"\w+(?:'\w+)?|\.\.\.|\S", plain_apostrophes(text))
        marked = [[CAPS] * (word.isupper() and len(word) > 1) + [word.lower()] for word in words]
        assert tokenize(text) == [token for tokens in marked for token in tokens]
    found = [codes.tolist() for codes in token_codes(texts)]
    assert found == [list(map(code_of.__wrapped__, tokenize(text))) for text in texts]


def test_tokens_keep_shouting_and_contractions():
    tokens = tokenize("I don\N{RIGHT SINGLE QUOTATION MARK}t CARE... ok?")
    assert tokens == ["i", "don't", CAPS, "care", "...", "ok", "?"]


@given(st.lists(st.text("aAB1_.. ''\N{RIGHT SINGLE QUOTATION MARK}\n\0?Σǅß字🙂\ud800"), max_size=4))
def test_codes_stand_for_the_same_tokens(texts):
    assert_same_tokens(texts)


def test_codes_stand_for_the_same_tokens_in_every_script():
    characters = map(chr, [*range(0x3100), *range(0x3100, sys.maxunicode, 199)])
    assert_same_tokens([f"A{c} {c}" for c in characters if c != "İ"])


def test_a_vocabulary_numbers_its_words_after_padding_and_the_unknown():
    texts = Vocabulary(["sure", CAPS]).encode(token_codes(["Oh SURE", ""]))
    assert [text.tolist() for text in texts] == [[Vocabulary.UNKNOWN, 3, 2], [Vocabulary.UNKNOWN]]


@pytest.mark.parametrize("processor", ["generic", "host"])
def test_a_table_finds_every_word_whatever_it_is_compiled_for(tmp_path, processor):
    program = """
from deadpan.features.text.tokens import CodeTable, token_codes
words = [f"word{n * n}" for n in range(1000)]
assert CodeTable(words).find(token_codes([" ".join(words)])[0]).tolist() == list(range(1000))
"""
    target = {} if processor == "host" else {"NUMBA_CPU_NAME": processor}
    variables = os.environ | target | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], env=variables, check=True)
