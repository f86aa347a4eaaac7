"""Reviewers' tokens and answers, and what the answers are for."""

import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from deadpan import Detector
from deadpan.worker.config.policies import Policies
from deadpan.worker.web.api import ROUTES
from deadpan.worker.web.app import create_app
from tests.harness import invented, stored
from tests.harness.site import add_to_alert

SHARED = "an-invented-token-for-tests"
MESSAGES = {
    "/api/score": {"text": "Lovely."},
    "/api/score/batch": {"comments": [{"text": "Lovely.", "subreddit": "soup"}]},
    "/api/feedback": {"comment_id": "c1", "right": True},
    "/api/queue/changes": {"newest": 0, "comment_ids": ["t1_c1", "t1_c2"]},
    "/api/reviews": {"comment_id": "c1", "answer": "sincere"},
    "/api/alerts/changes": {"stamps": {"a1": 0, "a2": 0}},
    "/api/alerts/close": {"alert_id": "a1", "outcome": None},
}


@pytest.fixture
def call(database, scorer, feed):
    feed(
        [
            invented.comment(1, body="Lovely. /s", subreddit="soup", parent_id="t1_c2"),
            invented.comment(2, body="Secret plans. /s", subreddit="private", author="tin_heron"),
        ]
    )

    add_to_alert("a1", hostile=[1], subreddit="soup")
    add_to_alert("a2", hostile=[2], subreddit="private")

    def run(path, token=None, message=None, shared=None):
        policies = Policies(Path("deadpan.toml"))
        app = create_app(database, Detector(scorer, policies, explain_all=True), shared)
        message = message or MESSAGES.get(path)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        method = "POST" if message else "GET"
        return app.test_client().open(path, method=method, json=message, headers=headers)

    return run


@pytest.fixture
def add(deadpan):
    return lambda name: deadpan("reviewers", "add", name, "-r", "r/Soup").out.strip()


def test_once_there_is_a_reviewer_every_route_needs_a_token(call, add, deadpan):
    paths = ["/api/openapi.json", *(path for _, path in ROUTES)]
    assert {call(path).status_code for path in paths} == {200}
    token = add("u/Ann")
    assert token.lower() not in stored.everything_stored()
    assert {call(path).status_code for path in paths} == {401}
    assert {call(path, SHARED, shared=SHARED).status_code for path in paths} == {200}
    assert {call(path, token, shared=SHARED).status_code for path in paths} == {200}
    assert [(r["name"], r["subreddits"]) for r in deadpan("reviewers", "list").rows] == [
        ("ann", ["soup"])
    ]
    assert "already" in deadpan("reviewers", "add", "ann", "-r", "x", status=1).err

    assert "Removed" in deadpan("reviewers", "remove", "ann").err
    assert call("/api/flags", token, shared=SHARED).status_code == 401


def test_a_personal_token_reaches_only_its_own_subreddits(call, add):
    call("/api/reviews", message={"comment_id": "c2", "answer": "sarcastic"})
    token = add("ann")
    for path in [*(path for _, path in ROUTES), "/api/queue?spot_check=true"]:
        answer = call(path, token)
        assert answer.status_code == 200, path
        assert not any(word in answer.text for word in ("private", "Secret", "tin_heron")), path
    assert list(call("/api/queue/changes", token).json["reviews"]) == ["t1_c1"]
    for path, message, status in [
        ("/api/flags?subreddit=private", None, 403),
        ("/api/queue?subreddits=soup,private", None, 403),
        ("/api/quality?subreddits=private", None, 403),
        ("/api/alerts?subreddits=private", None, 403),
        ("/api/alerts/close", {"alert_id": "a2", "outcome": "needed"}, 404),
        ("/api/queue/changes", {"newest": 0, "subreddits": "private"}, 403),
        ("/api/reviews", {"comment_id": "c2", "answer": "sincere"}, 404),
        ("/api/feedback", {"comment_id": "c2", "right": False}, 404),
        ("/api/score", {"text": "Hi.", "author": "tin_heron"}, 403),
        ("/api/score", {"text": "Hi.", "subreddit": "private"}, 403),
        ("/api/score/batch", {"comments": [{"text": "Hi.", "author": "tin_heron"}]}, 403),
    ]:
        assert call(path, token, message).status_code == status, path


def test_the_majority_labels_a_comment_and_erasure_takes_the_answers(call, add, deadpan):
    def answer(name, given):
        found = call("/api/reviews", tokens[name], {"comment_id": "c1", "answer": given})
        [(label,)] = stored.query("SELECT feedback FROM comments WHERE id = 't1_c1'")
        return len(found.json["reviews"]), label, stored.document_counts()["user", "maple_wren"][2]

    tokens = {name: add(name) for name in ("ann", "bob", "cy")}
    assert answer("ann", "sincere") == (1, False, 0)
    assert answer("bob", "sarcastic") == (2, None, 1)  # Split, so the marker counts again.
    assert answer("cy", "unsure") == (3, None, 1)
    assert answer("cy", "sincere") == (3, False, 0)
    assert answer("ann", None) == (2, None, 1)
    deadpan("forget", "--comment", "c1")
    assert stored.query("SELECT * FROM reviews") == []


def test_calibrate_turns_answers_into_a_threshold(call, feed, deadpan):
    assert "has been reviewed" in deadpan("calibrate", "--precision", "70%", status=1).err
    rows, config = invented.stream(60, marked=0, subreddits=1), Path("deadpan.toml")
    config.write_text("[policy]\nthreshold = 0.0\n")
    verdicts = sorted(feed(rows, threshold=0), key=lambda verdict: -verdict.score)

    def review(numbers):
        for number in numbers:
            given = "sarcastic" if number < 24 else "sincere"
            call(
                "/api/reviews", message={"comment_id": verdicts[number].comment_id, "answer": given}
            )
        return deadpan("calibrate", "--precision", "70%").rows[0]

    assert review(range(8))["advice"]["answers_needed"] == 12
    found = review(range(8, 60))
    assert found == call("/api/quality?precision=0.7&subreddits=place0").json["results"][0]
    assert (found["by_score"]["sarcastic"], found["by_score"]["answers"]) == (24, 60)
    pasted = tomllib.loads(deadpan("calibrate", "--precision", 0.7, "--format", "table").out)
    kept = sum(v.score >= pasted["subreddits"]["place0"]["threshold"] for v in verdicts)
    assert 24 <= kept <= 24 / 0.7 and found["advice"]["point"]["flags_a_day"] == kept

    ours = '# Ours.\n[subreddits.Place0]\nmode = "shadow"\n'
    config.write_text(f"{ours}threshold = 0.0\n")
    config.chmod(0o600)
    deadpan("calibrate", "--precision", "70%", "--write")
    written = tomllib.loads(config.read_text())["subreddits"]
    assert written == {"Place0": {"mode": "shadow", **pasted["subreddits"]["place0"]}}
    assert config.read_text().startswith(ours) and config.stat().st_mode & 0o777 == 0o600


def test_an_answer_with_an_unknown_field_is_refused(call, feed):
    feed([invented.comment(1)])
    message = {"comment_id": "c1", "answer": "sincere", "note": "Not kept."}
    assert "unknown field `note`" in call("/api/reviews", message=message).json["error"]


def test_every_route_answers_as_its_openapi_description_says(call):
    description = call("/api/openapi.json").json
    validate(description)
    assert list(description["paths"]) == [path for _, path in ROUTES]
    for path, operations in description["paths"].items():
        [operation] = operations.values()
        checks = [(operation["responses"]["200"], call(path).json)]
        checks += [(operation["requestBody"], MESSAGES[path])] if path in MESSAGES else []
        for described, found in checks:
            schema = described["content"]["application/json"]["schema"]
            Draft202012Validator(schema | {"components": description["components"]}).validate(found)
