"""A moderator's whole round, with `work` and `serve` running on Kafka and Postgres."""

import shlex
import time
import tomllib
from pathlib import Path

from playwright.sync_api import expect

from tests.harness import invented
from tests.harness.waiting import wait_until


def test_answers_lead_to_a_threshold_that_the_running_worker_takes_up(
    topics, postgres, services, browser, deadpan
):
    config = Path("deadpan.toml")
    config.write_text('[subreddits.place0]\nmode = "shadow"\nthreshold = 0.0\n')
    topics.create()
    worker = services.start("work").wait_ready()
    _, url = services.serve("--no-token")

    def send(prefix):
        start = int(time.time())
        topics.send(invented.stream(45, marked=0, subreddits=1, start=start, prefix=prefix))
        topics.wait_drained()
        return [flag for flag in topics.read_flags() if f"_{prefix}" in flag["comment_id"]]

    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{url}/?order=score")
        expect(page.locator("#empty")).to_be_visible()
        assert len(send("early")) == 45
        page.get_by_role("button", name="Show 45 new").click()
        expect(page.locator("#flags article").first).to_be_focused()
        page.keyboard.type("1" * 22 + "2" * 23)
        expect(page.locator("#counts")).to_have_text("All done: 45 flags reviewed")

        page.get_by_role("link", name="Results").click()
        deadpan(*shlex.split(page.locator("#qualities pre").inner_text())[1:])
        policy = tomllib.loads(config.read_text())["subreddits"]["place0"]
        assert policy["mode"] == "shadow" and policy["threshold"] > 0
        page.get_by_role("button", name="Suggest").click()
        expect(page.locator("#qualities dd").first).to_have_text(str(policy["threshold"]))
        expect(page.locator(".advice")).to_contain_text("in force already")

    wait_until(lambda: "Reloaded the policy" in worker.log, "the worker has the new threshold")
    later = send("late")
    assert 0 < len(later) < 45
    assert {(flag["threshold"], flag["actionable"]) for flag in later} == {
        (policy["threshold"], False)
    }
