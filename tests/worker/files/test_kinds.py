"""Files as scrapers, pandas, R and Reddit save them. All are invented."""

import gzip
import io
import json
import tarfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from tests.harness import invented, stored


def save(name, content):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return name


def column(name):
    return [value for (value,) in stored.query(f"SELECT {name} FROM comments ORDER BY seq")]


def listing(*children):
    return {"kind": "Listing", "data": {"children": list(children)}}


def reply(number, parent, *replies):
    fields = invented.comment(number, parent_id=parent)
    return {"kind": "t1", "data": fields | {"replies": listing(*replies) if replies else ""}}


def test_a_saved_thread_gives_its_replies_with_their_parents(deadpan, either_store):
    post = {"kind": "t3", "data": {"id": "p1", "title": "First frost", "selftext": "Brr."}}
    more = {"kind": "more", "data": {"count": 7, "children": ["x"]}}
    tree = listing(reply(1, "t3_p1", reply(2, "t1_c1", more)), reply(3, "t3_p1"))
    finished = deadpan("replay", save("thread.json", [listing(post), tree]), "--all")
    assert column("id") == ["t1_c1", "t1_c2", "t1_c3"]
    assert column("parent_id") == ["t3_p1", "t1_c1", "t3_p1"]
    assert column("parent_text")[0] == "First frost" and all(column("had_parent"))
    assert "7 more comments" in finished.err
    assert [row["line"] for row in finished.rows] == [1, 2, 3]


@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"data": rows}], ids=range(2))
def test_an_array_with_other_names_and_milliseconds(deadpan, either_store, wrap):
    rows = [
        {"comment_id": f"k3x9a{n}", "text": "Hi.", "created": 1_680_000_000_500} for n in (1, 2)
    ]
    finished = deadpan("replay", save("rows.json", wrap(rows)))
    assert (
        column("id") == ["t1_k3x9a1", "t1_k3x9a2"] and column("created_utc") == [1_680_000_000] * 2
    )
    assert "id from 'comment_id'" in finished.err and "Missing: author" in finished.err


def test_parquet_with_typed_times_and_nulls(deadpan, either_store):
    moment = datetime(2024, 3, 1, 12, tzinfo=UTC)
    table = {"Body": ["One.", "Two."], "author": ["tin_heron", None], "created_at": [moment, None]}
    pyarrow.parquet.write_table(pyarrow.table(table), "rows")
    deadpan("replay", "rows")
    assert column("author") == ["tin_heron", None]
    assert column("created_utc") == [moment.timestamp(), None]


def test_an_author_saved_with_a_prefix_is_exempt_and_can_be_forgotten(deadpan, either_store):
    table = (
        "id,author,body\na,u/Tin_Heron,Fine.\nb,u/[deleted],Fine.\nc,/u/AutoModerator,Sure. /s\n"
    )
    assert not deadpan("replay", save("rows.csv", table)).rows
    assert column("author") == ["Tin_Heron", None, "AutoModerator"]
    deadpan("forget", "--author", "tin_heron")
    assert "tin_heron" not in stored.everything_stored()


@pytest.mark.parametrize("together", [True, False])
def test_a_later_deleted_copy_erases_only_what_was_stored(deadpan, either_store, together):
    first = [invented.comment(1, body="My street is Alder Row."), invented.comment(2)]
    later = [invented.comment(n, body="[deleted]", author="[deleted]") for n in (1, 3)]
    for number, rows in enumerate([first + later] if together else [first, later]):
        deadpan("replay", invented.write(f"dump{number}", rows))
    assert column("id") == ["t1_c2"] and "alder row" not in stored.everything_stored()
    assert stored.query("SELECT count(*) FROM tombstones") == [(1,)]


def test_notices_and_filler_are_not_scored(deadpan, either_store):
    bodies = [
        "[ Removed by moderator ]",
        "[unavailable]",
        "owl spoon lamp\n\n*This post was mass deleted and anonymized with [Redact](https://x.example)*",
        "They removed my post, again.",
    ]
    rows = [invented.comment(number, body=body) for number, body in enumerate(bodies)]
    deadpan("replay", invented.write("dump", rows))
    assert column("body") == bodies[-1:]


@pytest.mark.parametrize(
    ("name", "content", "field", "wanted"),
    [
        ("again.csv", "id,body\na,One.\nid,body\nb,Two.\n", "body", ["One.", "Two."]),
        ("bare.tsv", 'id\tbody\na\tHe said "no".\nb\tTwo.\n', "body", ['He said "no".', "Two."]),
        (
            "number.csv",
            "id,parent_id,body\nk3x9a1,41000000000,One.\nk3x9a2,12345,Two.\n",
            "parent_id",
            ["t1_iu2cagw", "t1_12345"],
        ),
        ("nan.jsonl", '{"body": "One.", "author": NaN}\n', "author", [None]),
        ("none.jsonl", '{"body": "One.", "author": "None"}\n', "author", [None]),
        ("r.csv", '"","author","body"\n"1",NA,"One."\n', "author", [None]),
        ("html.jsonl", '{"body": "It&#39;s &quot;fine&quot;."}\n', "body", ['It\'s "fine".']),
        ("spaced.csv", "id, author, body\na, tin_heron, One.\n", "body", ["One."]),
    ],
)
def test_other_tools_habits(deadpan, either_store, name, content, field, wanted):
    deadpan("replay", save(name, content))
    assert column(field) == wanted


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,author,body\np,ann,One.\np,bob,Two.\n", "ids repeat with other text"),
        ("title,body,comment_body\nT,The post.,The reply.\n", "--column text=NAME"),
        ("id,title,body,url,num_comments\np,T,The post.,x,3\n", "looks like posts"),
        ('id\tbody\na\t"So true\nb\tTwo.\nc\tThree"\n', "never quoted"),
        ('id,body\na,"He said \\"no\\" twice"\n', "escaped with backslashes"),
        ("k1,ann,One.\nk2,bob,Two.\n", "no header"),
        ("k1,ann,One.\nk2,bob,Comment\nk3,cy,Three.\n", "no header"),
        ("id,body\na,One.\nbody,id\nTwo.,b\n", "another order"),
        ('{"body":{"0":"One.","1":"Two."}}', 'orient="records"'),
        ('{"columns":["body"],"index":[0],"data":[["One."]]}', 'orient="records"'),
        ("Who,Said\nann,One.\n", "--column text=NAME"),
    ],
    ids=range(11),
)
def test_what_could_be_misread_is_refused_with_its_cause(deadpan, content, cause):
    assert cause in deadpan("replay", save("rows", content), status=1).err


def test_a_filter_that_no_row_can_meet_says_so(deadpan):
    table = save("rows.csv", "id,body\na,One.\n")
    assert "names a subreddit" in deadpan("replay", table, "-r", "kites", status=1).err
    assert "has a date" in deadpan("replay", table, "--since", "2024-01-01", status=1).err


def test_an_archive_is_to_be_unpacked_first(deadpan):
    inner = invented.write("inner.jsonl", invented.stream(3))
    with zipfile.ZipFile("rows.zip", "w") as archive:
        archive.write(inner)
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        archive.add(inner)
    Path("rows.tar.gz").write_bytes(gzip.compress(packed.getvalue()))
    for name in ("rows.zip", "rows.tar.gz"):
        assert "unpack it first" in deadpan("replay", name, status=1).err


def test_named_columns_beat_our_own_names(deadpan):
    table = save("rows.csv", "id,body,Reply Text,who\np,The post.,One.,ann\np,The post.,Two.,bob\n")
    named = ["--column", "text=reply text", "--column", "author=who", "--column", "id="]
    deadpan("replay", table, *named)
    assert column("body") == ["One.", "Two."] and column("author") == ["ann", "bob"]
    wrong = deadpan("score", table, "--column", "text=Reply", status=1)
    assert "'Reply Text'" in wrong.err


@pytest.mark.parametrize("column", ["body", "unused"])
def test_huge_cells_in_a_tiny_parquet_file_are_refused(deadpan, column):
    cells = pyarrow.DictionaryArray.from_arrays([0] * 2000, ["x" * 5_000_000])
    table = pyarrow.table({"body": ["Hi."] * 2000, column: cells})
    pyarrow.parquet.write_table(table, "rows", compression="zstd", store_schema=False)
    assert "past the limit" in deadpan("score", "rows", status=1).err


def test_endless_empty_lines_are_refused(deadpan):
    assert "empty lines in a row" in deadpan("replay", save("rows", "\n" * 3_000_000), status=1).err


def said(text, **more):
    return {"user": {"name": "tin_heron"}, "message": text} | more


@pytest.mark.parametrize(
    "content",
    [
        {"status": "ok", "result": {"page": {"items": [said("One."), said("Two.")]}}},
        {"text": "fine", "rows": [said("One."), said("Two.")]},
        [said("One.", answers=[said("Two.")], tags=[{"text": "kites"}])],
        {
            "title": "Rain",
            "message": "A long post. " * 2000,
            "thread": [said("One."), said("Two.")],
        },
        {"a1": said("One."), "a2": said("Two.")},
    ],
    ids=range(5),
)
@pytest.mark.parametrize("indent", [None, 1])
def test_comments_are_found_wherever_they_are_nested(deadpan, content, indent):
    deadpan("replay", save("rows", json.dumps(content, indent=indent)))
    assert column("body") == ["One.", "Two."] and column("author") == ["tin_heron"] * 2


def test_nested_fields_are_named_by_their_paths(deadpan):
    views = [{"note": {"content": "One."}, "creator": {"handle": "tin_heron"}}]
    path = save("rows", {"views": views})
    assert "--column text=note.content" in deadpan("replay", path, status=1).err
    deadpan("replay", path, "--column", "text=note.content", "--column", "author=creator.handle")
    assert (column("body"), column("author")) == (["One."], ["tin_heron"])


def test_nothing_that_is_nested_vanishes_unseen(deadpan):
    assert "Rejected" in deadpan("replay", save("rows", {"rows": [said("One."), {"x": 1}]})).err
    lines = [*invented.stream(200), invented.comment(replies=[invented.comment(1)])]
    assert "nested comments" in deadpan("replay", invented.write("late", lines), status=1).err


@pytest.mark.parametrize(
    ("content", "field", "wanted"),
    [
        ("author,body\n<Deleted>,One.\n#REF!,Two.\n'=ann,Three.\n", "author", [None, None, "=ann"]),
        ("id,body\n2.3E+17,One.\n2.3E+17,Two.\n", "body", ["One.", "Two."]),
        ("who,body,votes\nann,One.,3\nTotal,,3\n", "body", ["One."]),
        ("id,post_id,body\nq7,q7,A post.\nk1,q7,One.\n", "body", ["One."]),
        (
            "date,body\nMon Jan 01 2024 05:30:00 GMT+0530 (India),One.\n45292,Two.\n",
            "created_utc",
            [1_704_067_200] * 2,
        ),
        ("date,body\n2019,One.\n201903,Two.\n", "created_utc", [None, None]),
        ("body\nThe cafÃ© is shut.\nb'caf\\xc3\\xa9'\n", "body", ["The café is shut.", "café"]),
    ],
    ids=range(7),
)
def test_what_spreadsheets_and_scrapers_damage(deadpan, content, field, wanted):
    deadpan("replay", save("rows.csv", content))
    assert column(field) == wanted


@pytest.mark.parametrize(("order", "month"), [("day-first", 2), ("month-first", 1)])
def test_the_order_of_day_and_month_can_be_given(deadpan, order, month):
    path = save("rows.csv", "date,body\n01/02/2016,One.\n")
    assert "dates=day-first" in deadpan("replay", path, status=1).err
    deadpan("replay", path, "--column", f"dates={order}")
    assert column("created_utc") == [datetime(2016, month, 3 - month, tzinfo=UTC).timestamp()]
