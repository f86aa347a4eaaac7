"""The real PRAW, against the loopback server."""

import time
from datetime import timedelta

import msgspec
import pytest
from prometheus_client import REGISTRY

from deadpan.errors import UserError
from deadpan.worker.config.loading import load_settings
from deadpan.worker.platforms.reddit.client import RedditClient
from deadpan.worker.platforms.reddit.deletions import RedditCheck
from deadpan.worker.platforms.reddit.feed import RedditFeed
from deadpan.worker.service.lifecycle import Lifecycle
from tests.harness import invented, stored
from tests.harness.feeding import Feeder


class Impatient(Lifecycle):
    """Notes each wait, and doesn't sit through it."""

    def __init__(self):
        super().__init__(["reddit"])
        self.waits = []

    def wait(self, seconds, held_by=None):
        self.waits.append(seconds)


@pytest.fixture
def lifecycle(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)  # prawcore's own back-off.
    return Impatient()


@pytest.fixture
def follow(reddit, lifecycle):
    def start(*subreddits, resumed_from=None):
        feed = RedditFeed("", subreddits or ["all"], load_settings(), lifecycle)
        if resumed_from:
            feed.resume("reddit:all", str(resumed_from))
        return lambda: [comment.id[3:] for comment in feed.next_update().comments]

    return start


@pytest.fixture
def post(reddit):
    def fresh(count):
        comments = invented.stream(count, seed=len(reddit.comments), start=int(time.time()))
        reddit.post(comments)
        return [comment["id"] for comment in comments]

    return fresh


def test_a_burst_is_paged_back_to_what_we_have_seen_with_no_request_a_comment(follow, post, reddit):
    poll = follow()
    assert post(30) == poll()
    assert poll() == []
    reddit.requests.clear()
    assert post(350) == poll()
    assert len(reddit.requests) == 4


def test_a_gap_that_opened_while_we_were_stopped_is_counted(follow, post):
    before = REGISTRY.get_sample_value("deadpan_reddit_gaps_total")
    post(1200)
    follow(resumed_from=time.time() - 60)()
    assert REGISTRY.get_sample_value("deadpan_reddit_gaps_total") == before + 1


def test_a_burst_deeper_than_the_listing_is_counted_as_a_gap(follow, post):
    poll, before = follow(), REGISTRY.get_sample_value("deadpan_reddit_gaps_total")
    assert post(5) == poll()
    assert set(post(1200)[200:]) == set(poll())
    assert REGISTRY.get_sample_value("deadpan_reddit_gaps_total") == before + 1


def test_after_a_restart_it_goes_back_as_far_as_comments_count_as_live(follow, post, reddit):
    reddit.post(invented.stream(600, prefix="old"))
    missed = post(250)
    assert set(missed) <= set(follow()())
    assert len(reddit.requests) == 3


def test_rate_limits_server_errors_and_an_expired_token_lose_nothing(
    follow, post, reddit, lifecycle
):
    poll = follow()
    assert post(5) == poll()
    reddit.failures = [(429, {"retry-after": "42"}), *[(503, {})] * 4, *[(401, {})] * 3]
    assert post(150) == poll()
    assert 42 in lifecycle.waits

    tokens = reddit.tokens_given
    reddit.expire_token()
    assert post(5) == poll()
    assert reddit.tokens_given == tokens + 1


def test_wrong_credentials_stop_it(follow, environment):
    environment(reddit_client_secret="hunter2")
    with pytest.raises(UserError, match="refused our credentials"):
        follow()()


@pytest.mark.parametrize("status", [403, 404])
def test_a_closed_subreddit_is_named_once_and_the_others_go_on(follow, reddit, caplog, status):
    reddit.closed_subreddits["secret"] = status
    poll = follow("gardening", "secret")
    for number in range(3):
        reddit.post([invented.comment(number)])
        assert poll() == [f"c{number}"]
    assert caplog.text.count("r/secret is private") == 1
    with pytest.raises(UserError, match="none of these"):
        follow("secret")()


def store_changes(changes, database, scorer):
    Feeder(database, scorer).feed(msgspec.to_builtins(changes), "changes", "live")


def test_what_was_deleted_on_reddit_is_erased(reddit, database, scorer):
    comments = invented.stream(150, authors=10**6)
    Feeder(database, scorer).feed(comments)
    deleted, departed, hidden, *others = comments
    reddit.post([deleted | {"body": "[deleted]"}, departed | {"author": "[deleted]"}, *others])

    watch = RedditCheck(RedditClient(load_settings()), database, timedelta(hours=1))
    for _ in range(5):
        store_changes(watch.check_some(), database, scorer)
    left = {name[3:] for (name,) in stored.query("SELECT id FROM comments")}
    assert left == {comment["id"] for comment in (hidden, *others)}
    assert reddit.requests.count("api/info") == 2


@pytest.mark.parametrize(
    ("body", "account_deleted", "left"),
    [
        ("[ Removed by moderator ]", False, 4),
        ("[ Removed by Reddit in response to a copyright notice. ]", False, 4),
        ("A notice in words that nobody has seen yet", False, 4),
        ("[unavailable]", False, 5),
        ("The tomatoes in row 0 came in early this year.", True, 0),
    ],
)
def test_an_author_is_erased_only_if_the_account_is_gone(
    reddit, database, scorer, body, account_deleted, left
):
    first, *others = comments = [invented.comment(number) for number in range(5)]
    Feeder(database, scorer).feed(comments)
    reddit.post([first | {"author": "[deleted]", "body": body}, *others])
    if account_deleted:
        reddit.deleted_accounts.add(first["author"])
    check = RedditCheck(RedditClient(load_settings()), database, timedelta(hours=1))
    store_changes(check.check_some(), database, scorer)
    assert stored.count_comments() == left


def test_deletions_are_checked_while_the_stream_is_busy(reddit, database, scorer, lifecycle, post):
    Feeder(database, scorer).feed([invented.comment()])
    reddit.post([invented.comment(body="[deleted]")])
    feed = RedditFeed("", ["all"], load_settings(), lifecycle, database)
    for _ in range(2):
        post(90)
        polled = feed.next_update().comments
    assert not lifecycle.waits and (polled[0].id, polled[0].type) == ("t1_c0", "deletion")
    due = REGISTRY.get_sample_value("deadpan_deletion_check_due_timestamp_seconds")
    assert due > time.time() + 200


@pytest.mark.parametrize("headers", [{"Content-Type": "text/html"}, {}], ids=["page", "json"])
def test_a_passing_403_shuts_no_subreddit_out(follow, reddit, lifecycle, headers):
    poll = follow("gardening", "kites")
    assert poll() == []
    reddit.failures = [(403, headers)] * 3
    reddit.post([invented.comment(0), invented.comment(1, subreddit="kites")])
    assert poll() == ["c0", "c1"]
    assert REGISTRY.get_sample_value("deadpan_reddit_unreadable") == 0


def test_deletion_checks_leave_the_last_of_the_quota_for_polling(reddit, database, scorer):
    Feeder(database, scorer).feed([invented.comment()])
    client = RedditClient(load_settings())
    reddit.quota_left = 50
    client.newest(["all"])
    RedditCheck(client, database, timedelta(hours=1)).check_some()
    assert "api/info" not in reddit.requests
