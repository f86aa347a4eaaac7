"""PieFed's stand-in against a recording of a real one, and what that recording taught us."""

import gzip
import json

import httpx
import pytest

from deadpan.errors import Outage, UserError
from deadpan.worker.config.loading import load_settings
from deadpan.worker.platforms.lemmy.client import LemmyClient
from deadpan.worker.platforms.lemmy.views import CommentView
from deadpan.worker.platforms.registry import check_readable
from tests.harness.loopback_lemmy import LoopbackLemmy
from tests.harness.watching import Hurried

pytestmark = pytest.mark.slow
on_piefed = pytest.mark.parametrize("lemmy", ["piefed"], indirect=True)


def views_in(reply):
    single = [reply[key] for key in ("comment_view", "comment") if key in reply]
    return reply.get("comments", single)


def set_scene(server, exchange):
    """Give the stand-in the state that the real one had, and return the request to make."""
    what, request = exchange["what"], exchange["request"]
    reply = exchange["body"] if isinstance(exchange["body"], dict) else {}
    server.comments = {}
    server.api_is_off, server.database_is_down = "switched off" in what, what.startswith("database")
    server.failures = [server.slow_down()] if "rate limit" in what else []
    newer = 50 if "page=2" in exchange["path"] else 0
    for _ in range(newer + bool(reply.get("next_page"))):
        server.write("On another page.", community="gardening", age=-9 if newer else 999)
    for age, view in enumerate(views_in(reply)):
        comment = view["comment"]
        number = server.write(
            comment["body"] or "What it said.",
            age=age,
            community=view["community"]["name"],
            account_deleted=view["creator"]["deleted"],
            **{name: comment[name] for name in ("ap_id", "path", "deleted", "removed")},
            **({"edited": comment["updated"]} if "updated" in comment else {}),
        )
        server.comments[comment["id"]] = server.comments.pop(number)
        server.comments[comment["id"]]["title"] = view["post"]["title"]
    if what.startswith("report"):
        server.comments[request["comment_id"]] = {"purged": False}
    if what.startswith("deleted comment"):
        server.write("Gone.", deleted=True, ap_id="https://piefed.test/comment/25")
    if "wrong password" in what or "banned" in what:  # The recording hides what was typed.
        request = request | {"password": "another"}
    token = "junk" if "malformed" in what else "an.old.token" if "old key" in what else server.token
    headers = {"Authorization": f"Bearer {token}"} if exchange["signed_in"] else {}
    return {"url": server.url + exchange["path"], "json": request, "headers": headers}


def fields_unlike(ours, real, path=""):
    """The paths of our fields that the real reply lacks, or gives with another type."""
    if isinstance(ours, dict) and isinstance(real, dict):
        pairs = [(value, real.get(key, ...), f"{path}.{key}") for key, value in ours.items()]
    elif isinstance(ours, list) and isinstance(real, list):
        pairs = [(a, b, path) for a, b in zip(ours, real, strict=False)]
    else:
        return set() if type(ours) is type(real) else {path}
    return set().union(*(fields_unlike(*pair) for pair in pairs))


def as_we_read(reply):
    views = map(CommentView.read, views_in(reply))
    facts = [(v.number, v.ap_id, v.body, v.gone, v.edited, v.parent_number, v.title) for v in views]
    community = reply.get("community_view", {}).get("community", {})
    return facts, reply.get("next_page"), community.get("id"), community.get("hidden")


def test_the_stand_in_answers_as_a_real_one_did(real_data):
    with gzip.open(real_data / "lemmy/piefed-1.6.6.jsonl.gz") as file:
        exchanges = [json.loads(line) for line in file]
    assert len(exchanges) == 40
    with LoopbackLemmy("piefed", "piefed.test") as server, httpx.Client(trust_env=False) as client:
        names = ["boardgames", "gardening", "soup", "hideaway", "newborn"]
        server.communities = {name: number for number, name in enumerate(names, 1)}
        server.traits["newborn"] = {"hidden": True}
        for exchange in exchanges:
            what, real = exchange["what"], exchange["body"]
            response = client.request(exchange["method"], **set_scene(server, exchange))
            assert response.status_code == exchange["status"], what
            for name in ("Content-Type", "Retry-After"):
                assert response.headers.get(name) == exchange["headers"].get(name), what
            if isinstance(real, dict):
                ours = response.json()
                assert not fields_unlike(ours, real), what
                assert as_we_read(ours) == as_we_read(real), what
                assert real.get("message", "").startswith(ours.get("message", "")), what
                assert ours.get("status") == real.get("status"), what


@on_piefed
def test_an_api_that_is_switched_off_is_told_from_a_database_that_is_down(lemmy):
    lemmy.database_is_down = True
    with pytest.raises(Outage):
        check_readable("lemmy:games@lemmy.example", load_settings())
    lemmy.api_is_off = True
    with pytest.raises(UserError, match="API switched off"):
        check_readable("lemmy:games@lemmy.example", load_settings())


@on_piefed
@pytest.mark.parametrize("first_token", ["malformed", "an.old.token"])
def test_a_refused_token_makes_us_sign_in_again(lemmy, first_token):
    number, lemmy.token = lemmy.write("Hello."), first_token
    client = LemmyClient("lemmy.example", load_settings(), Hurried(), signed_in=True)
    client.log_in()
    lemmy.token = "a.new.token"
    assert client.comment(number).body == "Hello."
    assert lemmy.requests.count("/api/alpha/user/login") == 2


@on_piefed
def test_a_whole_instance_is_refused_as_it_would_hold_private_communities(lemmy):
    with pytest.raises(UserError, match="Name each"):
        check_readable("@lemmy.example", load_settings())
