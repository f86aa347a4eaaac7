"""No answer is lost, and no key gives one by mistake, in headless Chromium."""

import pytest
from playwright.sync_api import expect

from deadpan.worker.store.erasure import forget_comments
from deadpan.worker.store.reviews import ANYONE, add_reviewer, record_answer, remove_reviewer
from tests.harness import invented, stored

pytestmark = pytest.mark.parametrize("either_store", ["sqlite"], indirect=True)
MAY_LEAVE = "dispatchEvent(new Event('beforeunload', { cancelable: true }))"


def marked(numbers):
    return [invented.comment(n, body=f"Lovely, number {n}. /s") for n in numbers]


def answers():
    return dict(stored.query("SELECT comment_id, answer FROM reviews"))


def test_answers_outlast_an_outage_another_order_and_a_new_token(visit, feed, database):
    feed(marked(range(4)))
    page, proxy = visit(f"#token={add_reviewer(database, 'ann', ['gardening'], 0)}")
    expect(page.locator("#flags article")).to_have_count(4)
    proxy.failing = "api/reviews"
    page.keyboard.type("j123")
    page.get_by_label("Order").select_option("score")
    expect(page.locator("#unsaved")).to_contain_text("3 answers not saved yet. The server isn't")
    expect(page.locator("#unsaved")).to_be_in_viewport()
    expect(page.get_by_role("button", pressed=True)).to_have_count(3)
    assert not page.evaluate(MAY_LEAVE)

    someone_elses = add_reviewer(database, "bob", ["gardening"], 0)
    remove_reviewer(database, "ann")
    proxy.failing = None
    expect(page.locator("#unlock .problem")).to_contain_text("it has printed a new link")
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    page.get_by_label("This server wants its token").fill(someone_elses)
    page.keyboard.press("Enter")
    expect(page.locator("#unsaved")).to_contain_text("the token that gave them")
    page.get_by_role("button", name="Sign out").click()
    link = f"{proxy.url}#token={add_reviewer(database, 'ann', ['gardening'], 0)}"
    page.get_by_label("This server wants its token").fill(link)
    page.keyboard.press("Enter")
    expect(page.locator("#counts")).to_have_text("1 to review, of 4 flags")
    assert answers() == {"t1_c3": "sarcastic", "t1_c2": "sincere", "t1_c1": "unsure"}
    assert set(stored.query("SELECT reviewer, reached_by FROM reviews")) == {("ann", "flags time")}
    assert page.evaluate(MAY_LEAVE) and page.locator("#unsaved").is_hidden()


def test_a_save_that_landed_unheard_ends_as_saved_and_the_last_answer_wins(visit, feed):
    feed(marked([1]))
    page, _ = visit()
    card = page.locator("#flags article")
    page.route("**/api/reviews", lambda route: (route.fetch(), route.abort()), times=1)
    for name in ("Sarcastic", "Can't tell", "Sincere"):
        card.get_by_role("button", name=name).click()
    expect(card.locator(".answers")).to_contain_text("You: sincere")
    assert answers() == {"t1_c1": "sincere"} and page.locator("#notices p:visible").count() == 0


def test_an_answer_on_an_erased_comment_is_given_up_and_says_so(visit, feed, database):
    feed(marked([1, 2]))
    page, proxy = visit()
    expect(page.locator("#flags article")).to_have_count(2)
    proxy.failing = "api/reviews"
    page.keyboard.type("j12")
    forget_comments(database, ["t1_c2"], 0)
    proxy.failing = None
    expect(page.locator("#refused")).to_contain_text("An answer can't be saved. No such comment")
    expect(page.locator("#unsaved")).to_be_empty()
    assert answers() == {"t1_c1": "sincere"}


def test_a_key_answers_no_card_that_is_off_screen(visit, feed):
    feed(marked(range(12)))
    page, _ = visit()
    expect(page.locator("#flags article")).to_have_count(12)
    page.keyboard.type("j")
    page.locator("[data-id=t1_c4]").evaluate("card => card.scrollIntoView()")
    page.keyboard.type("2")
    expect(page.locator("[data-id=t1_c4]")).to_be_focused()
    page.keyboard.type("1")
    expect(page.locator("#counts")).to_have_text("11 to review, of 12 flags")
    assert answers() == {"t1_c4": "sarcastic"}


def test_the_keys_stop_after_the_last_unreviewed_flag(visit, feed, database):
    feed(marked(range(3)))
    record_answer(database, ["t1_c2"], ANYONE, "unsure")
    page, _ = visit()
    expect(page.locator("#flags article")).to_have_count(3)
    page.keyboard.type("j11222")
    expect(page.get_by_text("Nothing below this waits")).to_be_in_viewport()
    expect(page.locator("#unsaved")).to_be_empty()
    assert answers() == {"t1_c2": "unsure", "t1_c1": "sarcastic", "t1_c0": "sarcastic"}


def test_a_key_while_the_next_page_loads_changes_no_answer(visit, feed):
    feed(marked(range(60)))
    page, _ = visit()
    cards, held = page.locator("#flags article"), []
    cards.nth(49).focus()
    page.route("**/api/queue?*", lambda route: held.append(route))
    page.keyboard.type("12")
    expect(cards.nth(49).locator(".answers")).to_contain_text("You: sarcastic")
    assert list(answers().values()) == ["sarcastic"]
