import csv
import io
import threading
import time
from pathlib import Path

import pytest

from deadpan import Detector
from deadpan.messages.grade import Grade
from deadpan.worker.grading.grader import random_sample
from deadpan.worker.store.reviews import record_feedback
from deadpan.worker.web.app import create_app
from tests.harness import invented, stored
from tests.harness.loopback_llm import KEY, LoopbackLlm, by_opening
from tests.harness.waiting import wait_until

ROWS = [
    c | {"body": f"{c['body'].removesuffix(' /s')} No. {n}."}
    for n, c in enumerate(invented.stream(40, marked=0.3))
]


def graded(name="graded.csv"):
    return list(csv.DictReader(Path(name).open()))


@pytest.fixture
def grade(deadpan, llm):
    return lambda *options, rows=ROWS, status=0: deadpan(
        "grade", invented.write("rows", rows), "--out", "graded.csv", *options, status=status
    )


def test_a_table_comes_back_with_grades_and_is_paid_for_once(grade, llm):
    rows = [row | {"label": int(by_opening({"comment": row["body"]})["grade"] > 0)} for row in ROWS]
    said = grade(rows=[*rows, rows[0] | {"id": "again"}, {"body": "[deleted]"}]).err
    assert "Making 40 requests" in said and "agrees with the file's labels on 100% of 41" in said
    assert [row["grade"] for row in graded()] == [str(4 * r["label"]) for r in [*rows, rows[0]]] + [
        ""
    ]
    assert "Making 0 requests" in grade().err and len(llm.requests) == 40


def test_it_is_sent_the_context_and_no_name(grade, llm, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Other: org-secret")
    parent = invented.comment(1, body="Ask u/Fern_Owl or @ann@far.example.")
    grade(rows=[invented.comment(2, parent_id="t1_c1", link_title="Rain"), parent])
    [reply] = [question for question in llm.questions if question["parent"]]
    assert (reply["community"], reply["title"]) == ("gardening", "Rain")
    assert reply["parent"] == "Ask @someone or @someone."
    assert not any(
        word in r.lower() for r in llm.requests for word in ("maple", "fern", "ann@", "org-secret")
    )


def test_nothing_is_sent_with_no_url(grade, llm, environment):
    environment(llm_url="")
    assert "DEADPAN_LLM_URL" in grade(status=1).err and not llm.requests


def test_top_takes_the_highest_scores_and_a_sample_is_the_same_each_time(grade, deadpan, llm):
    grade("--top", "10%")
    scores = [row["score"] for row in deadpan("score", "rows").rows]
    assert [bool(row["grade"]) for row in graded()] == [s >= sorted(scores)[-4] for s in scores]
    grade("--sample", 5)
    sample, requests = graded(), len(llm.requests)
    grade("--sample", 5)
    assert graded() == sample and len(llm.requests) == requests
    assert [row["grade_sampled"] for row in sample if row["grade"]] == ["true"] * 5


@pytest.mark.parametrize("reply", ["Sure!", None, {"grade": 7, "hostile": False}, {"grade": 0}])
def test_a_bad_reply_is_no_answer_until_it_is_retried(grade, llm, reply):
    llm.answer = lambda q: reply if q["comment"] == ROWS[0]["body"] else by_opening(q)
    assert "1 got no answer" in grade(rows=ROWS[:3]).err
    assert [bool(row["grade"]) for row in graded()] == [False, True, True]
    llm.answer = by_opening
    grade(rows=ROWS[:3])
    assert len(llm.requests) == 3
    grade("--retry", rows=ROWS[:3])
    assert len(llm.requests) == 4 and all(row["grade"] for row in graded())


def test_a_model_that_never_gives_a_grade_is_not_asked_on_and_on(grade, llm):
    llm.answer = lambda question: "Sure!"
    assert "answer in JSON" in grade(status=1).err and len(llm.requests) < 25


def test_outages_are_waited_out_and_a_wrong_key_stops_it_unlogged(grade, llm):
    with LoopbackLlm() as elsewhere:
        for failure in ((401, {}), (307, {"Location": f"{elsewhere.url}/chat/completions"})):
            llm.failures = [failure]
            said = grade(rows=ROWS[:1], status=1).err
            assert "check DEADPAN_LLM_" in said and KEY not in said and not elsewhere.requests
    llm.failures = [(429, {"Retry-After": "1"}), (503, {}), (500, {})]
    assert KEY not in grade().err and all(row["grade"] for row in graded())


def test_requests_are_bounded_at_once_in_all_and_in_a_day(grade, llm, environment):
    environment(llm_concurrency=2, llm_daily_requests=15)
    pair = threading.Barrier(2)
    llm.answer = lambda question: [pair.wait(30), by_opening(question)][1]
    grade("--max-requests", 10)
    assert (len(llm.requests), llm.most_running) == (10, 2)
    llm.answer = by_opening
    assert "25 were past a limit" in grade().err and len(llm.requests) == 15


def test_a_killed_run_pays_for_nothing_twice(grade, llm, services):
    release = threading.Event()
    llm.answer = lambda q: [len(llm.questions) <= 10 or release.wait(60), by_opening(q)][1]
    killed = services.start("grade", invented.write("rows", ROWS), "--out", "graded.csv")
    wait_until(lambda: len(llm.questions) > 10, "requests hang")
    killed.kill()
    release.set()
    grade()
    assert len({q["comment"] for q in llm.questions}) == len(llm.questions)
    assert sum(bool(row["grade"]) for row in graded()) >= 36


def test_stored_grades_show_as_a_models_and_go_with_their_comments(deadpan, llm, database, scorer):
    rows = [
        invented.comment(n, body=b)
        for n, b in enumerate(["Lovely, you fool. /s", "Hm. /s", "Fine."])
    ]
    deadpan("replay", invented.write("rows", rows))
    deadpan("grade", "--top", "1%")
    client = create_app(database, Detector(scorer)).test_client()
    [item] = client.get("/api/queue?graded=hostile").json["items"]
    assert (
        item["opinion"] == {"model": "stand-in", "grade": 4, "hostile": True}
        and not item["reviews"]
    )
    assert not client.get("/api/quality").json["results"][0]["answers"]
    for name in ("t1_c0", "t1_c1"):
        record_feedback(database, [name], right=True)
    deadpan("forget", "--comment", "c0")
    agreement = client.get("/api/quality").json["results"][0]["agreement"]
    assert (agreement["agreed"], agreement["answers"]) == (1, 2)
    assert "fool" not in stored.everything_stored()


def test_it_follows_new_comments(deadpan, llm, either_store, services):
    deadpan("replay", invented.write("old", ROWS[:5]))
    follower = services.start("grade", "--follow")
    wait_until(lambda: "Sending new comments" in follower.log, "it follows")
    deadpan("replay", invented.write("new", ROWS[5:9]))
    wait_until(
        lambda: stored.query("SELECT count(grade) FROM comments") == [(4,)], "they are graded"
    )
    follower.stop()
    assert len(llm.requests) == 4


def test_it_follows_on_from_where_it_stopped(deadpan, llm, sqlite_store, services):
    follower = services.start("grade", "--follow", "--top", "1%")
    wait_until(lambda: "Sending new comments" in follower.log, "it follows")
    follower.kill()
    flags = deadpan("replay", invented.write("missed", ROWS)).rows
    services.start("grade", "--follow", "--top", "1%")
    counted = "SELECT count(grade) FROM comments WHERE flagged"
    wait_until(lambda: stored.query(counted) == [(len(flags),)], "every flag is graded")
    assert flags


def test_one_authors_flood_leaves_the_days_requests_to_others(
    deadpan, llm, sqlite_store, services, environment
):
    environment(llm_daily_requests=20)
    follower = services.start("grade", "--follow")
    wait_until(lambda: "Sending new comments" in follower.log, "it follows")
    flood = [invented.comment(n, author="flood", body=f"Oh sure, {n}. /s") for n in range(30)]
    deadpan("replay", invented.write("rows", [*flood, invented.comment(30)]))
    others = "SELECT count(grade) FROM comments WHERE author != 'flood'"
    wait_until(lambda: stored.query(others) == [(1,)], "the other author's is graded")
    assert len(llm.requests) == 2 and "one author's share" in follower.log


def test_grades_of_top_scores_are_no_sample_once_the_days_requests_are_spent(
    deadpan, grade, llm, environment
):
    environment(llm_daily_requests=8)
    grade("--top", "20%")
    grade("--sample", 40)
    deadpan("replay", "rows")
    deadpan("grade", "--sample", 40)
    in_file = [row["grade_sampled"] for row in graded() if row["grade"]]
    [(in_store, sampled)] = stored.query("SELECT count(grade), count(sampled) FROM comments")
    assert len(in_file) == 8 and in_file.count("true") < 4 and sampled < 4 <= in_store

    environment(llm_daily_requests=100)
    deadpan("grade", "--sample", 40)
    assert stored.query("SELECT count(sampled) FROM comments") == [(40,)]


def test_a_sample_ends_at_a_comment_not_asked_about_or_where_many_got_no_answer():
    order, grade = range(60), Grade(0, False)
    answers = dict.fromkeys(order, grade)
    assert random_sample(order, answers | {3: None}) == [n for n in order if n != 3]
    assert random_sample(order, {n: grade for n in order if n != 3}) == [0, 1, 2]
    assert random_sample(order, answers | dict.fromkeys(range(3, 50))) == [0, 1, 2]


def test_report_sends_only_what_is_confirmed_and_a_person_beats_the_model(
    deadpan, llm, sqlite_store, monkeypatch, environment
):
    environment(send_every_flag=True)
    bodies = ["Lovely, you fool. /s", "Lovely. /s", "Hm. /s", "Ah. /s", "Wow, you star. /s"]
    rows = [invented.comment(n, body=b, created_utc=int(time.time())) for n, b in enumerate(bodies)]
    verdicts = deadpan("replay", invented.write("rows", rows)).rows
    flags = invented.write("flags", [v | {"hostility": None} for v in verdicts]).read_text()
    record_feedback(sqlite_store, ["t1_c3"], right=True)
    record_feedback(sqlite_store, ["t1_c4"], right=False)

    def reported(option):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(flags.encode())))
        return [row["outcome"] == "would_report" for row in deadpan("report", "-", option).rows]

    assert reported("--confirm") == [True, True, False, True, False]
    assert reported("--hostile") == [True, False, False, False, False]
    assert len(llm.requests) == 4


def test_a_sample_corrects_the_summary_of_a_file_and_of_the_store(deadpan, grade, llm):
    llm.answer = lambda question: {"grade": 4 * ("bus" in question["comment"]), "hostile": False}
    rows = [c | {"body": f"{c['body']} {n}"} for n, c in enumerate(invented.stream(400, marked=0))]
    truth = sum("bus" in row["body"] for row in rows) / len(rows)
    grade("--sample", 200, rows=rows)
    deadpan("replay", "rows")
    assert deadpan("summary", "--together").rows[0]["corrected_with"] == 0
    deadpan("grade", "--sample", 200)
    for source in ([], ["graded.csv"]):
        [group] = deadpan("summary", *source, "--together").rows
        assert group["sarcasm_rate_low"] < truth < group["sarcasm_rate_high"] < truth + 0.1
        assert group["corrected_with"] == 200


def test_train_learns_a_communitys_ways_from_the_store(deadpan, llm, sqlite_store):
    rows = [
        c | {"body": f"{c['body']} {n}", "link_id": f"t3_p{n % 50}"}
        for n, c in enumerate(invented.stream(500, marked=0.02))
    ]
    deadpan("replay", invented.write("rows", rows))
    train = "train", "--from", "cascade", "--out", "mine"
    assert "Answer at least 20 more" in deadpan(*train, status=1).err

    llm.answer = lambda question: {
        "grade": 4 * ("printer" in question["comment"]),
        "hostile": False,
    }
    deadpan("grade", "--sample", 300)
    assert "Wrote cascade-tuned-" in deadpan(*train).err
    texts = "--text", "I think the bus works fine.", "--text", "I think the printer works fine."
    bus, printer = deadpan("score", *texts, "--model", "mine").rows
    assert bus["probability"] < 0.2 < 0.6 < printer["probability"]


def test_train_writes_nothing_from_grades_that_teach_nothing(deadpan, llm, sqlite_store):
    rows = [c | {"link_id": f"t3_p{n % 50}"} for n, c in enumerate(invented.stream(200, marked=0))]
    deadpan("replay", invented.write("rows", rows))
    stored.change(
        "UPDATE comments SET grader = 'dice', grade = CASE WHEN seq % 3 = 0 THEN 4 ELSE 0 END"
    )
    said = deadpan("train", "--from", "cascade", "--out", "mine", status=1).err
    assert "more answers or grades" in said and not Path("mine").exists()
