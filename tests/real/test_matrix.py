"""`make test-matrix`: alerts to a room on a real Synapse."""

import pytest

from tests.harness.delivering import Delivering, store_alert
from tests.real.synapse import Synapse

PASSWORD = "an-invented-password"


@pytest.fixture(scope="module")
def synapse():
    with Synapse() as server:
        yield server


@pytest.mark.parametrize("way", ["token", "password"])
def test_five_alerts_arrive_as_five_messages(synapse, way, sqlite_store, scorer, environment):
    account = {"username": way, "password": PASSWORD, "auth": {"type": "m.login.dummy"}}
    token = synapse.ask("register", account)["access_token"]
    room = synapse.ask("createRoom", {"room_alias_name": way}, token)["room_id"]
    login = token if way == "token" else f"{way}:{PASSWORD}"
    environment(notify_url=f"matrix://{login}@127.0.0.1:{synapse.port}/#{way}:localhost")
    environment(digest_time="off")
    delivering = Delivering(sqlite_store)
    for count in (5, 10):  # Synapse allows only five logins in a row.
        for n in range(count - 5, count):
            store_alert(sqlite_store, scorer, f"f{n}", [f"u{n}"], link_title="@room <b>Rain</b>")
        assert delivering.send() == ["reported"] * 5
        events = synapse.ask(f"rooms/{room}/messages?dir=f&limit=100", token=token)["chunk"]
        bodies = [e["content"]["body"] for e in events if e["type"] == "m.room.message"]
        assert len(bodies) == len(set(bodies)) == count
    assert all("getting personal" in body and "@room" not in body for body in bodies)
