"""`make test-llm`: the three uses of a language model, against a real server that gets killed."""

import pandas
import pytest

from deadpan.worker.store.reviews import record_feedback
from tests.harness import invented, stored
from tests.harness.waiting import wait_until
from tests.real.llama import Llama

ROWS = [
    c | {"body": f"No. {n}: {c['body']}", "link_id": f"t3_p{n % 20}"}
    for n, c in enumerate(invented.stream(200))
]


@pytest.fixture
def llama(environment):
    with Llama() as server:
        environment(llm_url=server.url, llm_model="small", llm_concurrency=1)
        yield server


def grades():
    return stored.query("SELECT count(grade) FROM grade_requests")[0][0]


def kill_under(llama, process):
    wait_until(lambda: grades() >= 2, "grading is under way")
    llama.kill()
    wait_until(lambda: "Can't reach" in process.log, "the outage is noticed")
    llama.start()


def test_a_file(llama, services, sqlite_store):
    process = services.start("grade", invented.write("rows", ROWS[:12]), "--out", "graded.csv")
    kill_under(llama, process)
    assert process.wait() == 0
    assert pandas.read_csv("graded.csv").grade.between(0, 4).tolist() == [True] * 12


def test_the_store_then_a_report_and_a_better_model(llama, services, sqlite_store, deadpan):
    follower = services.start("grade", "--follow", "--top", "5%")
    wait_until(lambda: "Sending new comments" in follower.log, "it follows")
    flags = deadpan("replay", invented.write("rows", ROWS))
    kill_under(llama, follower)
    ungraded = "SELECT count(*) FROM comments WHERE flagged AND grade IS NULL"
    wait_until(lambda: stored.query(ungraded) == [(0,)], "every flag is graded")
    follower.stop()

    with invented.write("flags", flags.rows).open() as piped:
        report = services.start(
            *("report", "-", "--confirm", "--daily-cap", 1000),
            stdin=piped,
            environment={"DEADPAN_SEND_EVERY_FLAG": "true"},
        )
    assert report.wait() == 0
    assert {row["outcome"] for row in report.rows} <= {
        "would_report",
        "unconfirmed",
    } and report.rows

    deadpan("grade", "--sample", 10)
    for row in ROWS[:120]:
        record_feedback(
            sqlite_store,
            [f"t1_{row['id']}"],
            right=("printer" in row["body"]) == row["body"].endswith("/s"),
        )
    said = deadpan("train", "--from", "cascade", "--out", "mine").err
    assert " 0 model-labelled grades" not in said and "Wrote cascade-tuned" in said
