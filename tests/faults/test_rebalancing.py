"""Moments in a rebalance that random faults seldom hit, staged on a real broker."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest.mock import Mock, patch

import pytest
from kafka import OffsetAndMetadata, TopicPartition
from kafka.structs import ConsumerGroupMetadata, MemberState

from deadpan.worker.batch import BatchAbandoned
from deadpan.worker.config.settings import Settings
from deadpan.worker.kafka.cluster import Cluster
from deadpan.worker.kafka.sink import KafkaSink
from deadpan.worker.kafka.source import KafkaSource
from deadpan.worker.service.lifecycle import Lifecycle
from tests.harness.waiting import wait_until


def test_refused_offsets_are_not_committed_with_the_next_batch(topics):
    topics.create()
    cluster = Cluster(Settings())
    given_up, kept = (TopicPartition(topics.comments, number) for number in (0, 1))
    sink = KafkaSink(lambda: cluster.producer(transactional_id=topics.group), cluster.settings)

    def commit(partition, **membership):
        sink.send([], [])
        offsets = {partition: OffsetAndMetadata(5, "", -1)}
        sink.commit(offsets, ConsumerGroupMetadata(topics.group, **membership))

    with closing(sink), closing(cluster.consumer(topics.group)) as consumer:
        with pytest.raises(BatchAbandoned):
            commit(given_up, generation_id=1, member_id="expelled")
        commit(kept)
        assert (consumer.committed(given_up), consumer.committed(kept)) == (None, 5)


def test_an_overtaken_worker_keeps_polling_until_the_rebalance_ends(topics, sqlite_store):
    topics.create()
    cluster = Cluster(Settings())

    def member():
        consumer = cluster.consumer(topics.group, heartbeat_interval_ms=100)
        consumer.subscribe([topics.comments, topics.backfill])
        return closing(consumer)

    def our_state():
        source.poll(1)
        return ours.group_metadata().state

    with member() as ours, member() as slow, member() as newcomer, ThreadPoolExecutor() as pool:
        refusing = Mock(**{"commit.side_effect": BatchAbandoned})
        source = KafkaSource(ours, refusing, cluster.settings, Lifecycle(), sqlite_store)
        wait_until(lambda: slow.poll(5000) or slow.assignment(), "the slow member has joined")
        joining = pool.submit(slow.poll, 5000)
        wait_until(lambda: our_state() == MemberState.STABLE, "we have joined")
        joining.result()

        newcomer.poll(1000)  # This starts a rebalance, which waits for the slow member.
        wait_until(lambda: our_state() == MemberState.REBALANCING, "we rejoin")
        with pytest.raises(BatchAbandoned):
            source.advance()
        with patch.object(ours, "committed", wraps=ours.committed) as committed:
            assert our_state() == MemberState.REBALANCING
        committed.assert_not_called()  # It would keep us from polling until the join had ended.

        slow.close()
        newcomer.close()
        wait_until(lambda: our_state() == MemberState.STABLE, "the rebalance has ended")
