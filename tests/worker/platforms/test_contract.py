"""What every platform must do. To add one, give it a class here like those at the top."""

import time
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from deadpan.messages.names import shown_name
from tests.harness import invented, stored
from tests.harness.delivering import Delivering
from tests.harness.loopback_discourse import LoopbackDiscourse
from tests.harness.loopback_lemmy import SOFTWARE, LoopbackLemmy, settings_for
from tests.harness.loopback_reddit import LoopbackReddit
from tests.harness.watching import Watching

pytestmark = pytest.mark.slow

SARCASM = "Yeah, because taking our money and going silent always works out so well!"


class OnReddit:
    community, platform = "games", "reddit"

    def __init__(self):
        self.server = LoopbackReddit()
        self.server.posts["p1"] = {"name": "t3_p1", "title": "[Serious] Best opening?"}
        account = {"reddit_username": "bot", "reddit_password": "an-invented-password"}
        self.settings = self.server.settings | account | {"reddit_deletion_check_interval": "0.2s"}

    def write(self, body, parent=None, age=0):
        number = len(self.server.comments)
        fields = {"subreddit": "games", "created_utc": int(time.time() - age), "body": body}
        fields |= {"parent_id": f"t1_c{parent}"} if parent is not None else {}
        self.server.post([invented.comment(number, **fields)])
        return number

    def id_and_link(self, number):
        return f"t1_c{number}", f"https://www.reddit.com/comments/p1/_/c{number}/"

    def delete(self, number):
        self.server.comments[number]["body"] = "[deleted]"

    def edit(self, number, body):
        self.server.comments[number] |= {"body": body, "edited": time.time()}

    def make_official(self, number):
        self.server.comments[number]["distinguished"] = "moderator"

    def slow_down_and_fail(self):
        self.server.failures += [(429, {"retry-after": "1"}), (403, {"Content-Type": "text/html"})]

    def reports(self):
        return [(int(report["id"][4:]), report["reason"]) for report in self.server.reports]


class OnLemmy:
    community = "games@lemmy.example"

    def __init__(self, software):
        self.server, self.platform = LoopbackLemmy(software), software.partition("-")[0]
        self.settings, self.write = settings_for(self.server), self.server.write

    def id_and_link(self, number):
        return self.server.ap_id(number), f"https://lemmy.example/comment/{number}"

    def delete(self, number):
        self.server.comments[number] |= {"deleted": True, "unlisted": True}

    def edit(self, number, body):
        now = datetime.now(UTC).isoformat()
        self.server.comments[number] |= {"body": body, "edited": now, "unlisted": True}

    def make_official(self, number):
        self.server.comments[number]["distinguished"] = True

    def slow_down_and_fail(self):
        self.server.failures += [self.server.slow_down(), (503, {}, b"Busy")]

    def reports(self):
        return [(report["comment_id"], report["reason"]) for report in self.server.reports]


class OnDiscourse:
    community, platform = "discourse:forum.example/games", "discourse"

    def __init__(self):
        server = self.server = LoopbackDiscourse()
        self.settings, self.write, self.id_and_link = (
            server.settings,
            server.write,
            server.id_and_link,
        )
        self.delete, self.edit = server.delete, server.edit

    def slow_down_and_fail(self):
        self.server.failures += [self.server.slow_down(), (503, {}, b"Busy")]


with_reports = pytest.mark.parametrize("site", ["reddit", *SOFTWARE], indirect=True)


@pytest.fixture(params=["reddit", *SOFTWARE, "discourse"])
def site(request, environment):
    kind = {"reddit": OnReddit, "discourse": OnDiscourse}.get(request.param)
    chosen = kind() if kind else OnLemmy(request.param)
    with chosen.server:
        environment(**chosen.settings, send_every_flag=True)
        yield chosen


@pytest.fixture
def watch(site, sqlite_store, scorer):
    return lambda: Watching(sqlite_store, scorer, site.community)


def test_a_burst_comes_once_and_in_order_through_a_rate_limit_and_an_outage(site, watch):
    first = site.write("The first.")
    with watch() as watching:
        watching.until_scored(1)
        site.slow_down_and_fail()
        numbers = [first, *(site.write(f"Reply {n}.", parent=first) for n in range(130))]
        verdicts = watching.until_scored(131)
    assert [(v.comment_id, v.permalink) for v in verdicts] == list(map(site.id_and_link, numbers))
    assert {(v.platform, v.source, shown_name(v.subreddit_key)) for v in verdicts} == {
        (site.platform, "live", site.community)
    }
    assert all(v.parent_id == verdicts[0].comment_id and v.context.parent for v in verdicts[1:])


def miss_220_comments(site, watch):
    site.write("Before the stop.", age=4 * 3600)
    with watch() as watching:
        watching.until_scored(1)
    if site.platform != "discourse":  # Its cursor is an id, and not a time.
        stored.change(f"UPDATE cursors SET cursor = '{time.time() - 4 * 3600}'")
    for number in range(220):
        site.write(f"During the stop, {number}.", age=3 * 3600 - number)


def test_after_a_long_stop_it_goes_back_to_its_cursor(site, watch):
    miss_220_comments(site, watch)
    with watch() as watching:
        assert {verdict.source for verdict in watching.until_scored(220)} == {"backfill"}
    assert stored.count_comments() == 221


@pytest.mark.parametrize("site", ["reddit"], indirect=True)
def test_adding_a_subreddit_keeps_the_cursor_of_the_others(site, watch, sqlite_store, scorer):
    miss_220_comments(site, watch)
    with Watching(sqlite_store, scorer, site.community, "soup") as watching:
        assert len(watching.until_scored(220)) == 220


def test_what_is_deleted_there_is_erased_here(site, watch):
    secret, _ = site.write("I live on Alder Row."), site.write("This one stays.")
    with watch() as watching:
        watching.until_scored(2)
        site.delete(secret)
        watching.until(lambda: stored.count_comments() == 1, "one is erased")
    assert "alder row" not in stored.everything_stored()


def test_what_is_edited_there_is_replaced_here_and_reported_once(site, watch, sqlite_store):
    number = site.write("Call me on 555-0142. /s")
    with watch() as watching:
        [flag] = watching.until_scored(1)
        site.edit(number, "Lovely. /s")
        watching.until(lambda: "555-0142" not in stored.everything_stored(), "it is replaced")
    if hasattr(site, "reports"):
        delivering = Delivering(sqlite_store)
        assert delivering.send(flag) + delivering.send(flag) == ["reported", "reported_before"]
    assert stored.count_comments() == 1


@with_reports
def test_a_flag_is_reported_once_with_its_words(site, watch, sqlite_store):
    number, gone, _ = site.write(SARCASM), site.write("Lovely. /s"), site.write("Great. /s")
    with watch() as watching:
        flag, deleted, other = watching.until_scored(3)
    site.delete(gone)
    assert Delivering(sqlite_store, threads="[Meta]").send(other) == ["other_thread"]
    delivering = Delivering(sqlite_store, threads="[serious]")
    site.slow_down_and_fail()
    outcomes = delivering.settle(flag, flag, deleted)
    assert sorted(outcomes) == ["reported", "reported_before", "withdrawn"]
    [(reported, reason)] = site.reports()
    span = flag.evidence.spans[0]
    assert reported == number and SARCASM[span.start : span.end] in reason and len(reason) <= 100


@with_reports
def test_a_comment_whose_text_is_not_the_one_scored_is_not_reported(site, watch, sqlite_store):
    number = site.write(SARCASM)
    with watch() as watching:
        [flag] = watching.until_scored(1)
    site.edit(number, "Other words.")
    delivering = Delivering(sqlite_store)
    assert delivering.send(flag) == ["changed"] and not site.reports()
    site.edit(number, SARCASM)
    assert delivering.send(flag) == ["reported"]


@with_reports
def test_by_default_only_a_hostile_flag_is_reported_and_never_an_official_one(
    site, watch, sqlite_store, environment
):
    environment(send_every_flag=False)
    numbers = [site.write(f"Lovely, {n}. /s") for n in range(3)]
    with watch() as watching:
        found = watching.until_scored(3)
    site.make_official(numbers[2])
    flags = [replace(f, hostility=h) for f, h in zip(found, (0.49, 0.5, 0.9), strict=True)]
    assert Delivering(sqlite_store).send(*flags) == ["not_hostile", "reported", "approved"]
    assert [number for number, _ in site.reports()] == [numbers[1]]


@pytest.mark.parametrize("site", ["reddit"], indirect=True)
@pytest.mark.parametrize(
    "change", [{"approved": True}, {"ignore_reports": True}, {"author": "Bot"}]
)
def test_what_is_approved_ignored_or_our_own_is_not_reported(site, watch, sqlite_store, change):
    number = site.write("Lovely. /s")
    with watch() as watching:
        [flag] = watching.until_scored(1)
    site.server.comments[number] |= change
    assert Delivering(sqlite_store).send(flag) == ["approved"] and not site.reports()


@with_reports
def test_an_official_comment_is_not_flagged_and_one_made_official_loses_its_flag(site, watch):
    site.make_official(site.write("Read the rules, as if you could. /s"))
    later = site.write("Lovely. /s")
    with watch() as watching:
        assert [verdict.flagged for verdict in watching.until_scored(2)] == [False, True]
        site.make_official(later)
        flags = "SELECT id FROM comments WHERE flagged"
        watching.until(lambda: not stored.query(flags), "the flag is withdrawn")
