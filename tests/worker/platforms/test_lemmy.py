"""What is particular to Lemmy and PieFed."""

import gzip
import json
import threading
import time
from contextlib import suppress
from functools import partial

import pytest
from prometheus_client import REGISTRY

from deadpan.errors import Outage, UserError
from deadpan.worker.batch import Outcome
from deadpan.worker.config.loading import load_settings
from deadpan.worker.platforms import http, polling
from deadpan.worker.platforms.lemmy import feed
from deadpan.worker.platforms.lemmy.client import LemmyClient
from deadpan.worker.platforms.lemmy.feed import LemmyFeed
from deadpan.worker.platforms.lemmy.views import CommentView
from deadpan.worker.platforms.registry import open_reporters
from tests.harness import stored
from tests.harness.delivering import Delivering
from tests.harness.loopback_lemmy import SOFTWARE, LoopbackLemmy, settings_for
from tests.harness.watching import Hurried, Watching

pytestmark = pytest.mark.slow

on_each = pytest.mark.parametrize("lemmy", SOFTWARE, indirect=True)
on_lemmy = pytest.mark.parametrize("lemmy", ["lemmy-0.19", "lemmy-1.0"], indirect=True)


def follow(*communities):
    followed = LemmyFeed("lemmy.example", communities, load_settings(), Hurried())
    return lambda: list(followed.next_update().comments)


@on_each
def test_names_titles_parents_and_bots(lemmy):
    old = lemmy.write("An old question?", age=9000, unlisted=True)
    bot = lemmy.write("I am a bot. /s", author="helper", bot=True)
    top = lemmy.write("A &amp; B.")
    for parent in (old, bot, top):
        lemmy.write("A reply.", parent=parent)
    lemmy.write("In another community.", community="soup")
    fetched, first, *replies = follow("games")()
    assert (fetched.id, fetched.body) == (lemmy.ap_id(old), "An old question?")
    assert (first.body, first.author_key) == ("A &amp; B.", "lemmy:ann@far.example")
    assert first.parent_text == first.link_title == "[Serious] Best opening?"
    assert first.parent_id == first.link_id == "https://lemmy.example/post/1"
    assert [reply.parent_id for reply in replies] == [lemmy.ap_id(n) for n in (old, bot, top)]
    assert [reply.parent_text for reply in replies[:2]] == ["An old question?", first.link_title]


@on_lemmy
def test_a_whole_instance_is_its_own_communities(lemmy):
    for community in ("games", "soup", "faraway"):
        lemmy.write("Hello.", community=community)
    assert [c.subreddit for c in follow("")()] == ["games@lemmy.example", "soup@lemmy.example"]


def test_a_comment_that_federates_late_is_found_by_the_next_sweep(lemmy, monkeypatch):
    for number in range(120):
        lemmy.write("Early.", age=300 + number)
    unswept = follow("games")
    monkeypatch.setattr(feed, "SECONDS_BETWEEN_SWEEPS", 0)
    swept = follow("games")
    assert len(unswept()) == len(swept()) == 120
    late = lemmy.write("Late.", age=1800)
    lemmy.requests.clear()
    assert unswept() == [] and len(lemmy.requests) == 1
    assert [comment.id for comment in swept()] == [lemmy.ap_id(late)]


def test_a_burst_past_the_last_page_is_counted_as_a_gap(lemmy, monkeypatch):
    monkeypatch.setattr(polling, "MOST_PAGES", 1)
    poll, labels = follow("games"), {"host": "lemmy.example"}
    before = REGISTRY.get_sample_value("deadpan_lemmy_gaps_total", labels)
    for _ in range(60):
        lemmy.write("Quick.")
    assert len(poll()) == 50
    assert REGISTRY.get_sample_value("deadpan_lemmy_gaps_total", labels) == before + 1


@on_each
@pytest.mark.parametrize("how", ["removed", "purged"])
def test_a_comment_that_is_removed_or_purged_is_erased(lemmy, sqlite_store, scorer, how):
    number = lemmy.write("Rude words.")
    with Watching(sqlite_store, scorer, "games@lemmy.example") as watching:
        watching.until_scored(1)
        lemmy.comments[number][how] = True
        watching.until(lambda: not stored.count_comments(), "it is erased")


@on_each
@pytest.mark.parametrize("trouble", ["loses_comments", "private"])
def test_not_found_from_an_instance_in_trouble_erases_nothing(lemmy, sqlite_store, scorer, trouble):
    old, _ = lemmy.write("Still there."), lemmy.write("So is this.")
    with Watching(sqlite_store, scorer, "games@lemmy.example") as watching:
        watching.until_scored(2)
        lemmy.comments[old]["unlisted"] = True
        setattr(lemmy, trouble, True)
        lemmy.requests.clear()
        watching.until(lambda: sum(r.endswith("/comment") for r in lemmy.requests) > 20, "we ask")
    assert stored.count_comments() == 2


def test_a_comment_that_a_moderator_restores_comes_back_unless_it_was_forgotten(
    lemmy, sqlite_store, scorer, deadpan
):
    numbers = lemmy.write("Harmless after all."), lemmy.write("I live on Alder Row.")
    with Watching(sqlite_store, scorer, "games@lemmy.example") as watching:
        watching.until_scored(2)
        deadpan("forget", "--comment", lemmy.ap_id(numbers[1]))
        for number in numbers:
            lemmy.comments[number]["removed"] = True
        watching.until(lambda: watching.pipeline.outcomes[Outcome.DELETED] >= 2, "both are gone")
        assert stored.count_comments() == 0
        for number in numbers:
            lemmy.comments[number]["removed"] = False
        watching.until(lambda: watching.pipeline.outcomes[Outcome.FORGOTTEN], "one is refused")
        watching.until_scored(3)
    assert stored.query("SELECT body FROM comments") == [("Harmless after all.",)]


@pytest.mark.parametrize("how", ["deleted", "forgotten", "forgotten before"])
def test_a_fetched_parent_leaves_its_reply_too(lemmy, sqlite_store, scorer, deadpan, how):
    parent = lemmy.write("I live on Alder Row.", age=9000, unlisted=True, author="Quill")
    lemmy.write("Noted.", parent=parent)
    if how == "forgotten before":
        deadpan("forget", "--author", "quill@far.example")
    with Watching(sqlite_store, scorer, "games@lemmy.example") as watching:
        watching.until_scored(1 if how == "forgotten before" else 2)
        if how == "forgotten":
            deadpan("forget", "--author", "quill@far.example")
        lemmy.comments[parent]["deleted"] = how == "deleted"
        watching.until(lambda: stored.count_comments() == 1, "only the reply is left")
    assert "alder row" not in stored.everything_stored()


def test_one_comment_through_two_instances_counts_once_and_an_outage_stops_only_one(
    lemmy, sqlite_store, scorer, environment
):
    with LoopbackLemmy("piefed", "piefed.example") as piefed:
        environment(**settings_for(lemmy, piefed))
        lemmy.down = True
        piefed.write("Lovely. /s", ap_id=lemmy.ap_id(lemmy.write("Lovely. /s")))
        with Watching(sqlite_store, scorer, "games@lemmy.example", "games@piefed.example") as both:
            both.until_scored(1)
            lemmy.down = False
            both.until(lambda: both.pipeline.outcomes[Outcome.DUPLICATE], "the copy is seen")
    assert len(both.verdicts) == stored.count_comments() == 1


def test_an_unknown_community_is_named_and_the_others_go_on(lemmy, caplog):
    lemmy.write("Hello.")
    poll = follow("games", "gmaes")
    assert len(poll() + poll()) == 1 and caplog.text.count("Can't read gmaes@lemmy.example") == 1
    with pytest.raises(UserError, match="none of these"):
        follow("gmaes")()


def test_a_bad_comment_costs_only_itself(lemmy):
    lemmy.write("Fine."), lemmy.write("Odd.", ap_id="t1_k3x9a1"), lemmy.write("x" * 600_000)
    feed = LemmyFeed("lemmy.example", ["games"], load_settings(), Hurried())
    update = feed.next_update()
    assert [comment.body for comment in update.comments] == ["Fine."]
    assert [r.cause[:10] for r in update.rejections] == ["its ap_id ", "body longe"]
    assert not feed.next_update().rejections


def test_replies_are_limited_in_size_and_time_and_no_redirect_is_followed(lemmy, monkeypatch):
    client, done = LemmyClient("lemmy.example", load_settings(), Hurried()), threading.Event()
    assert client.newest(None, None).views == []
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 10_000)
    monkeypatch.setattr(http, "MAX_SECONDS", 1)

    def drip(handler):
        with suppress(OSError):
            while not done.wait(0.1):
                handler.wfile.write(b"H")

    with LoopbackLemmy("lemmy-0.19", "other.example") as other:
        for failure, cause in [
            ((200, {}, b" " * 20_000), "over the limit"),
            ((200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * 10**6)), "over the limit"),
            (drip, "no whole reply"),
            ((200, {}, {"comments": 7}), "not a list"),
            ((302, {"Location": f"{other.url}/api/v3/comment/list"}, b""), "status 302"),
        ]:
            lemmy.failures = [failure]
            with pytest.raises(Outage, match=cause):
                client.newest(None, None)
    done.set()
    assert other.requests == []


@on_each
def test_reporting_logs_in_again_and_repeats_only_once_what_may_have_arrived(
    lemmy, sqlite_store, scorer, environment
):
    environment(send_every_flag=True)
    numbers = [lemmy.write(f"Lovely, {n}. /s") for n in range(3)]
    with Watching(sqlite_store, scorer, "games@lemmy.example") as watching:
        flags = watching.until_scored(3)

    delivering = Delivering(sqlite_store)
    lemmy.report_failures = [lemmy.slow_down(), (502, {}, b"Bad Gateway")]
    assert delivering.settle(flags[0]) == ["reported"]
    lemmy.token = "another.invented.token"
    assert delivering.send(flags[1]) == ["reported"]
    lemmy.report_failures = [lambda handler: handler.connection.close()] * 2
    assert delivering.settle(flags[2]) == ["unanswered"]
    assert [report["comment_id"] for report in lemmy.reports] == numbers[:2]

    environment(lemmy_password="hunter2")
    with pytest.raises(UserError, match="Can't log in"):
        Delivering(sqlite_store)


@on_each
def test_a_failing_database_is_waited_out_and_not_taken_for_a_refusal(lemmy):
    number = lemmy.write("Lovely. /s")
    client = LemmyClient("lemmy.example", load_settings(), Hurried(), signed_in=True)
    client.log_in()
    lemmy.database_is_down = True
    with pytest.raises(Outage, match="fails every request"):
        client.report(number, "Sarcasm")
    lemmy.database_is_down = False
    client.report(number, "Sarcasm")
    assert len(lemmy.reports) == 1


def test_a_wrong_password_shows_at_the_start(lemmy, environment):
    environment(lemmy_password="hunter2")
    with pytest.raises(UserError, match="Can't log in"):
        open_reporters(load_settings(), Hurried(), sending=True)["lemmy"].sign_in()


@on_lemmy
def test_a_community_that_strangers_cannot_see_needs_the_account(lemmy, monkeypatch):
    lemmy.write("Hello.")
    lemmy.hidden = True
    assert len(follow("games")()) == 1
    monkeypatch.delenv("DEADPAN_LEMMY_PASSWORD")
    with pytest.raises(UserError, match="it is nsfw, and shows us no comment"):
        follow("games")()


@on_lemmy
def test_another_instance_through_our_own_is_its_communities(lemmy, environment):
    environment(lemmy_urls=f"far.example={lemmy.url}")
    lemmy.write("Ours."), lemmy.write("Theirs.", community="faraway")
    update = LemmyFeed("far.example", [""], load_settings(), Hurried()).next_update()
    [comment] = update.comments
    assert (comment.body, comment.link) == ("Theirs.", "https://lemmy.example/comment/101")


def test_an_outage_while_asking_for_the_public_address_loses_no_comment(lemmy, monkeypatch):
    usual, outages = LemmyClient._ask_for_address, [Outage("It is busy.")]

    def ask(client):
        if outages:
            raise outages.pop()
        return usual(client)

    monkeypatch.setattr(LemmyClient, "_ask_for_address", ask)
    lemmy.write("First."), lemmy.write("Second.")
    assert [comment.body for comment in follow("games")()] == ["First.", "Second."] and not outages


@on_each
def test_a_hidden_community_with_no_comments_yet_stops_nothing(lemmy, monkeypatch):
    monkeypatch.delenv("DEADPAN_LEMMY_PASSWORD")
    is_new = lemmy.software == "lemmy-1.0"
    lemmy.traits["soup"] = {"visibility": "unlisted"} if is_new else {"hidden": True}
    poll = follow("soup")
    assert poll() == []
    lemmy.write("The first.", community="soup")
    assert len(poll()) == 1


@pytest.mark.parametrize("lemmy", ["lemmy-1.0"], indirect=True)
def test_a_private_community_that_our_account_sees_is_read_only_if_it_is_named(lemmy):
    lemmy.traits["soup"] = {"visibility": "private"}
    lemmy.write("Open."), lemmy.write("Secret.", community="soup")
    assert [len(follow(*names)()) for names in ([""], ["", "soup"], ["soup"])] == [1, 2, 1]


def test_a_comment_stored_with_a_link_to_the_inner_address_is_still_erased(
    lemmy, sqlite_store, scorer
):
    number = lemmy.write("I live on Alder Row.")
    with Watching(sqlite_store, scorer, "games@lemmy.example") as watching:
        watching.until_scored(1)
        stored.change(f"UPDATE comments SET permalink = '{lemmy.url}/comment/{number}'")
        lemmy.comments[number] |= {"deleted": True, "unlisted": True}
        watching.until(lambda: not stored.count_comments(), "it is erased")


def test_a_tag_counts_as_flair():
    with LoopbackLemmy("lemmy-1.0") as server:
        view = server._view(server.write("Hello.")) | {"tags": [{"name": "serious"}]}
    view["creator"]["deleted"] = False
    assert "serious" in CommentView.read(view).flair


def test_adding_a_community_keeps_the_cursor_of_the_others(
    lemmy, sqlite_store, scorer, monkeypatch
):
    lemmy.write("Before the stop.")
    with Watching(sqlite_store, scorer, "games@lemmy.example") as watching:
        watching.until_scored(1)
        watching.until(lambda: stored.query("SELECT * FROM positions"), "it has a cursor")
    missed = lemmy.write("While we were away.")
    a_day_later = partial(LemmyFeed, clock=lambda: time.time() + 86400)
    monkeypatch.setattr("deadpan.worker.platforms.lemmy.feed.LemmyFeed", a_day_later)
    with Watching(sqlite_store, scorer, "games@lemmy.example", "soup@lemmy.example") as watching:
        assert watching.until_scored(1)[0].comment_id == lemmy.ap_id(missed)


def test_a_recorded_reply_of_2023_is_read(real_data):
    with gzip.open(real_data / "lemmy/comment-list-2023.json.gz") as file:
        views = [CommentView.read(view) for view in json.load(file)["comments"]]
    messages = [view.as_message("lemmy", "https://lemmy.example/", None, None) for view in views]
    assert len({message.id for message in messages}) == 198
    numbers = {view.number for view in views}
    assert sum(view.parent_number in numbers for view in views) > 50
    assert all("@" in m.author and "@" in m.subreddit for m in messages if not m.deleted)
