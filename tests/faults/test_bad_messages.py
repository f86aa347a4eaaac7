import base64

from kafka import TopicPartition

from tests.harness import invented, stored
from tests.harness.waiting import wait_until


def test_dead_letters_carry_their_cause_and_can_be_sent_again(ledger, services, deadpan):
    topics = ledger.topics
    bad = [b"\xff\xfe\x00", b'{"id": "x1"}', b'{"body": "no id here"}', b"[" * 900_000]
    topics.send([*bad, invented.comment()])
    services.start("work")
    topics.wait_drained()

    letters = deadpan("dead-letters", "list").rows
    whole = {base64.b64decode(x["payload"]): x["cause"] for x in letters if not x["truncated"]}
    assert whole == {bad[0]: "not JSON in UTF-8", bad[1]: "no body", bad[2]: "no id"}
    assert [x["cause"] for x in letters if x["truncated"]] == ["nested deeper than the limit of 64"]
    assert stored.count_comments() == 1
    assert "no body" in deadpan("dead-letters", "list", "--format", "table").out

    resent = deadpan("dead-letters", "resend")
    assert "Sent 3 again" in resent.err and "too long to keep whole" in resent.err
    topics.wait_drained()
    again = deadpan("dead-letters", "list").rows
    assert {base64.b64decode(x["payload"]) for x in again} == whole.keys() and len(again) == 3
    assert not {(x["partition"], x["offset"]) for x in again} & {
        (x["partition"], x["offset"]) for x in letters
    }


def test_a_flood_pauses_the_worker(ledger, services, environment):
    environment(max_dead_letters_per_minute=50)
    ledger.topics.send([b"junk"] * 1000)
    worker = services.start("work")
    wait_until(lambda: worker.metric("deadpan_paused") == 1, "it pauses")

    assert worker.get("/readyz") == (503, "paused by a flood of bad messages\n")
    assert "past the limit of 50" in worker.log
    assert 50 < len(ledger.topics.read(ledger.topics.dead_letters)) <= 200
    worker.stop()


def test_an_offset_that_aged_out_is_loud(topics, postgres, services):
    topics.create(partitions=1)
    comments = invented.stream(100)
    topics.send(comments[:20])
    worker = services.start("work")
    topics.wait_drained()
    worker.stop()
    topics.send(comments[20:])
    with topics.admin() as admin:
        admin.delete_records({TopicPartition(topics.comments, 0): 70})

    worker = services.start("work")
    topics.wait_drained()
    assert worker.metric("deadpan_lost_offsets_total") == 50
    assert "50 offsets of" in worker.log and '"level": "error"' in worker.log
    assert stored.count_comments() == 50
