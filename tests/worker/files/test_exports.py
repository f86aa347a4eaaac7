"""Files as research tools, workbooks and data frames export them. All are invented."""

import json
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

WRITTEN = datetime(2024, 5, 1, tzinfo=UTC)
SECONDS = int(WRITTEN.timestamp())


@pytest.fixture
def score(deadpan):
    def run(content, *fields):
        if isinstance(content, str):
            Path("export").write_text(content)
        else:
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(content), "export")
        rows = [row for row in deadpan("score", "export").rows if row["score"] is not None]
        return [tuple(row[name] for name in fields) for row in rows]

    return run


@pytest.mark.parametrize("name", ["REDACTED", "[redacted]", "Anonymous", "anonymized_user"])
def test_an_anonymised_author_is_no_one(score, name):
    assert score(f"author,body\n{name},One.\n{name},Two.\n", "author") == [(None,), (None,)]


@pytest.mark.parametrize("sure", ["unix_timestamp", "Epoch", "date (UTC)"])
def test_a_time_in_utc_beats_one_that_may_be_local(score, sure):
    table = f"body,timestamp,{sure}\nFine.,2024-05-01 02:00:00,{SECONDS}\n"
    assert score(table, "created_utc") == [(SECONDS,)]


def test_a_workbooks_escapes_hide_no_marker(score):
    assert score('id,body\na1,"Lovely /s_x000D_\n_x000D_\nBye."\n', "marker") == [(True,)]


def test_posts_are_left_out_of_a_table_that_holds_both(score):
    table = """id,title,text,comment_on,url,permalink
1ab2c3d,Seed swap,Bring seeds.,,https://example.org,/r/gardening/comments/1ab2c3d/x/
kb1c2d3,,I will.,1ab2c3d,,/r/gardening/comments/1ab2c3d/x/kb1c2d3/
kb2c2d3,,So will I.,kb1c2d3,,/r/gardening/comments/1ab2c3d/x/kb2c2d3/
"""
    assert score(table, "comment_id", "parent_id") == [
        ("t1_kb1c2d3", "t3_1ab2c3d"),
        ("t1_kb2c2d3", "t1_kb1c2d3"),
    ]


def test_a_saved_discourse_topic_gives_its_posts(score):
    posts = [{"id": n, "username": f"user_{n}", "cooked": "<p>Oh, joy /s</p>"} for n in (1, 2)]
    topic = json.dumps({"title": "Seed swap", "post_stream": {"posts": posts}}, indent=1)
    assert score(topic, "author", "marker") == [("user_1", True), ("user_2", True)]


def test_parquets_bytes_decimals_and_records_are_read_as_json_would_be(score):
    row = {"Body": b"Fine.", "created_utc": Decimal(SECONDS), "Author": {"name": "reed_vole"}}
    row["thumbnail"] = b"\xff\xd8"
    assert score([row], "author", "created_utc") == [("reed_vole", SECONDS)]


def test_comments_nested_in_parquet_are_found_and_their_post_is_not_scored(score, deadpan):
    comments = [{"id": f"a{n}", "body": "I will.", "created_at": WRITTEN} for n in (1, 2)]
    post = {"id": "p1", "title": "Seed swap", "text": "Bring seeds.", "comments": comments}
    assert score([post], "comment_id", "created_utc") == [("t1_a1", SECONDS), ("t1_a2", SECONDS)]
    deadpan("score", "export", "--out", "scored.parquet")
    assert pyarrow.parquet.read_table("scored.parquet")["id"].to_pylist() == ["a1", "a2"]


def test_a_partitioned_folder_is_one_table(deadpan):
    rows = [{"id": f"a{n}", "body": "Fine.", "subreddit": name} for n, name in enumerate("xyy")]
    pyarrow.parquet.write_to_dataset(pyarrow.Table.from_pylist(rows), "parts", ["subreddit"])
    deadpan("score", "parts", "--out", "scored.parquet")
    assert pyarrow.parquet.read_table("scored.parquet")["subreddit"].to_pylist() == list("xyy")
    assert len(deadpan("replay", "parts", "--all").rows) == 3
    assert "already replayed" in deadpan("replay", "parts").err
    Path("empty").mkdir()
    assert "no Parquet files" in deadpan("score", "empty", status=1).err
