import math
import socket
import struct
import time

import pytest

from deadpan.worker.config.settings import Settings
from deadpan.worker.kafka.cluster import Cluster
from deadpan.worker.kafka.sink import confirm
from tests.harness import invented, stored
from tests.harness.waiting import wait_until


@pytest.mark.parametrize("name", ["kafka", "database"])
def test_a_server_down_at_the_start_and_killed_mid_run(ledger, postgres, services, name):
    server = postgres if name == "database" else ledger.topics.server
    ledger.feed(3000)
    server.kill()
    worker = services.start("work")
    wait_until(lambda: worker.metric("deadpan_outages_total", server=name) >= 1, "it has tried")
    status, reason = worker.get("/readyz")
    assert (status, reason) == (503, f"waiting for {name}\n")
    assert worker.metric("deadpan_ready") == 0
    assert worker.get("/healthz")[0] == 200

    server.start()
    worker.wait_ready()
    wait_until(lambda: stored.count_comments() > 100, "it is under way")
    server.kill()
    worker.wait_ready(False)
    wait_until(lambda: math.isnan(worker.metric("deadpan_consumer_lag")), "its lag is unknown")
    memory = worker.metric("process_resident_memory_bytes")
    server.start()

    ledger.feed(200)
    ledger.check()
    assert worker.wait_ready().metric("process_resident_memory_bytes") < memory + 100e6
    assert postgres.password not in worker.log + worker.get("/metrics")[1]
    worker.stop()


def test_ingest_holds_its_comments_while_kafka_is_away(topics, reddit, services):
    comments = invented.stream(60, start=int(time.time()))
    reddit.post(comments[:30])
    ingest = services.start("ingest", "-r", "all").wait_ready()
    topics.server.kill()
    reddit.post(comments[30:])
    ingest.wait_ready(False)
    topics.server.start()

    def ids():
        return {message["id"] for _, message in topics.read(topics.comments)}

    wait_until(lambda: len(ids()) == 60, "every comment has arrived")
    assert ids() == {f"t1_{comment['id']}" for comment in comments}
    ingest.wait_ready().stop()


def test_a_worker_waiting_for_a_server_stops_when_told(topics, postgres, services):
    postgres.kill()
    worker = services.start("work")
    wait_until(lambda: "Trying again" in worker.log, "it is waiting")
    for _ in range(20):  # Probes that hang up.
        with socket.create_connection(("127.0.0.1", worker.port)) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            probe.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")
    assert worker.get("/healthz")[0] == 200
    worker.stop()
    assert "Traceback" not in worker.log


def test_a_transaction_begun_while_the_broker_is_down_goes_on_when_it_is_back(topics):
    topics.create(partitions=1)
    with Cluster(Settings()).producer(transactional_id=topics.group) as producer:
        producer.init_transactions()
        producer.partitions_for(topics.flags)
        topics.server.kill()
        producer.begin_transaction()
        sent = producer.send(topics.flags, b"{}", b"only")
        topics.server.start()
        confirm(producer, [sent])
        producer.commit_transaction()
    wait_until(lambda: topics.read(topics.flags) == [("only", {})], "the message can be read")
