"""Mixed faults at seeded random moments, under load. `make soak` runs the long version."""

import os
import random
import signal
import time
from collections import Counter
from contextlib import ExitStack

from deadpan.worker.service.lifecycle import STALE_AFTER
from deploy.local.postgres import Postgres
from tests.faults.ledger import Ledger
from tests.harness.databases import Standby
from tests.harness.proxy import Proxy, is_kafka_commit, is_postgres_commit
from tests.harness.waiting import wait_until

FAULTS = [
    *("kill_worker", "stop_worker", "rescale", "freeze_worker"),
    *("kill_kafka", "black_hole_kafka", "reset_kafka", "lose_kafka_commit"),
    *("kill_postgres", "black_hole_postgres", "reset_postgres", "lose_postgres_commit"),
    *("fail_over", "add_partition", "recreate_topic"),
]


class Chaos:
    """Workers reach both servers through proxies. The checker goes to them directly."""

    def __init__(self, ledger, services, kafka_proxy, environment, cleanup, seed):
        self.ledger, self.topics, self.services = ledger, ledger.topics, services
        self.environment, self.cleanup = environment, cleanup
        self.chance = random.Random(seed)
        self.postgres = cleanup.enter_context(Postgres())
        self.to_kafka = kafka_proxy
        self.to_postgres = cleanup.enter_context(Proxy(self.postgres.port))
        environment(database_url=self.postgres.url("postgres"))
        self.workers = [self._start_worker() for _ in range(2)]

    def inject(self, fault, comments):
        """Feed comments, let a random share of them through, and then do the harm."""
        for worker in self.workers:
            worker.wait_ready()
        if fault == "fail_over":
            self.standby = self.cleanup.enter_context(Standby(self.postgres))
            self.standby.make_synchronous()
        moment = self._handled() + self.chance.uniform(0, 0.3) * comments
        topic = self.chance.choice([self.topics.comments, self.topics.backfill])
        self.ledger.feed_changes(comments // 20, topic)
        self.ledger.feed(comments, topic)
        self.ledger.feed_changes(comments // 20, topic)
        wait_until(lambda: self._handled() > moment, "the workers are in the thick of it")
        self.chance.shuffle(self.workers)
        getattr(self, fault)()
        self.ledger.check_recovery(self.workers)

    def kill_worker(self):
        self.workers.pop().kill()
        self.workers.append(self._start_worker().wait_ready())

    def stop_worker(self):
        self.workers.pop().stop()
        self.workers.append(self._start_worker().wait_ready())

    def rescale(self):
        if len(self.workers) > 2:
            self.workers.pop().stop()
        else:
            self.workers.append(self._start_worker().wait_ready())

    def freeze_worker(self):
        frozen = self.workers[0].popen
        frozen.send_signal(signal.SIGSTOP)
        self.topics.wait_drained()  # Which the others can only do once its session ends.
        frozen.send_signal(signal.SIGCONT)

    def kill_kafka(self):
        self.topics.server.kill()
        self.topics.server.start()

    def kill_postgres(self):
        self.postgres.kill()
        self.ledger.check_unready(self.workers)
        self.postgres.start()

    def black_hole_kafka(self):
        self._black_hole(self.to_kafka, "kafka")

    def black_hole_postgres(self):
        self._black_hole(self.to_postgres, "database")

    def reset_kafka(self):
        self.to_kafka.reset()

    def reset_postgres(self):
        self.to_postgres.reset()

    def lose_kafka_commit(self):
        self._lose_reply(self.to_kafka, is_kafka_commit)

    def lose_postgres_commit(self):
        self._lose_reply(self.to_postgres, is_postgres_commit)

    def fail_over(self):
        self.standby.take_over()
        self.postgres, self.to_postgres.target_port = self.standby, self.standby.port
        self.environment(database_url=self.postgres.url("postgres"))

    def add_partition(self):
        self.topics.add_partition(self.chance.choice([self.topics.comments, self.topics.backfill]))

    def recreate_topic(self):
        self.topics.wait_drained()  # Deleting a topic loses what is unread in it.
        self.topics.recreate(self.topics.comments)

    def _black_hole(self, proxy, server):
        proxy.black_hole()
        self.ledger.check_unready(self.workers)
        # One that was unready already names this server only once its silence has lasted.
        wait_until(
            lambda: {w.get("/readyz")[1] for w in self.workers} == {f"waiting for {server}\n"},
            f"each worker says that it waits for {server}",
            seconds=2 * STALE_AFTER,
        )
        proxy.heal()

    def _lose_reply(self, proxy, request):
        proxy.lose_reply_to(request)
        self.ledger.feed(100)
        wait_until(proxy.reply_lost.is_set, "a commit's reply is lost")

    def _start_worker(self):
        addresses = {
            "DEADPAN_KAFKA_BROKERS": f"127.0.0.1:{self.to_kafka.port}",
            "DEADPAN_DATABASE_URL": self.postgres.url("postgres", self.to_postgres.port),
        }
        return self.services.start("work", environment=addresses)

    def _handled(self):
        return sum(worker.metric("deadpan_comments_total") for worker in self.workers)


def test_nothing_is_lost_or_doubled(topics, kafka_proxy, services, environment, request):
    soak, seed = request.config.getoption("--soak"), int(os.environ.get("SEED", 1))
    environment(max_dead_letters_per_minute=10_000, batch_size=500 if soak else 100)
    topics.create()
    ledger, began = Ledger(topics), time.monotonic()
    with ExitStack() as cleanup:
        chaos = Chaos(ledger, services, kafka_proxy, environment, cleanup, seed)
        plan = (FAULTS * 7)[: int(os.environ.get("FAULTS", 100))] if soak else list(FAULTS)
        chaos.chance.shuffle(plan)
        for number, fault in enumerate(plan, start=1):
            state = f"{time.monotonic() - began:.0f} s, {topics.unread():,} unread"
            print(f"{state}, fault {number}: {fault}", flush=True)
            chaos.inject(fault, comments=3000 if soak else 400)

        comments, flags = ledger.check()
        for worker in chaos.workers:
            worker.wait_ready().stop()
    for worker in services.started:
        assert "Traceback" not in worker.log and "database has lost" not in worker.log
    print(f"{comments} comments, {flags} flags, 0 lost, 0 doubled, after {dict(Counter(plan))}")
