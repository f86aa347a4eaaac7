"""What Results and `calibrate` make of answers, however their flags were reached."""

import shlex
import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect

from deadpan import Detector
from deadpan.worker.config.detector import load_detector
from deadpan.worker.config.loading import load_settings
from deadpan.worker.config.policies import Policies
from deadpan.worker.store.erasure import forget_comments
from deadpan.worker.store.reviews import ANYONE, record_answer
from deadpan.worker.web.app import create_app
from tests.harness import invented, stored
from tests.harness.site import check_access

FLAGS = 100


@pytest.fixture
def truths(feed):
    """Flags at the threshold 0.5, of which half are right: the high scores, graded 4."""
    feed([invented.comment(n) for n in range(FLAGS)], threshold=0)
    rank = f"(seq * 37 % {FLAGS})"
    stored.change(
        f"UPDATE comments SET threshold = 0.5, score = 0.6 + 0.003 * {rank}, hostility = 0.01 * "
        f"{rank}, grader = 'm', hostile = FALSE, grade = CASE WHEN {rank} < 50 THEN 0 ELSE 4 END"
    )
    Path("team.toml").write_text("[policy]\nthreshold = 0.5\n")
    rows = stored.query("SELECT id, grade FROM comments")
    return {name: "sarcastic" if grade else "sincere" for name, grade in rows}


@pytest.fixture
def client(database, scorer, truths):
    return create_app(database, Detector(scorer, Policies(Path("team.toml")))).test_client()


@pytest.fixture
def review(client, truths):
    """Answers the first flags of a view truthfully, and gives the subreddit's results."""

    def run(count, **view):
        for item in client.get("/api/queue", query_string=view).json["items"][:count]:
            name = item["verdict"]["comment_id"]
            message = {"comment_id": name, "answer": truths[name], "reached_by": view}
            assert client.post("/api/reviews", json=message).status_code == 200
        return client.get("/api/quality").json["results"][0]

    return run


@pytest.mark.parametrize("view", [{"graded": "sarcastic"}, {"order": "hostility"}])
def test_picked_flags_give_no_share_and_leave_later_answers_fair(review, view, database):
    found = review(25, **view)
    assert (found["by_score"]["share"], found["by_score"]["picked"]) == (None, 25)
    assert found["agreement"]["answers"] == 0 and "keep it" not in found["advice"]["sentence"]

    right = review(30)["by_score"]
    assert right["share"] == pytest.approx(0.5, abs=0.05) and right["answers"] > 35
    forget_comments(database, [f"t1_c{n}" for n in range(FLAGS)], 0)
    assert review(0)["by_score"] == right


def test_the_highest_scores_show_only_a_threshold_that_they_reach(review):
    found = review(30, order="score")
    assert found["by_score"]["share"] is None
    assert found["advice"]["point"]["threshold"] > 0.8
    assert "A lower one may do" in found["advice"]["sentence"]


def test_the_threshold_in_force_is_that_of_the_settings(review, feed, scorer, deadpan):
    before = review(40)
    feed([invented.comment(500)], threshold=0.99)
    stored.change("UPDATE comments SET model = 'other' WHERE id = 't1_c500'")
    assert (review(0)["threshold"], review(0)["by_score"]) == (0.5, before["by_score"])

    Path("team.toml").write_text("[policy]\nthreshold = 0.75\n")
    raised = review(0)
    assert raised["by_score"]["share"] == 1 and raised["at_other_thresholds"] == 20
    Path("team.toml").write_text("[policy]\nthreshold = 0.3\n")
    assert review(0)["by_score"]["share"] is None  # No flag under 0.5 was ever seen.
    Path("team.toml").write_text("[policy]\n")
    [printed] = deadpan("calibrate", "--precision", "70%", "--config", "team.toml").rows
    assert printed["threshold"] == scorer.threshold and printed == review(0)


def test_the_printed_command_writes_the_settings_that_serve_reads(visit, review, deadpan):
    review(50)
    page, _ = visit("#results", policies=Policies(Path("team.toml")))
    expect(page.locator("#qualities")).to_contain_text("50% were right: 25 of 50, likely 37% to")
    expect(page.locator("#qualities")).to_contain_text("on flags100% of the time: 50 of 50, likely")
    expect(page.locator("#qualities svg")).to_contain_text(["Share right", "Flags a day"])
    check_access(page)
    deadpan(*shlex.split(page.locator("#qualities pre").inner_text())[1:])
    assert (
        tomllib.loads(Path("team.toml").read_text())["subreddits"]["gardening"]["threshold"] > 0.6
    )
    assert not Path("deadpan.toml").exists()


def test_results_name_each_community_and_a_next_step(visit, truths, feed, database):
    feed([invented.comment(500, subreddit="soup", body="Lovely. /s")])
    page, _ = visit("#results", policies=Policies(Path("team.toml")))
    expect(page.locator("#unanswered a")).to_have_text("Answer 20 or more")
    for number in range(5):
        record_answer(database, [f"t1_c{number}"], ANYONE, "unsure")
    page.get_by_role("button", name="Suggest").click()
    expect(page.locator("#qualities article")).to_contain_text(
        ['5 comments with only "can\'t tell"', "No answers yet. It takes about 20 more"]
    )
    expect(page.locator("#unanswered")).to_be_hidden()


def test_the_page_says_how_each_flag_was_reached(visit, truths):
    page, _ = visit("?order=hostility", policies=Policies(Path("team.toml")))
    expect(page.locator("#flags article").first).to_contain_text("99% likely to be hostile")
    page.keyboard.type("j11")
    expect(page.locator("#counts")).to_have_text("98 to review, of 100 flags")
    page.get_by_role("link", name="Results").click()
    expect(page.locator("#qualities")).to_contain_text("2 answers can't show this")


def test_the_command_to_calibrate_names_the_file_though_we_have_an_account(sqlite_store, tmp_path):
    (config := tmp_path / "other.toml").write_text('lemmy_account = "bot@lemmy.example"')
    detector = load_detector(load_settings(config), Policies(config))
    results = create_app(sqlite_store, detector).test_client().get("/api/quality").json
    assert results["calibrate_options"] == ["--config", str(config)]
