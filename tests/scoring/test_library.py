"""`import deadpan`, as a bot or a notebook uses it."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import polars
import pyarrow
import pytest
import torch

import deadpan as library
from tests.harness import invented

JIBE, PLAIN = "Yeah, because that worked so well last time.", "The bus leaves at nine."


@pytest.fixture(scope="module")
def detector():
    return library.load(device="cpu")


def scores(verdicts):
    return [verdict.score for verdict in verdicts]


def test_importing_it_imports_no_torch_and_no_server():
    code = "import sys, deadpan; deadpan.Comment, deadpan.Verdict; print(*sys.modules)"
    found = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"torch", "numba", "sqlalchemy", "kafka"} & set(found.stdout.split())


def test_every_public_name_exists_and_errors_share_a_base():
    assert all(getattr(library, name) for name in library.__all__)
    for error in (library.UserError, library.BadComment, library.Outage):
        assert issubclass(error, library.DeadpanError)


def test_its_scores_equal_the_commands(detector, deadpan):
    history, rows = invented.labelled(150), invented.stream(200, seed=1, prefix="x")
    files = invented.write("rows", rows), "--history", invented.write("history", history)
    expected = [row["score"] for row in deadpan("score", *files).rows]
    assert scores(detector.score(rows, history=history)) == expected
    assert scores(detector.score(rows)) != expected
    assert scores(detector.score(JIBE)) == [deadpan("score", "--text", JIBE).rows[0]["score"]]


@pytest.mark.parametrize(
    "given",
    [
        lambda texts: (text for text in texts),
        lambda texts: [{"text": text} for text in texts],
        lambda texts: [library.Comment(body=text) for text in texts],
        lambda texts: pd.Series(texts, index=[7, 3]),
        lambda texts: pd.Series(texts).to_numpy(str),
        lambda texts: pd.DataFrame({"body": texts}),
    ],
    ids=["generator", "mappings", "comments", "column", "array", "table"],
)
def test_any_iterable_gives_one_verdict_for_each_in_order(detector, given):
    verdicts = detector.score(given([JIBE, PLAIN]))
    assert [verdict.flagged for verdict in verdicts] == [True, False]
    assert scores(verdicts) == scores(detector.score([JIBE, PLAIN]))


def test_one_text_or_mapping_is_one_comment_and_nothing_is_none(detector):
    assert len(detector.score(JIBE)) == len(detector.score({"body": JIBE})) == 1
    assert detector.score([]) == []


def test_a_tables_dates_and_missing_cells_are_understood(detector):
    times = pd.to_datetime(["2024-01-31 23:59:00", None])
    table = pd.DataFrame({"body": [JIBE, PLAIN], "author": ["ash", None], "created_utc": times})
    found = [(verdict.author, verdict.created_utc) for verdict in detector.score(table)]
    assert found == [("ash", 1_706_745_540), (None, None)]


@pytest.mark.parametrize(
    ("item", "words"),
    [(float("nan"), "fillna"), (pd.NA, "fillna"), (b"x", "bytes"), ({"author": "a"}, "no body")],
)
def test_a_bad_item_is_named_by_its_position(detector, item, words):
    with pytest.raises(library.BadComment, match=f"item 1: .*{words}"):
        detector.score([PLAIN, item])


@pytest.mark.parametrize(
    "options", [{"model": "none"}, {"device": "gpu"}, {"precision": "low"}, {"threshold": 90}]
)
def test_a_bad_option_is_a_user_error(options):
    with pytest.raises(library.UserError, match=str(*options.values())):
        library.load(**options)


def test_it_remembers_nothing_and_threads_may_share_it(detector):
    batches = [invented.stream(60, seed=seed) for seed in range(8)]
    expected = [scores(detector.score(batch)) for batch in batches]
    with ThreadPoolExecutor(4) as threads:
        assert list(map(scores, threads.map(detector.score, batches))) == expected


def test_loading_reads_no_settings_and_leaves_the_process_alone(environment):
    def state():
        collector = gc.get_threshold(), gc.get_freeze_count()
        return collector, dict(os.environ), torch.get_rng_state().tolist()

    environment(model="missing")
    Path("deadpan.toml").write_text("[policy]\nthreshold = 0.001")
    before = state()
    [verdict] = library.load(explain_all=True).score(PLAIN)
    assert state() == before
    assert not verdict.flagged and verdict.evidence
    assert os.listdir() == ["deadpan.toml"]  # noqa: PTH208


@pytest.mark.parametrize("name", ["text", "comment", "headline"])
def test_the_name_of_the_texts_field_changes_no_score(scorer, name):
    history = invented.stream(400)
    renamed = [{name if key == "body" else key: v for key, v in row.items()} for row in history]
    reply = {"body": "What a good plan.", "author": "user_0"}
    [ours], [theirs] = (
        library.Detector(scorer).score([reply], rows) for rows in (history, renamed)
    )
    assert ours.score == theirs.score


@pytest.mark.parametrize("model", ["cascade", "accurate"])
def test_a_detector_scores_alike_in_a_forked_child_and_after_pickling(model):
    program = f"""
import multiprocessing, os, deadpan, torch
torch.set_num_threads(2)
detector = deadpan.load({model!r})
rows = [{{"body": f"Oh sure, {{n}} more will help. " * 3, "subreddit": "a"}} for n in range(40)]
def inherited(rows):
    return detector.score(rows)
here = [verdict.score for verdict in detector.score(rows)]
with multiprocessing.get_context("fork").Pool(1) as pool:
    for work in (inherited, detector.score):
        there = pool.apply_async(work, [rows]).get(timeout=200)
        print(max(abs(verdict.score - score) for verdict, score in zip(there, here)) < 1e-4)
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ran.stdout.split() == ["True", "True"], ran.stderr


@pytest.mark.parametrize("holder", [dict, polars.DataFrame, pyarrow.table])
def test_tables_and_columns_of_other_libraries(scorer, holder):
    table, detector = (
        holder({"text": ["Lovely. /s", "Fine."], "user": ["ann", None]}),
        library.Detector(scorer),
    )
    assert [(v.marker, v.author) for v in detector.score(table)] == [(True, "ann"), (False, None)]
    assert [verdict.marker for verdict in detector.score(table["text"])] == [True, False]


def test_a_comment_with_no_words_is_not_flagged_for_its_score():
    verdicts = library.load(threshold=0).score(["![gif](giphy|abc)", "> Oh, sure.", "Fine."])
    assert [verdict.flagged for verdict in verdicts] == [False, False, True]
