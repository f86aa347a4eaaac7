from tests.harness import invented, stored
from tests.harness.waiting import wait_until


def test_one_worker_then_three_then_one_on_a_single_busy_subreddit(ledger, services):
    def feed_until(condition, what):
        wait_until(lambda: ledger.feed(200, subreddits=1) or condition(), what)

    def has_scored(worker):
        return worker.metric("deadpan_comments_total", outcome="scored") > 200

    first = services.start("work")
    feed_until(lambda: has_scored(first), "the first worker scores")
    others = [services.start("work") for _ in range(2)]
    feed_until(lambda: all(map(has_scored, others)), "all three score")
    ledger.feed(1000, subreddits=1)
    for worker in others:
        worker.stop()
    ledger.feed(300, subreddits=1)

    ledger.check()
    assert not any("deadlock" in worker.log for worker in services.started)


def test_live_comments_pass_a_large_backfill(ledger, services):
    ledger.feed(20_000, ledger.topics.backfill)
    worker = services.start("work").wait_ready()
    wait_until(lambda: stored.count_comments() > 200, "the backfill is under way")
    ledger.feed(50)
    live = "SELECT seq FROM comments WHERE source = 'live'"
    began = stored.count_comments()
    wait_until(lambda: len(stored.query(live)) == 50, "the live comments are stored")

    # Counted in comments and not in seconds: a few batches, out of two hundred.
    assert max(stored.query(live))[0] - began < 1500
    wait_until(lambda: worker.metric("deadpan_consumer_lag", source="backfill"), "the lag shows")


def test_publishing_waits_for_workers_that_are_behind(topics, postgres, services, environment):
    environment(max_backfill_lag=100)
    dump = invented.write("dump.ndjson", invented.stream(350))
    publisher = services.start("replay", "--publish", dump)
    wait_until(lambda: "Waiting for the workers" in publisher.log, "it says that it waits")
    assert len(topics.read(topics.backfill)) == 100

    services.start("work")
    assert publisher.wait() == 0
    topics.wait_drained()
    assert stored.count_comments() == 350
    assert not any(flag["actionable"] for flag in topics.read_flags())
