import csv
import io
import json
import sys
from itertools import chain, repeat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from deadpan.errors import BadComment, UserError
from deadpan.messages.json_objects import MAX_LINE
from deadpan.messages.parsing import parse_comment
from deadpan.worker.files.comments import read_examples, read_parsed
from deadpan.worker.files.formats import read_lines
from tests.harness import invented, stored

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMMENTS = invented.stream(400)
LINES = "".join(f"{json.dumps(comment)}\n" for comment in COMMENTS).encode()
TABLE = [
    ["label", "comment", "author", "subreddit", "created_utc"],
    ["1", 'Oh, "great"; another\ndelay', "maple_wren", "transit", "2016-10-16 23:55:23"],
    ["0", "Café's open till 9", "", "transit", ""],
    ["0", "", "tin_heron", "transit", "2016-10-17 08:00:00"],
]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def read(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_examples(Path(name))


def compressed(suffix):
    with xopen(path := Path(f"dump{suffix}"), "wb", threads=0) as file:
        file.write(LINES)
    return path


def ids(path):
    return [comment.id[3:] for comment in read_parsed(path, parse_comment)]


@pytest.mark.parametrize("suffix", [".ndjson", ".zst", ".bz2", ".gz", ".xz"])
def test_each_kind_of_compression_whatever_the_name(suffix):
    assert ids(compressed(suffix).rename("RC_2024-01")) == [comment["id"] for comment in COMMENTS]


def test_zstd_with_the_long_window_of_the_monthly_dumps():
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    Path("dump.zst").write_bytes(packer.compress(LINES) + packer.flush())
    with pytest.raises(zstd.ZstdError):
        zstd.decompress(Path("dump.zst").read_bytes())
    assert len(ids(Path("dump.zst"))) == len(COMMENTS)


@pytest.mark.parametrize("suffix", [".zst", ".bz2", ".gz", ".xz"])
def test_a_truncated_archive_keeps_what_was_read_and_always_ends_in_an_error(deadpan, suffix):
    dump = compressed(suffix)
    dump.write_bytes(dump.read_bytes() + dump.read_bytes()[:100])
    for _ in range(2):
        assert "cut short or damaged" in deadpan("replay", dump, status=1).err
        assert stored.count_comments() > 0.8 * len(COMMENTS)


@pytest.mark.parametrize(
    "saved",
    [
        "\N{BYTE ORDER MARK}" + as_csv(TABLE, delimiter=";", lineterminator="\r\n"),
        as_csv(TABLE, delimiter="\t"),
        as_csv(TABLE, quoting=csv.QUOTE_ALL),
        as_csv(TABLE, quoting=csv.QUOTE_ALL).replace('","', '", "'),
        as_csv(TABLE).replace("\n1,", "\n1E+00,").replace("\n0,", "\n0.00E+00,"),
        as_csv([["is_sarcastic", "Comment Text", "User", "Community", "Timestamp"], *TABLE[1:]]),
        as_csv([["Label", "COMMENT", " Author", "Subreddit", "Created UTC"], *TABLE[1:]]),
        as_csv([["Sarcasm, October"], [], TABLE[0], [""] * 5, *TABLE[1:], [], [""] * 5]),
        as_csv([[*reversed(row), ""] for row in TABLE]),
        as_csv(TABLE).replace("\n1,", "\nTRUE,").replace("2016-10-16", "16.10.2016"),
        "sep=;\n" + as_csv(TABLE, delimiter=";"),
    ],
    ids=range(11),
)
def test_a_table_as_a_spreadsheet_saves_it_reads_like_the_clean_one(saved):
    clean = read("clean.csv", as_csv(TABLE))
    assert len(clean) == 3 and read("saved.csv", saved) == clean


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (as_csv(TABLE).replace("2016-10-16", "01/02/2016"), "line 2.*swapped"),
        (as_csv(TABLE).encode("utf-16"), "not UTF-8"),
        (as_csv(TABLE[1:]), "a table with a header"),
        ('label,comment\n1,"never closed\n0,fine\n', "line 2: not CSV"),
        (json.dumps(COMMENTS[:3])[:-20], "not valid JSON"),
        ("[" * 1000, "nested deeper than the limit"),
        ("7u4r6|c07fd66 c07fjge|1 0\n", "SARC's list of ids"),
        ('{"title": "A post", "selftext": ""}\n' * 500, "dump of submissions"),
        ("", "no rows"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_says_why(content, cause):
    with pytest.raises(UserError, match=cause):
        read("rows", content)


@given(st.lists(st.text().filter(str.strip), min_size=1), st.sampled_from(",;\t|"))
def test_any_text_survives_a_table(texts, separator):
    rows = [["label", "comment"], *(["1", text] for text in texts)]
    lines = io.StringIO(as_csv(rows, delimiter=separator, lineterminator="\r\n"), newline="")
    assert [row.parse()["comment"] for row in read_lines(lines, "x", ["comment"]).rows] == texts


@given(st.lists(st.sampled_from(["comment", "a", *'{}[]",;:\n\r\0 '])).map("".join))
def test_any_file_gives_rows_or_a_cause(content):
    try:
        rows = [
            row.parse()
            for row in read_lines(io.StringIO(content, newline=""), "x", ["comment"]).rows
        ]
    except (UserError, BadComment) as cause:
        assert str(cause)
    else:
        assert all(isinstance(row, dict) for row in rows)


def test_a_line_past_the_limit_costs_only_itself(deadpan):
    huge = invented.comment(1, body="x" * 3 * MAX_LINE)
    finished = deadpan("replay", invented.write("dump", [COMMENTS[0], huge, COMMENTS[1]]), "--all")
    assert "dump, line 2: longer than the limit" in finished.err and len(finished.rows) == 2


def test_a_row_behind_more_spaces_than_the_limit_is_counted(deadpan):
    hidden = " " * 2 * MAX_LINE + json.dumps(COMMENTS[2])
    for rows in ([COMMENTS[0], hidden, COMMENTS[1]], [hidden, *COMMENTS[:2]]):
        assert "1 rejected" in deadpan("replay", invented.write("dump", rows), "--fresh").err


def test_an_endless_row_of_a_table_is_refused_at_the_limit():
    endless = chain(["comment\n", '"a\n'], repeat('","a\n'))
    with pytest.raises(UserError, match=r"line 2: .*a row is longer than the limit"):
        list(read_lines(endless, "x", ["comment"]).rows)
