import json
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from deadpan import Detector
from deadpan.worker.config.policies import Policies
from deadpan.worker.web.app import MAX_REQUEST_BYTES, create_app
from tests.harness import invented, stored
from tests.harness.feeding import Feeder
from tests.harness.waiting import wait_until

TOKEN = "an-invented-token-for-tests"
SARCASM = "Yeah, because taking our money and going silent always works out so well!"


@pytest.fixture
def app(database, scorer):
    Feeder(database, scorer).feed([invented.comment(1, body=SARCASM), invented.comment(2)])
    return lambda token=None: create_app(
        database, Detector(scorer, Policies(), explain_all=True), token
    ).test_client()


def test_a_score_uses_the_stored_documents_and_stores_nothing(app, database, scorer):
    before = stored.everything_stored()
    asked = {"text": "Fine &amp; good.", "author": "u/Maple_Wren", "subreddit": "r/gardening"}
    verdict = app().post("/api/score", json=asked | {"parent": "How is it?"}).json
    assert stored.everything_stored() == before
    assert verdict["context"] == {"author_comments": 2, "subreddit_comments": 2, "parent": True}
    assert (verdict["source"], verdict["actionable"]) == ("adhoc", False) and verdict["evidence"]

    same = invented.comment(3, body="Fine &amp;amp; good.", parent_text="How is it?")
    [live] = Feeder(database, scorer).feed([same])
    assert verdict["score"] == pytest.approx(live.score, abs=1e-4)


def test_a_batch_and_requests_that_wait_together_score_as_if_alone(app):
    client = app()
    asked = [{"text": f"Fine, {n}. /s", "author": "maple_wren"} for n in range(12)]
    alone = [client.post("/api/score", json=one).json["score"] for one in asked]
    batch = client.post("/api/score/batch", json={"comments": asked}).json["verdicts"]
    assert [verdict["score"] for verdict in batch] == pytest.approx(alone, abs=1e-4)

    def post(one):
        return client.application.test_client().post("/api/score", json=one).json["score"]

    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(post, asked)) == pytest.approx(alone, abs=1e-4)
    for comments, cause in [(asked * 17, "limit of 200"), ([asked[0], {"text": ""}], "comment 1")]:
        assert cause in client.post("/api/score/batch", json={"comments": comments}).json["error"]


def test_every_error_is_json_and_names_its_cause(app):
    client = app()

    def post(data, path="/api/score", kind="application/json"):
        return client.post(path, data=data, content_type=kind)

    for response, status, cause in [
        (post("{"), 400, "not JSON"),
        (post("[" * 100_000), 400, "nested"),
        (post("{}"), 400, "`text`"),
        (post('{"text": 7}'), 400, "$.text"),
        (post('{"text": " "}'), 400, "empty"),
        (post(json.dumps({"text": "x", "author": "a" * 999})), 400, "$.author"),
        (post(json.dumps({"text": "x" * MAX_REQUEST_BYTES})), 413, "limit of 256,000"),
        (post('{"text": "x"}', kind="text/plain"), 415, "Content-Type"),
        (post('{"comment_id": "c9", "right": true}', "/api/feedback"), 404, "No such comment"),
        (post('{"comment_id": "c1", "right": "no"}', "/api/feedback"), 400, "$.right"),
        (post('{"comment_id": "\\u0000", "right": true}', "/api/feedback"), 400, "$.comment_id"),
        (client.get("/api/flags?before=x"), 400, "$.before"),
        (client.get("/api/score"), 405, "method"),
    ]:
        assert response.status_code == status and cause in response.json["error"]
    assert post('{"text": "half a pair \\ud83d \\u0000"}').status_code == 200


def test_other_sites_can_neither_post_nor_read(app):
    client = app()
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example"},
    ):
        assert client.post("/api/score", json={"text": "x"}, headers=headers).status_code == 403
        assert client.get("/api/flags", headers=headers).status_code == 403
    answer = client.get("/api/flags", headers={"Origin": "http://localhost"})
    assert answer.status_code == 200 and "Access-Control-Allow-Origin" not in answer.headers


def test_a_token_guards_all_the_data(app):
    client = app(TOKEN)
    for given in ("", "Bearer wrong", "Bearer é", f"Basic {TOKEN}"):
        assert client.get("/api/flags", headers={"Authorization": given}).status_code == 401
    allowed = {"Authorization": f"Bearer {TOKEN}", "Host": "deadpan.example"}
    assert client.get("/api/flags", headers=allowed).json["flags"][0]["body"] == SARCASM


def test_flags_come_newest_first_in_pages_and_by_subreddit(app, database, scorer):
    client = app()
    marked = [invented.comment(n, subreddit="Soup", body="Good. /s") for n in range(10, 70)]
    Feeder(database, scorer).feed(marked)
    first = client.get("/api/flags?subreddit=r/soup").json
    second = client.get(f"/api/flags?subreddit=soup&before={first['before']}").json
    listed = [flag["verdict"]["comment_id"] for flag in first["flags"] + second["flags"]]
    assert listed == [f"t1_c{n}" for n in range(69, 9, -1)]
    assert (second["before"], first["subreddits"]) == (None, ["gardening", "soup"])


def test_feedback_feeds_the_authors_record_and_export(app, deadpan):
    client = app()

    def tell(comment_id, right):
        client.post("/api/feedback", json={"comment_id": comment_id, "right": right})
        labels = [row["grade"] // 4 for row in deadpan("export").rows]
        return stored.document_counts()["user", "maple_wren"], labels

    assert tell("t1_c1", True) == tell("c1", True) == ((2, 2, 1), [1])
    assert tell("c1", False) == ((2, 2, 0), [0])
    assert tell("c2", False) == ((2, 2, 1), [0, 1])  # Not flagging it was wrong.
    assert client.get("/api/flags").json["flags"][0]["right"] is False
    deadpan("forget", "--author", "maple_wren")
    assert stored.document_counts() == {}


def test_serve_counts_feedback_and_stops_cleanly(deadpan, services):
    deadpan("replay", invented.write("dump", [invented.comment(body=SARCASM)]))
    server, url = services.serve("--no-token")
    message = b'{"comment_id": "c0", "right": false}'
    urlopen(Request(f"{url}/api/feedback", message, {"Content-Type": "application/json"})).close()
    wait_until(lambda: server.metric("deadpan_feedback_flags", right="false") == 1, "it is counted")
    assert (
        "another --host or --port" in deadpan("serve", "--port", url.split(":")[-1], status=1).err
    )
    server.stop()


def test_by_default_serve_makes_a_token_and_prints_a_link_that_signs_in(deadpan, services, browser):
    deadpan("replay", invented.write("dump", [invented.comment(body="Lovely. /s")]))
    server, url = services.serve()
    with pytest.raises(HTTPError, match="401"):  # As it comes from a proxy that rewrites Host.
        urlopen(f"{url}/api/flags")
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(re.search(r"Open (\S+) to sign in", server.log)[1])
        expect(page.get_by_text("Lovely. /s")).to_be_visible()
        assert page.url == f"{url}/"
