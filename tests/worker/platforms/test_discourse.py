"""What is particular to Discourse."""

import json
import lzma
import re

import pytest
from msgspec.structs import replace

from deadpan import Detector
from deadpan.errors import UserError
from deadpan.worker.config.loading import load_settings
from deadpan.worker.config.policies import Policies
from deadpan.worker.platforms.discourse.feed import DiscourseFeed
from tests.harness import stored
from tests.harness.delivering import Delivering
from tests.harness.hostility import JAB, fix_hostility
from tests.harness.loopback_chat import LoopbackChat
from tests.harness.loopback_discourse import LoopbackDiscourse
from tests.harness.watching import Hurried, Watching

pytestmark = pytest.mark.slow
FORUM = "discourse:forum.example"


@pytest.fixture
def forum(discourse):
    yield discourse
    assert {method for method, _, _ in discourse.requests} <= {"GET"}


def follow(*categories):
    feed = DiscourseFeed("forum.example", categories or [""], load_settings(), Hurried())
    return lambda: list(feed.next_update().comments)


def test_a_quarrel_gives_one_alert_through_restarts_a_burst_a_rate_limit_an_edit_and_a_deletion(
    forum, sqlite_store, scorer, environment, monkeypatch
):
    fix_hostility(monkeypatch)
    monkeypatch.setattr("deadpan.scoring.alerts.SUM_NEEDED", {"usual": 1.2})
    monkeypatch.setattr("deadpan.scoring.alerts.HOSTILE", 0.15)
    monkeypatch.setattr("deadpan.worker.platforms.polling.ChangeCheck.page_size", 10)
    quarrel = [forum.write("Tomatoes need more water than that.")]

    def jab(count):
        for _ in range(count):
            turn = len(quarrel)
            author = ("ash_newt", "moss_badger")[turn % 2]
            quarrel.append(
                forum.write(f"{JAB} Turn {turn}. /s", parent=quarrel[-1], username=author)
            )

    def run(until):
        with Watching(sqlite_store, scorer, FORUM) as watching:
            watching.until(until, "the store has caught up")
        return watching

    with LoopbackChat() as chat:
        environment(notify_url=chat.url, digest_time="off")
        jab(2)
        run(lambda: stored.count_comments() == 3)
        assert not stored.query("SELECT id FROM alerts")
        jab(1)
        other = forum.write("Leeks.", category="soup")
        for number in range(499):
            forum.write(f"Leek number {number}.", parent=other)
        jab(1)
        forum.failures = [None, None, forum.slow_down()]
        assert 7 in run(lambda: stored.count_comments() == 505).lifecycle.waits
        delivering = Delivering(sqlite_store)
        delivering.settle()

        jab(1)
        forum.edit(quarrel[4], f"{JAB} And so on.")
        forum.delete(quarrel[5])
        run(lambda: "and so on" in stored.everything_stored())
        forum.delete(quarrel[4])
        jab(1)
        run(lambda: "and so on" not in stored.everything_stored())
        delivering.settle()
    assert len(stored.query("SELECT id FROM alerts")) == len(chat.notices) == 1
    assert "https://forum.example/t/1100/" in chat.notices[0]


def test_a_flag_is_never_reported(forum, sqlite_store, scorer, lemmy):
    forum.write("Lovely. /s")
    with Watching(sqlite_store, scorer, FORUM) as watching:
        [flag] = watching.until_scored(1)
    assert Delivering(sqlite_store).send(replace(flag, hostility=0.9)) == ["no_account"]


def test_names_titles_and_parents_and_what_is_passed_over(forum):
    forum.lists_by_range = True
    opening = forum.write("An old question?", age=9000)
    for _ in range(60):
        forum.write("A private message.", category=None)
    first = forum.write("A &amp; B.", parent=opening, age=8000)
    for fields in ({"post_type": 2}, {"post_type": 3}, {"post_type": 4}, {"user_id": -1}):
        forum.write("Not part of it.", parent=opening, age=7500, **fields)
    forum.write("A reply.", parent=first, age=7000)
    fetched, answer, reply = follow()()
    assert (fetched.body, fetched.parent_id) == ("An old question?", f"{FORUM}/1100")
    assert fetched.link_title == reply.link_title == "[Serious] Best opening?"
    assert (answer.body, answer.parent_id, reply.parent_id) == ("A &amp; B.", fetched.id, answer.id)
    assert (reply.subreddit_key, reply.author_key) == (
        f"{FORUM}/games",
        "discourse:ann@forum.example",
    )


def test_an_older_version_is_paged_past_ranges_that_show_us_nothing(forum):
    forum.lists_by_range = True
    forum.write("Before.")
    poll = follow()
    poll()
    for number in range(240):
        forum.write(f"{number}", category="games" if number < 60 or number > 200 else "staff")
    assert len(poll()) == 99


def test_a_category_covers_its_own_and_a_restricted_one_must_be_named(forum, environment, caplog):
    environment(discourse_keys=f"forum.example={forum.key}")
    for category in ("games", "games/chess", "soup", "staff"):
        forum.write(category, category=category)
    for names, wanted in [
        ([""], ["games", "games/chess", "soup"]),
        (["games"], ["games", "games/chess"]),
        (["games/chess", "staff", "gmaes"], ["games/chess", "staff"]),
    ]:
        assert [comment.body for comment in follow(*names)()] == wanted
    assert "Can't read forum.example/gmaes" in caplog.text


def test_what_its_author_withdraws_comes_back_and_what_flags_hide_stays(
    forum, sqlite_store, scorer
):
    hidden, withdrawn = forum.write("Rude words."), forum.write("I live on Alder Row.")
    with Watching(sqlite_store, scorer, FORUM) as watching:
        watching.until_scored(2)
        forum.posts[hidden]["hidden"] = forum.posts[withdrawn]["user_deleted"] = True
        forum.requests.clear()
        watching.until(lambda: sum("/1100/" in r[1] for r in forum.requests) > 2, "we ask")
        watching.until(lambda: stored.count_comments() == 1, "one is erased")
        assert stored.query("SELECT body FROM comments") == [("Rude words.",)]
        forum.posts[withdrawn]["user_deleted"] = False
        watching.until(lambda: stored.count_comments() == 2, "it is back")


def test_a_bad_post_costs_only_itself(forum):
    forum.write("Fine."), forum.write("Odd.", created_at="soon"), forum.write("x" * 600_000)
    feed = DiscourseFeed("forum.example", [""], load_settings(), Hurried())
    update = feed.next_update()
    assert [c.body for c in update.comments] == ["Fine."] and len(update.rejections) == 2
    assert not feed.next_update().rejections


def test_init_asks_for_a_key_which_goes_only_to_its_host(forum, deadpan, environment):
    forum.login_required = True
    assert "DEADPAN_DISCOURSE_KEYS" in deadpan("init", "-r", FORUM, status=1).err
    environment(discourse_keys=forum.key)
    with pytest.raises(UserError, match="HOST=KEY") as raised:
        load_settings()
    assert forum.key not in str(raised.value)

    with LoopbackDiscourse("other.example") as other:
        urls = f"forum.example={forum.url},other.example={other.url}"
        environment(discourse_keys=f"forum.example=my_bot:{forum.key}", discourse_urls=urls)
        assert "check its name" in deadpan("init", "-r", f"{FORUM}/gmaes", status=1).err
        deadpan("init", "-r", f"{FORUM}/games,discourse:other.example")
    assert {key for _, _, key in other.requests} == {None}
    assert load_settings().communities == f"{FORUM}/games,discourse:other.example"


def test_real_posts_are_scored_without_their_quotes(real_data, scorer):
    quote = re.compile(r"(\[quote=[^\]]*\])(?:(?!\[quote).)*?(\[/quote\])", re.DOTALL)
    with lzma.open(real_data / "threads/test.ndjson.xz", "rt") as file:
        rows = [json.loads(line) for line in file if "[quote=" in line]
    bodies = [row["body"] for row in rows if row["source"] == "discourse"]
    reworded = [quote.sub(r"\1\nOh great, what a genius. /s\n\2", body) for body in bodies]
    detector = Detector(scorer, Policies())
    before, after = (
        [(verdict.score, verdict.marker) for verdict in detector.score(texts)]
        for texts in (bodies, reworded)
    )
    assert len(bodies) > 100 and before == after
