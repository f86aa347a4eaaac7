import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from deadpan.worker.config.settings import data_folder
from deadpan.worker.store import forget, lifetimes
from deadpan.worker.store.erasure import forget_author, forget_comments
from deadpan.worker.store.reviews import record_feedback
from deadpan.worker.stream import pipeline
from tests.faults.ledger import expected_counts
from tests.harness import invented, stored
from tests.harness.feeding import Feeder
from tests.harness.hostility import fix_hostility, quarrel

OTHERS = invented.stream(60, subreddits=1)
THEIRS = [
    invented.comment(n, author="Quill_Feather", subreddit="place0", body=f"Marmalade number {n} /s")
    for n in range(5)
]
REPLY = invented.comment(
    id="reply", subreddit="place0", parent_id="t1_c0", parent_text=THEIRS[0]["body"]
)
MIXED = [*OTHERS[:30], *THEIRS, REPLY, *OTHERS[30:]]


@pytest.fixture
def dump_of_the_database(either_store, request):
    def dump():
        if either_store.startswith("sqlite"):
            return b"".join(file.read_bytes() for file in Path().glob("store.db*")).lower()
        program = request.getfixturevalue("postgres_server").programs / "pg_dump"
        return subprocess.run(
            [program, either_store], capture_output=True, check=True
        ).stdout.lower()

    return dump


def test_a_forgotten_author_is_gone_and_stays_gone(deadpan, dump_of_the_database):
    deadpan("replay", invented.write("dump", MIXED))
    assert b"quill_feather" in dump_of_the_database() and b"marmalade" in dump_of_the_database()
    said = deadpan("forget", "--author", "u/QUILL_feather").err
    assert "Erased 5 comments" in said and "Kafka" in said

    blanked = [comment | {"author": "[deleted]"} for comment in THEIRS]
    unseen = [invented.comment(99, author="quill_feather", body="More marmalade")]
    for again in ([], MIXED, [*MIXED[::-1], *unseen], blanked):
        deadpan("replay", invented.write("dump", again))
        assert b"quill_feather" not in dump_of_the_database()
        assert b"marmalade" not in dump_of_the_database()
    assert stored.document_counts() == expected_counts([*OTHERS, REPLY])


def test_nothing_of_a_forgotten_author_is_left_by_any_feature(
    deadpan, database, scorer, dump_of_the_database, monkeypatch
):
    fix_hostility(monkeypatch)
    feeder, comments = Feeder(database, scorer), quarrel(5, link_title="Tomatoes")
    theirs = {"author": "Quill_Feather", "body": "Marmalade, idiot. /s"}
    for number in (1, 3, 5):
        comments[number] |= theirs | {"permalink": f"https://forum.example/secret/{number}"}
    feeder.pipeline.outbox = ["pipe"]
    feeder.feed(comments, source="live")
    record_feedback(database, ["t1_q1"], right=True)
    changes = [{"id": "t1_q1", "body": "Marmalade again."}, {"id": "t1_q5", "type": "deletion"}]
    held = comments[5] | {"body": "Marmalade, held.", "edited": int(feeder.now) + 60}
    feeder.feed([*changes, held], "changes", "live")
    assert stored.query("SELECT * FROM alerts") and stored.query("SELECT * FROM held_edits")

    ledger = data_folder() / "reported.db"  # As earlier releases kept it.
    ledger.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(ledger)) as file:
        file.executescript(
            "CREATE TABLE reported (id, at); INSERT INTO reported VALUES ('t1_q5', 0)"
        )

    deadpan("forget", "--author", "quill_feather")
    left = dump_of_the_database() + ledger.read_bytes()
    assert not [word for word in (b"quill", b"marmalade", b"secret", b"t1_q5") if word in left]


def test_every_table_declares_what_erasure_and_expiry_do_to_it():
    modules = Path(lifetimes.__file__).parent.glob("*.py")
    declaring = {module.stem for module in modules if "= Table(" in module.read_text()}
    assert declaring == {Path(module.__file__).stem for module in lifetimes.TABLE_MODULES}
    for table, lifetime in lifetimes.lifetimes().items():
        for column in {"comment_id", "author_key"} & {*table.c.keys()}:
            assert getattr(lifetime, column) or table.name == "comments", table


def test_later_scores_are_as_if_they_had_never_written(deadpan, either_store):
    deadpan("replay", invented.write("dump", MIXED))
    deadpan("forget", "--author", "quill_feather")
    later = invented.write("later", invented.stream(20, seed=1, subreddits=1))
    without = invented.write("without", [c for c in MIXED if c not in THEIRS])
    expected = [row["score"] for row in deadpan("score", later, "--history", without).rows]
    found = [row["score"] for row in deadpan("replay", later, "--all").rows]
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "name", ["c2", "t1_c2", "https://www.reddit.com/r/x/comments/p1/title/c2/"]
)
def test_one_comment_is_forgotten(deadpan, name):
    deadpan("replay", invented.write("dump", THEIRS))
    assert "Erased 1 comment " in deadpan("forget", "--comment", name).err
    assert "1 skipped as forgotten" in deadpan("replay", invented.write("dump", THEIRS[::-1])).err
    assert "number 2" not in stored.everything_stored()
    assert stored.count_comments() == 4


def test_forget_fails_where_there_is_no_store(deadpan, either_store):
    assert "There is no store" in deadpan("forget", "--author", "ann", status=1).err
    assert not list(Path().iterdir())


def test_forget_names_the_authors_that_may_have_been_meant(deadpan, either_store):
    authors = [("forum", "ann"), ("lemmy", "ann@far.example"), ("forum", "joann")]
    rows = [invented.comment(n, platform=p, author=a) for n, (p, a) in enumerate(authors)]
    deadpan("replay", invented.write("dump", rows))
    error = deadpan("forget", "--author", "ann", status=1).err
    assert "Nothing in" in error and "'forum:ann', 'ann@far.example'. " in error
    said = deadpan("forget", "--author", "forum:ann").err
    assert "Erased 1 comment " in said and "elsewhere: 'ann@far.example'. " in said


def test_by_default_an_erasure_outlasts_a_restore(deadpan):
    deadpan("replay", invented.write("dump", MIXED))
    assert "repeat by hand" in deadpan("forget", "--again").err
    backup = Path("store.db").read_bytes()
    deadpan("forget", "--author", "quill_feather")
    Path("store.db").write_bytes(backup)
    assert "lacks 1 of the erasures" in deadpan("status", "--no-model", status=1).out
    assert "Erased 5 comments" in deadpan("forget", "--again").err


def test_a_later_reply_cannot_bring_a_forgotten_text_back(deadpan, either_store):
    deadpan("migrate")
    assert "Nothing in" in deadpan("forget", "--comment", "c0").err
    deadpan("replay", invented.write("dump", [REPLY]))
    assert stored.count_comments() == 1 and "marmalade" not in stored.everything_stored()


def test_forgetting_again_clears_what_an_earlier_release_left_in_replies(deadpan, either_store):
    deadpan("replay", invented.write("dump", MIXED))
    deadpan("forget", "--author", "quill_feather")
    stored.change("UPDATE comments SET parent_text = 'Marmalade' WHERE id = 't1_reply'")
    deadpan("forget", "--again")
    assert "marmalade" not in stored.everything_stored()
    assert stored.document_counts() == expected_counts([*OTHERS, REPLY])


def test_a_date_in_the_future_is_not_live_and_passes_no_tombstone(database, scorer):
    feeder = Feeder(database, scorer)
    in_2999 = {"created_utc": "2999-01-01", "body": "Lovely. /s"}
    [verdict] = feeder.feed([invented.comment(**in_2999)], source="live")
    assert (verdict.source, verdict.actionable) == ("backfill", False)
    forget_author(database, "maple_wren", int(feeder.now))
    assert feeder.feed([invented.comment(1, **in_2999)], "later", "live") == []


@pytest.mark.parametrize("together", [True, False])
def test_a_later_copy_that_says_deleted_erases_the_comment(database, scorer, together):
    feeder = Feeder(database, scorer)
    notices = ["[deleted]", "[ Removed by moderator ]", "[unavailable]"]
    copies = [c | {"body": body} for c, body in zip(THEIRS, notices, strict=False)]
    never_stored = invented.comment(99, body="[deleted]")
    batches = [THEIRS, [*copies, never_stored]]
    for batch in [batches[0] + batches[1]] if together else batches:
        feeder.feed(batch)
    assert stored.document_counts() == expected_counts(THEIRS[2:])
    assert stored.query("SELECT count(*) FROM tombstones") == [(2,)]


def test_both_spellings_of_an_id_are_one_comment(database, scorer, monkeypatch):
    feeder, save = Feeder(database, scorer), pipeline.save
    ours = [comment | {"schema": 1} for comment in THEIRS]
    assert [v.comment_id for v in feeder.feed([ours[0], THEIRS[0], THEIRS[1]])] == [
        "t1_c0",
        "t1_c1",
    ]
    assert feeder.feed([THEIRS[0], ours[1]], "later") == []

    def let_another_worker_in_first(*arguments):
        monkeypatch.setattr(pipeline, "save", save)
        Feeder(database, scorer).feed([ours[2]], "other")
        return save(*arguments)

    monkeypatch.setattr(pipeline, "save", let_another_worker_in_first)
    assert feeder.feed([THEIRS[2]], "racing") == []
    assert forget_comments(database, ["t1_c0", "t1_c1"], 0) == 2
    assert feeder.feed([*ours[:2], *THEIRS[:2]], "forgotten") == []
    assert stored.query("SELECT id FROM comments") == [("t1_c2",)]


def test_a_deletion_that_shows_no_platform_finds_its_comment(database, scorer):
    feeder = Feeder(database, scorer)
    feeder.feed([comment | {"schema": 1} for comment in THEIRS[:2]])
    changes = [{"id": "c0", "type": "deletion"}, {"id": "c1", "body": "Sorry."}]
    feeder.feed([change | {"schema": 1} for change in changes], "later", "live")
    assert stored.query("SELECT id, body FROM comments") == [("t1_c1", "Sorry.")]


def test_a_reader_holds_up_no_deletion_and_forget_says_that_text_remains(
    deadpan, sqlite_store, scorer, monkeypatch
):
    def files():
        return b"".join(file.read_bytes() for file in Path().glob("store.db*")).lower()

    monkeypatch.setattr(forget, "_SECONDS_FOR_READERS", 0)
    feeder = Feeder(sqlite_store, scorer)
    feeder.feed(THEIRS)
    with closing(sqlite3.connect("store.db", isolation_level=None)) as backup:
        backup.execute("BEGIN").execute("SELECT count(*) FROM comments").fetchall()
        feeder.feed([{"id": "t1_c0", "type": "deletion"}], "deletion")
        said = deadpan("forget", "--author", "quill_feather", status=1).err
        assert "still in the files" in said and "Erased" not in said and b"marmalade" in files()
    feeder.feed([])
    assert b"marmalade" not in files()


@pytest.mark.parametrize("later", [OTHERS[:9], THEIRS[3:]], ids=["others'", "theirs"])
def test_forgetting_between_scoring_and_saving(database, scorer, monkeypatch, later):
    feeder, save = Feeder(database, scorer), pipeline.save
    feeder.feed(THEIRS[:3])

    def forget_then_save(*arguments):
        forget_author(database, "quill_feather", int(feeder.now))
        return save(*arguments)

    monkeypatch.setattr(pipeline, "save", forget_then_save)
    feeder.feed(later, "later")
    assert "quill" not in stored.everything_stored()
    assert not stored.query("SELECT 1 FROM vectors WHERE name = 'place0'")


def test_forget_says_when_the_copies_in_kafka_expire(deadpan, topics):
    deadpan("replay", "--publish", invented.write("dump", THEIRS))
    assert "will have expired by 20" in deadpan("forget", "--author", "quill_feather").err


def test_an_erased_comments_arrival_number_is_never_given_out_again(database, scorer):
    feeder = Feeder(database, scorer)
    feeder.feed([*OTHERS[:2], *THEIRS])
    [(newest,)] = stored.query("SELECT max(seq) FROM comments")
    forget_author(database, "quill_feather", 0)
    feeder.feed([OTHERS[0], *OTHERS[2:4]], "later")
    assert stored.query(f"SELECT count(*) FROM comments WHERE seq > {newest}") == [(2,)]
