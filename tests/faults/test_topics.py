"""Topics that change under a worker, and messages as other producers send them."""

import signal
from unittest.mock import Mock

import pytest

from deadpan.errors import Outage
from deadpan.worker.batch import MOST_CHARACTERS
from deadpan.worker.config.settings import Settings
from deadpan.worker.kafka.cluster import Cluster
from deadpan.worker.kafka.source import KafkaSource
from deadpan.worker.service.lifecycle import Lifecycle
from tests.harness import invented, stored
from tests.harness.waiting import wait_until


@pytest.fixture
def follow(topics, sqlite_store):
    """Gives a source, and its consumer, that commit nothing."""
    consumers = []

    def start(lifecycle=None, **options):
        cluster = Cluster(Settings())
        consumers.append(cluster.consumer(topics.group, auto_offset_reset="none", **options))
        watched = lifecycle or Lifecycle()
        source = KafkaSource(consumers[-1], Mock(), cluster.settings, watched, sqlite_store)
        return source, consumers[-1]

    yield start
    for consumer in consumers:
        consumer.close(timeout_ms=1000)


def test_a_recreated_topic_is_read_from_its_start_and_doubles_nothing(topics, postgres, services):
    topics.create(partitions=1)
    old, new, newer = (invented.stream(60, seed, marked=1) for seed in range(3))
    topics.send(old)
    worker = services.start("work")
    topics.wait_drained()

    worker.popen.send_signal(signal.SIGSTOP)  # So that it can't see the topic while it is short.
    topics.recreate(topics.comments, partitions=1)
    topics.send(old[:30] + new)
    worker.popen.send_signal(signal.SIGCONT)
    wait_until(lambda: stored.count_comments() == 120, "the new comments are stored")
    topics.wait_drained()

    with topics.admin() as admin:
        admin.delete_topics([topics.comments])
    wait_until(lambda: "Created the topic" in worker.log, "the worker has made it again")
    topics.send(newer)
    topics.wait_drained()
    sent = sorted(flag["comment_id"] for flag in topics.read_flags())
    assert sent == sorted(f"t1_{comment['id']}" for comment in old + new + newer)
    assert "Traceback" not in worker.log


def test_a_crash_across_the_upgrade_from_origins_with_no_topic_id(ledger, services, crashing):
    ledger.feed(600)
    assert crashing("after the database commit", "work").wait() == -signal.SIGKILL
    stored.change("UPDATE comments SET topic_id = NULL")
    worker = services.start("work")
    ledger.check()
    assert worker.metric("deadpan_comments_total", outcome="resent") > 0


def test_added_partitions_never_leave_a_worker_out_of_its_group(
    topics, kafka_proxy, environment, follow
):
    topics.create(partitions=1)
    environment(kafka_brokers=f"127.0.0.1:{kafka_proxy.port}")
    source, consumer = follow(metadata_max_age_ms=100)
    kafka_proxy.delay = 0.02
    for count in range(2, 9):
        wait_until(
            lambda count=count: source.poll(1) or len(consumer.assignment()) == count,
            f"it has {count} partitions",
            seconds=60,
        )
        topics.add_partition(topics.comments)


def test_a_worker_that_gets_nothing_of_what_waits_is_unready_and_reconnects(topics, follow):
    topics.create(partitions=1)
    now = [0.0]
    lifecycle = Lifecycle(["kafka"], lambda: now[0])
    source, consumer = follow(lifecycle)
    wait_until(lambda: source.poll(1) or lifecycle.problem() is None, "it is ready and idle")

    def give_nothing(*arguments):
        now[0] += 1
        return {}

    consumer.poll = give_nothing
    topics.send([invented.comment()])
    with pytest.raises(Outage, match="hasn't given us the messages that are waiting"):
        for _ in range(100):
            source.poll(1)
    assert lifecycle.problem() == "waiting for kafka"


def test_every_codec_is_read(topics, follow):
    topics.create(partitions=1)
    codecs = ["gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        topics.send([invented.comment(id=codec, body="again " * 500)], compression_type=codec)
    (source, _), found = follow(), []

    def read():
        found.extend(arrival.id[3:] for arrival in source.poll(10).arrivals)
        source.advance()
        return found == codecs

    wait_until(read, "all are read")


def test_a_batch_is_limited_in_bytes_however_well_they_compress(topics, follow):
    topics.create(partitions=1)
    bodies = [invented.comment(number, body="word " * 80_000) for number in range(200)]
    topics.send(bodies, compression_type="zstd")
    source, _ = follow()
    batch = wait_until(lambda: source.poll(5000), "there is a batch")
    assert len(batch) > 1 and len(batch) * 400_000 < 3 * MOST_CHARACTERS


@pytest.mark.parametrize(
    ("setting", "value"), [("kafka_replication_factor", 3), ("kafka_session_timeout", "2h")]
)
def test_an_error_that_no_retry_would_mend_names_its_setting(
    topics, deadpan, environment, setting, value
):
    environment(**{setting: value})
    assert f"DEADPAN_{setting.upper()}" in deadpan("work", status=1).err.splitlines()[-1]


def test_compression_and_size_can_be_set(topics, deadpan, environment):
    environment(kafka_compression="none", kafka_max_message_bytes=1_000_000)
    comments = [invented.comment(), invented.comment(1, body="\N{SNOWMAN}" * 400_000)]
    assert "1 rejected" in deadpan("replay", "--publish", invented.write("dump", comments)).err
    assert len(topics.read(topics.backfill)) == 1


def test_status_refuses_a_compacted_topic(topics, deadpan):
    with topics.admin() as admin:
        shape = {"num_partitions": 1, "configs": {"cleanup.policy": "compact"}}
        admin.create_topics({topics.comments: shape}, wait_for_metadata=True)
    assert "cleanup.policy=delete" in deadpan("status", status=1).out
