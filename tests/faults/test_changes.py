"""Edits, deletions and restorations through Kafka, which keeps no order across keys."""

import time

from tests.harness import invented, stored


def test_the_order_in_a_pipe_survives_ingest_and_kafka(topics, postgres, services):
    topics.create()
    comments, lines = invented.stream(90, start=int(time.time())), []
    for number, comment in enumerate(comments):
        name = {"id": f"t1_{comment['id']}"}
        deletion, back = name | {"type": "deletion"}, comment | {"type": "restoration"}
        changes = [deletion, back], [deletion, back, deletion], [name | {"body": "Edited."}]
        lines += [comment, *changes[number % 3]]
    with invented.write("lines", lines).open("rb") as pipe:
        assert services.start("ingest", "-", stdin=pipe).wait() == 0
    services.start("work")
    topics.wait_drained()
    kept = comments[::3] + [comment | {"body": "Edited."} for comment in comments[2::3]]
    expected = {(f"t1_{c['id']}", c["author"], c["body"]) for c in kept}
    assert set(stored.query("SELECT id, author, body FROM comments")) == expected
