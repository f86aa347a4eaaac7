"""Reviewers' tokens and answers, and what the answers are for."""

import tomllib
from collections import Counter
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from deadpan import Detector
from deadpan.worker.analysis.quality import Answered, Flags, InForce, assess_quality
from deadpan.worker.config.policies import Policies
from deadpan.worker.web.api import ROUTES
from deadpan.worker.web.app import create_app
from tests.harness import invented, stored

SHARED = "an-invented-token-for-tests"
MESSAGES = {
    "/api/score": {"text": "Lovely."},
    "/api/score/batch": {"comments": [{"text": "Lovely.", "subreddit": "soup"}]},
    "/api/feedback": {"comment_id": "c1", "right": True},
    "/api/queue/changes": {"newest": 0, "comment_ids": ["t1_c1", "t1_c2"]},
    "/api/reviews": {"comment_id": "c1", "answer": "sincere"},
}


@pytest.fixture
def call(database, scorer, feed):
    feed(
        [
            invented.comment(1, body="Lovely. /s", subreddit="soup", parent_id="t1_c2"),
            invented.comment(2, body="Secret plans. /s", subreddit="private", author="tin_heron"),
        ]
    )

    def run(path, token=None, message=None, shared=None):
        app = create_app(database, Detector(scorer, Policies(), explain_all=True), shared)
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
    rows = invented.stream(60, marked=0, subreddits=1)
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
    assert found == call("/api/quality?precision=0.7").json["results"][0]
    assert (found["by_score"]["sarcastic"], found["by_score"]["answers"]) == (24, 60)
    pasted = tomllib.loads(deadpan("calibrate", "--precision", 0.7, "--format", "table").out)
    kept = sum(v.score >= pasted["subreddits"]["place0"]["threshold"] for v in verdicts)
    assert 24 <= kept <= 24 / 0.7 and found["advice"]["point"]["flags_a_day"] == kept

    own, config = '# Ours.\n[subreddits.Place0]\nmode = "shadow"\n', Path("deadpan.toml")
    config.write_text(f"{own}threshold = 0.1\n")
    config.chmod(0o600)
    deadpan("calibrate", "--precision", "70%", "--write")
    written = tomllib.loads(config.read_text())["subreddits"]
    assert written == {"Place0": {"mode": "shadow", **pasted["subreddits"]["place0"]}}
    assert config.read_text().startswith(own) and config.stat().st_mode & 0o777 == 0o600
    config.unlink()
    deadpan("calibrate", "--precision", "70%", "--write")
    assert tomllib.loads(config.read_text()) == pasted


def test_an_answer_with_an_unknown_field_is_refused(call, feed):
    feed([invented.comment(1)])
    message = {"comment_id": "c1", "answer": "sincere", "note": "Not kept."}
    assert "unknown field `note`" in call("/api/reviews", message=message).json["error"]


def test_flags_by_marker_alone_and_spot_checks_are_kept_apart():
    answers = [Answered(0.95, 0.9, True, n < 5) for n in range(25)]
    answers += [Answered(0.3, 0.9, True, True)] * 4 + [Answered(0.2, 0.9, False, False)] * 3
    flags = Flags(Counter({950: 70}), times=[0, 7 * 86_400])
    found = assess_quality("soup", "m", answers, flags, InForce("m", 0.9), wanted=0.5)
    shares = found.by_score, found.by_marker_only, found.unflagged
    assert [(share.sarcastic, share.answers) for share in shares] == [(5, 25), (4, 4), (0, 3)]
    assert [(point.threshold, point.flags_a_day) for point in found.curve] == [(0.9, 10)]
    assert "At no threshold" in found.advice.sentence and not found.advice.toml


def test_advice_can_be_followed():
    def advice(answers, in_force, unanswered=0):
        total = Counter(int(answer.score * 1000) for answer in answers) + Counter({960: unanswered})
        flags = Flags(total, Counter({960: unanswered}))
        return assess_quality("soup", "m", answers, flags, in_force, wanted=0.5).advice

    right = [Answered(0.91 + n / 1000, 0.9, True, True) for n in range(80)]
    kept = advice(right, InForce("m", 0.95))
    assert kept.point.threshold == 0.95 and "keep it" in kept.sentence and not kept.toml
    assert "and none is left" in advice(right[:4], InForce("m", 0.9)).sentence
    assert "answer about 16 more" in advice(right[:4], InForce("m", 0.9), 16).sentence
    replaced = advice(right, InForce("newer", 0.9))
    assert "newer scores here now" in replaced.sentence and not replaced.toml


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
