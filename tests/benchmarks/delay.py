"""The time from a comment's entering its topic to its flag's reaching a consumer."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import psycopg
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from tests.benchmarks import runs
from tests.benchmarks.workload import multiplied

RATE = 300
SECONDS = 10
RATE_BESIDE_EXPIRY = 130  # All of Reddit's.
MARK_EVERY = 10  # Real flags are too few to give a 99th percentile.
_TICK = 0.01


def delays_beside_expiry(kafka, postgres, real, expired):
    """The delays while all that is stored has expired, and how many of those go in a second."""
    url = postgres.new_database()
    with runs.deadpan("replay", expired, database_url=url):
        pass
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("UPDATE comments SET scored_at = scored_at - 40 * 86400")
        connection.execute("VACUUM ANALYZE")
        seconds = delays(
            kafka, postgres, real, rate=RATE_BESIDE_EXPIRY, seconds=50, database_url=url
        )
        erased = "SELECT count(*) / (max(buried_at) - min(buried_at) + 1.0) FROM tombstones"
        return seconds, connection.execute(erased).fetchone()[0]


def store_without_vectors(postgres, dump):
    """Fills a store. The result drops its vectors and live comments, and gives its URL."""
    url = postgres.new_database()
    with runs.deadpan("replay", dump, database_url=url):
        pass

    def reset():
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("DELETE FROM vectors")
            connection.execute("DELETE FROM comments WHERE source = 'live'")
            connection.execute("VACUUM ANALYZE")
        return url

    return reset


def delays(kafka, postgres, real, backfill=None, rate=RATE, seconds=SECONDS, **more_settings):
    """In seconds, one for each marked comment."""
    comments = list(multiplied(real, rate * seconds + 1, prefix="live", seed=1))
    for comment in comments[::MARK_EVERY]:
        comment["body"] = f"{comment['body'].replace('```', '')}\n\nGreat. /s"
    first, *marked = (f"t1_{comment['id']}" for comment in comments[::MARK_EVERY])
    with (
        runs.stack(kafka, postgres, backfill) as (topics, settings),
        runs.deadpan("work", **settings | more_settings) as worker,
        closing(KafkaProducer(bootstrap_servers=kafka.brokers)) as producer,
        closing(
            KafkaConsumer(
                bootstrap_servers=kafka.brokers,
                isolation_level="read_committed",
                auto_offset_reset="earliest",
            )
        ) as consumer,
        ThreadPoolExecutor(1) as sender,
    ):
        consumer.assign([TopicPartition(topics.flags, n) for n in range(6)])
        _send(producer, topics, comments[:1])
        _receive(consumer, {first})  # The worker is up.
        sending = sender.submit(_send, producer, topics, comments[1:], rate)
        received = _receive(consumer, set(marked))
        sent = sending.result()
        worker.terminate()
        if backfill:
            assert topics.unread(), "the backfill ended before the live comments did"
    return np.array([at - sent[name] for name, at in received.items()])


def _send(producer, topics, comments, rate=RATE):
    sent, began = {}, time.perf_counter()
    for number, comment in enumerate(comments):
        if (early := began + number / rate - time.perf_counter()) > 0:
            time.sleep(max(early, _TICK))
        message = json.dumps(comment | {"created_utc": int(time.time())}).encode()
        sent[f"t1_{comment['id']}"] = time.perf_counter()
        producer.send(topics.comments, message, comment["author"].encode())
    return sent


def _receive(consumer, awaited):
    received, deadline = {}, time.perf_counter() + 120
    while not awaited <= received.keys():
        assert time.perf_counter() < deadline, "some flags never came"
        for records in consumer.poll(200).values():
            now = time.perf_counter()
            received |= {r.key.decode(): now for r in records if r.key.decode() in awaited}
    return received
