"""Mixed faults at seeded random moments, under load. `make soak` runs the long version."""

import os
import random
import signal
from collections import Counter

from tests.harness.waiting import wait_until


class Chaos:
    def __init__(self, ledger, postgres, services, seed):
        self.ledger, self.postgres, self.services = ledger, postgres, services
        self.chance = random.Random(seed)
        self.workers = [services.start("work") for _ in range(2)]

    def strike(self, fault, comments):
        """Feed comments, let a random share of them through, and then do the harm."""
        before = self._handled()
        for worker in self.workers:
            worker.wait_ready()
        topics = self.ledger.topics
        self.ledger.feed(comments, self.chance.choice([topics.comments, topics.backfill]))
        moment = before + self.chance.uniform(0, 0.3) * comments
        wait_until(lambda: self._handled() > moment, "the workers are in the thick of it")
        self.chance.shuffle(self.workers)
        getattr(self, fault)()

    def kill_worker(self):
        self.workers.pop().kill()
        self.workers.append(self.services.start("work"))

    def stop_worker(self):
        self.workers.pop().stop()
        self.workers.append(self.services.start("work"))

    def rescale(self):
        if len(self.workers) > 2:
            self.workers.pop().stop()
        else:
            self.workers.append(self.services.start("work"))

    def freeze_worker(self):
        frozen = self.workers[0].popen
        frozen.send_signal(signal.SIGSTOP)
        self.ledger.topics.wait_drained()  # Which the others can only do once its session ends.
        frozen.send_signal(signal.SIGCONT)

    def kill_kafka(self):
        self.ledger.topics.server.kill()
        self.ledger.topics.server.start()

    def kill_postgres(self):
        self.postgres.kill()
        self.postgres.start()

    def _handled(self):
        return sum(worker.metric("deadpan_comments_total") for worker in self.workers)


FAULTS = ["kill_worker", "stop_worker", "rescale", "freeze_worker", "kill_kafka", "kill_postgres"]


def test_nothing_is_lost_or_doubled(ledger, postgres, services, environment, request):
    soak = request.config.getoption("--soak")
    environment(max_dead_letters_per_minute=10_000)
    chaos = Chaos(ledger, postgres, services, seed=int(os.environ.get("SEED", 1)))
    plan = [*FAULTS, "kill_worker"] * 7 + ["kill_worker"] if soak else list(FAULTS)
    chaos.chance.shuffle(plan)
    for number, fault in enumerate(plan, start=1):
        print(f"Fault {number} of {len(plan)}: {fault}", flush=True)
        chaos.strike(fault, comments=2000 if soak else 600)

    comments, flags = ledger.check(seconds=600)
    for worker in chaos.workers:
        worker.wait_ready().stop()
    assert not any("Traceback" in worker.log for worker in services.started)
    print(f"{comments} comments, {flags} flags, 0 lost, 0 doubled, after {dict(Counter(plan))}")
