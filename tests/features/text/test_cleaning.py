import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from deadpan.features.text.cleaning import MASK, clean
from deadpan.features.text.passages import MAX_PASSAGES, MAX_WORDS, split_passages
from deadpan.features.text.tokens import tokenize

MARKDOWN = st.lists(
    st.sampled_from([*"`*_~>![]()\\/^#-&.\n\t ", "```", "    ", "/s", "http://", "word", "é", "😀"])
).map("".join)
ANY_BODY = (st.text() | MARKDOWN).map(lambda text: text.replace(MASK, ""))
PROSE = st.lists(st.text("bcdefg", min_size=1), min_size=1).map(" ".join)


def passages_of(masked):
    return split_passages([masked], 24)[0]


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("> they said this\n\nand I say that", "and I say that"),
        ("see [the manual](https://example.org/a_(b)) first", "see the manual first"),
        ("it is at https://example.org/x?y=1 now", "it is at now"),
        ("run `rm -r x` or\n```\nmake clean\n```\nthen go", "run or then go"),
        ("like so:\n\n    x = 1\n\ndone", "like so: done"),
        ("- one\n    - nested", "one - nested"),
        (
            "# Title\n**bold**, _slanted_, ~~struck~~, snake_case",
            "Title bold, slanted, struck, snake_case",
        ),
        (">!a spoiler!< stays", "a spoiler stays"),
        ("<p>One.</p><p>Two <b>words</b>.</p><pre>dir /s</pre>", "One. Two words."),
        ("ha ![gif](giphy|abc) ha", "ha ha"),
        ("if a < b and c > d", "if a < b and c > d"),
        ("cafe\u0301 \uff4f\uff4b it\x19s so\xadft", "café ok it's soft"),
    ],
)
def test_only_the_authors_prose_is_left(body, text):
    assert clean(body).text == text


@pytest.mark.parametrize(
    "ending",
    [" /s", " /S", "/s", " /s.", "\n\n/s\n", " ^/s", " (/s)", " \\s", " /sarcasm", " **/s**"],
)
def test_a_closing_marker_is_found_and_cut(ending):
    cleaned = clean(f"What a great idea.{ending}")
    assert (cleaned.text, cleaned.marker) == ("What a great idea.", True)


@pytest.mark.parametrize(
    "body",
    [
        "It does 40 MB/s",
        "Look in /usr/s",
        "> great idea /s",
        "type `/s`",
        "You forgot the /s at the end",
        "See https://example.org/s",
        "Try /r/science or /sbin",
    ],
)
def test_other_slashes_are_no_marker(body):
    assert not clean(body).marker


@given(ANY_BODY)
def test_offsets_into_the_body_still_hold(body):
    masked = clean(body).masked
    assert all(kept in (written, MASK, "\n") for kept, written in zip(masked, body, strict=True))


@given(PROSE)
def test_the_model_sees_the_same_with_and_without_a_marker(prose):
    plain, marked = clean(prose), clean(f"{prose} /s")
    assert (plain.marker, marked.marker) == (False, True)
    assert [p.text for p in passages_of(marked.masked)] == [
        p.text for p in passages_of(plain.masked)
    ]


@given(ANY_BODY)
def test_passages_are_few_short_and_in_order(body):
    passages = passages_of(clean(body).masked)
    edges = [edge for passage in passages for edge in (passage.start, passage.end)]
    assert 1 <= len(passages) <= MAX_PASSAGES
    assert edges == sorted(edges) and edges[-1] <= len(body)
    assert all(len(passage.text.split()) <= MAX_WORDS for passage in passages)


def test_a_very_long_comment_keeps_its_two_ends():
    body = " ".join(f"Sentence {n} has {'many ' * 20}words." for n in range(100))
    passages = passages_of(body)
    assert passages[0].text.startswith("Sentence 0 ")
    assert passages[-1].text.startswith("Sentence 99 ")


@pytest.mark.parametrize(
    "unit",
    [*"`_*[ \t\n>.(\\a", "](", "]((", "``` ", " /s", "/s ", "_a", "    -", "\n ", "a ", "(^", "a'"],
)
def test_the_longest_body_of_one_awkward_unit_is_read(unit):
    """Matching that took quadratic time on these would run into the suite's timeout."""
    body = unit * (500_000 // len(unit)) + "x"
    cleaned = clean(body)
    assert len(cleaned.masked) == len(body)
    assert len(tokenize(cleaned.text)) <= len(body)
    assert len(passages_of(cleaned.masked)) <= MAX_PASSAGES


BLOCKS = [
    "plain {} here",
    "**{}** and *more*",
    "> {}",
    "# {}",
    "- {}\n- next",
    "see `{}` there",
    "```\n{}\n```",
    "~~~text\n{}\n~~~",
    "[{}](https://a.example/x)",
    "![{}](emote|t5_1|2)",
    "a <em>{}</em> b",
    "<blockquote>{}</blockquote>",
    "~~{}~~ out",
]


@given(
    st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=6), st.sampled_from(["\n", "\r\n", "\r"])
)
def test_the_words_left_are_those_that_a_commonmark_parser_gives_as_prose(blocks, newline):
    body = "\n\n".join(block.format(f"word{n}") for n, block in enumerate(blocks)).replace(
        "\n", newline
    )
    prose, quoted = [], 0
    for token in MarkdownIt().enable("strikethrough").parse(body):
        quoted += token.nesting * (token.tag == "blockquote")
        prose += [
            part.content for part in token.children or () if part.type == "text" and not quoted
        ]
    assert clean(body).text.split() == " ".join(prose).split()
