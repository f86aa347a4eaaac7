"""Alerts on the page, in headless Chromium at a phone's width."""

import pytest
from playwright.sync_api import expect

from deadpan.worker.store.alerts import close_alert
from deadpan.worker.store.erasure import forget_comments
from deadpan.worker.store.reviews import add_reviewer
from tests.harness import invented, stored
from tests.harness.feeding import Feeder
from tests.harness.hostility import fix_hostility, quarrel
from tests.harness.site import add_to_alert, check_access, look_for_changes
from tests.harness.waiting import wait_until

MARKUP = "<img src=x onerror=\"document.title='ran'\">"


def exchange(numbers, **fields):
    """Two people, each answering the other. The text is mild, so that no model raises an alert."""
    return [
        invented.comment(n, author=("ann", "bob")[n % 2], **fields)
        | ({} if n == numbers[0] else {"parent_id": f"t1_c{n - 1}"})
        for n in numbers
    ]


def outcomes():
    return stored.query("SELECT id, outcome, closed_by FROM alerts WHERE outcome IS NOT NULL")


def test_an_alert_goes_from_its_link_to_closed_by_keys_alone(visit, feed, database):
    feed([invented.comment(99, link_title=f"Staking tomatoes {MARKUP}"), *exchange(range(3))])
    add_to_alert("old", hostile=[1, 2], others=[0], raised_at=1_600_000_000)
    feed([invented.comment(n) for n in range(10, 22)])
    for number in range(10, 22):  # So that the linked one is not on the first page.
        add_to_alert(f"a{number}", hostile=[number])
    token = add_reviewer(database, "fern", ["gardening"], 0)
    page, _ = visit("#alert=old")
    expect(page.get_by_label("This server wants its token")).to_be_focused()
    page.keyboard.type(f"{token}\n")

    card = page.locator("[data-id=old]")
    expect(card).to_be_focused()
    expect(card.get_by_role("heading")).to_have_text(f"Staking tomatoes {MARKUP}")
    expect(card.locator("li .faint")).to_contain_text(
        ["u/ann · Nov 14, 2023", "u/bob to u/ann", "u/ann to u/bob"]
    )
    expect(card.locator("li:has(mark) .body")).to_contain_text(["row 1", "row 2"])
    expect(card).to_contain_text("2 hostile, of 3 comments by 2 people")
    assert page.locator("main img").count() == 0
    page.evaluate("[...document.querySelectorAll('[data-id^=a]')].slice(1).map(a => a.remove())")
    check_access(page)

    page.keyboard.type("12")
    expect(card.locator(".answers")).to_contain_text("it needed a moderator")
    expect(page.locator("#counts")).to_have_text("11 open alerts, 2 closed")
    assert sorted(outcomes()) == [("a21", "not_needed", "fern"), ("old", "needed", "fern")]
    page.keyboard.type("u")
    wait_until(lambda: outcomes() == [("old", "needed", "fern")], "the second is open again")
    page.get_by_role("link", name="Results").press("Enter")
    expect(page.locator("#alert-results")).to_contain_text("100% needed a moderator: 1 of 1")


def test_the_page_opens_on_alerts_and_the_team_sees_one_closed(visit, feed, database):
    feed([*exchange(range(2)), invented.comment(5, body="Lovely. /s")])
    add_to_alert("a", hostile=[0, 1])
    page, _ = visit()
    card = page.locator("[data-id=a]")
    expect(card.get_by_role("heading")).to_contain_text("t3_p1")
    expect(page.locator("nav [aria-current]")).to_have_text("Alerts (1)")
    close_alert(database, "a", (), "not_needed", "fern", 1_700_000_500)
    look_for_changes(page, "alerts")
    expect(card.locator(".answers")).to_contain_text("Closed by fern")
    page.get_by_label("Which alerts").select_option("closed")
    card.get_by_role("button", name="Reopen").click()
    wait_until(lambda: not outcomes(), "it is open again")

    forget_comments(database, ["t1_c0", "t1_c1"], 0)
    expect(card).to_have_count(0)
    page.goto(f"{page.url}#alert=a")
    expect(page.locator("#end .problem")).to_contain_text("no longer stored")


def test_a_new_alert_is_announced_and_a_growing_one_keeps_the_readers_place(visit, feed):
    feed([*exchange(range(30)), invented.comment(50), invented.comment(51, body="Lovely. /s")])
    page, _ = visit()
    expect(page.locator("#flags article")).to_have_count(1)
    add_to_alert("a", hostile=range(10, 25), others=range(5))
    look_for_changes(page, "alerts")
    page.get_by_role("link", name="1 new alert").click()

    card = page.locator("[data-id=a]")
    expect(card.locator("li:visible")).to_have_count(15)
    card.get_by_role("button", name="Show 5 other comments").click()
    reading = card.locator("[data-comment=t1_c18]")
    reading.evaluate("line => line.scrollIntoView()")
    top = reading.bounding_box()["y"]
    add_to_alert("a", hostile=[6, 7, 28])
    add_to_alert("b", hostile=[50], raised_at=1_700_000_050)
    look_for_changes(page, "alerts")
    expect(card.locator("li:visible")).to_have_count(23)
    expect(card.locator(".size")).to_contain_text("18 hostile, of 23 comments")
    assert reading.bounding_box()["y"] == pytest.approx(top, abs=1)
    page.get_by_role("button", name="Show 1 new").click()
    expect(page.locator("[data-id=b]")).to_be_focused()


def test_a_quarrel_in_a_live_feed_is_the_first_thing_shown(visit, database, scorer, monkeypatch):
    fix_hostility(monkeypatch)
    Feeder(database, scorer).feed(quarrel(5, link_title="Watering"), source="live")
    page, _ = visit()
    card = page.locator("#alert-cards article")
    expect(card).to_contain_text("Watering")
    expect(card.locator("li:has(mark)")).to_have_count(5)
    card.get_by_role("button", name="Didn't need me").click()
    expect(page.locator("#counts")).to_have_text("0 open alerts, 1 closed")
