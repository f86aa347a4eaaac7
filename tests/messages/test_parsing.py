import json
import threading
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deadpan import Detector
from deadpan.errors import BadComment
from deadpan.messages.fields import with_our_names
from deadpan.messages.json_objects import MAX_LINE, MAX_NESTING, parse_object
from deadpan.messages.parsing import parse_comment
from deadpan.messages.times import parse_time
from deadpan.messages.values import MAX_BODY
from deadpan.worker.platforms.pipe import PipeFeed
from deadpan.worker.web.app import create_app
from tests.harness import invented

ANY_TEXT = st.text(st.characters(codec=None, exclude_categories=()))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | ANY_TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)
FIELDS = [*invented.comment(), "schema", "link_title", "_meta", "kind", "data"]


def parse(**fields):
    return parse_comment(parse_object(json.dumps(invented.comment(**fields))))


@given(st.dictionaries(st.sampled_from(FIELDS), JSON, max_size=2))
def test_any_object_is_rejected_or_survives_our_own_topic_unchanged(fields):
    try:
        comment = parse(**fields)
    except BadComment as cause:
        assert str(cause).encode(errors="backslashreplace")
    else:
        assert parse_comment(parse_object(msgspec.json.encode(comment))) == comment
        assert "\0" not in comment.body


@given(st.binary() | st.text().map(str.encode))
def test_any_bytes_give_an_object_or_a_cause(payload):
    with suppress(BadComment):
        assert isinstance(parse_object(payload), dict)


def test_the_shapes_of_twenty_years_of_dumps():
    assert parse(created_utc="1200000000").created_utc == 1_200_000_000
    assert parse(created_utc=1_700_000_000.5).created_utc == 1_700_000_000
    assert parse(parent_id=1295).parent_id == "t1_zz"
    assert parse(parent_id=None).parent_id == "t3_p1"
    assert parse(author="[deleted]").author is None
    assert parse(body="a\0b \ud83d").body == "ab \N{REPLACEMENT CHARACTER}"
    assert parse(body="&gt; a &amp;lt; b").body == "> a &lt; b"
    assert parse(_meta={"was_deleted_later": True}).deleted


def test_live_text_is_not_unescaped():
    assert parse_comment({"body": "write &amp;"}, escaped=False).body == "write &amp;"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"body": "x" * (MAX_BODY + 1)}, "body longer"),
        ({"extra": "x" * MAX_LINE}, "longer than the limit"),
        ({"extra": json.loads("[" * MAX_NESTING + "]" * MAX_NESTING)}, "nested deeper"),
        ({"author": "x" * 201}, "author longer"),
        ({"body": 7}, "not text"),
        ({"created_utc": 170_000_000_000}, "out of range"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_past_a_limit_is_refused(fields, cause):
    with pytest.raises(BadComment, match=cause):
        parse(**fields)


@pytest.mark.parametrize(
    "written",
    [
        "2016-10-16 23:55:00",
        "2016-10-17T01:55:00+02:00",
        "2016/10/16 23:55",
        "16.10.2016 23:55",
        "10/16/2016 11:55 PM",
        "16 Oct 2016 23:55 UTC",
        "1476662100.0",
    ],
)
def test_spellings_of_one_time(written):
    assert parse_time(written) == 1_476_662_100


@pytest.mark.parametrize(
    ("written", "cause"), [("01/02/2016", "swapped"), ("2016", "only a year"), ("May", "lacks")]
)
def test_a_time_that_could_mislead_is_refused(written, cause):
    with pytest.raises(ValueError, match=cause):
        parse_time(written)


@pytest.mark.parametrize("schema", [2, "x", None, True, [1]])
def test_another_schema_is_not_read_as_ours(schema):
    with pytest.raises(BadComment, match="we read only 1"):
        parse_comment({"schema": schema, "id": "a", "body": "Fine."})


@pytest.mark.parametrize(
    ("body", "deleted"),
    [
        (" [Removed] ", True),
        ("[deleted by user]", True),
        ("[ Removed by Reddit for breaking the [rules](/help/rules). ]", True),
        ("gravel kite\n\n*This post was mass deleted and anonymized with Redact*", True),
        ("[removed by me] I was wrong [edit]", False),
        ("Why does it say [deleted]?", False),
        ("[unavailable]", False),
    ],
)
def test_notices_of_removal(body, deleted):
    assert parse_comment({"body": body}).deleted == deleted


def test_a_file_a_pipe_the_api_and_the_library_take_the_same_names(deadpan, sqlite_store, scorer):
    row = {"Content": "Lovely. /s", "username": "ann", "community": "kites", "post_title": "Rain"}
    path, detector = invented.write("row", [row]), Detector(scorer)
    with path.open("rb") as file:
        [piped] = PipeFeed(threading.Event(), file.fileno()).next_update().comments
    found = [
        deadpan("score", path).rows[0],
        create_app(sqlite_store, detector).test_client().post("/api/score", json=row).json,
        *map(msgspec.to_builtins, detector.score([row]) + detector.score([piped])),
    ]
    for verdict in found:
        assert (verdict["author"], verdict["subreddit"], verdict["marker"]) == (
            "ann",
            "kites",
            True,
        )
        assert verdict["context"]["parent"]


def test_an_object_in_doubt_is_refused_and_one_with_our_own_name_for_the_text_is_not():
    with pytest.raises(BadComment, match="'content' or 'message' could be the text"):
        with_our_names({"content": "One.", "message": "Two."})
    fields = with_our_names({"body": "One.", "message": "Two.", "time": "soon"})
    assert (parse_comment(fields).body, parse_comment(fields).created_utc) == ("One.", None)
