"""The manual's pictures, from invented comments: `python -m docs.pictures`."""

import csv
import json
import random
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import deadpan
from deadpan.worker.store.database import Database
from deadpan.worker.store.schema import ensure_schema
from deadpan.worker.web.app import create_app
from deploy.local.debian import installed
from tests.harness import invented
from tests.harness.feeding import Feeder
from tests.harness.site import behind_a_proxy

DOCS = Path(__file__).parent
COLUMNS = {
    "text": "Comment Text",
    "author": "Handle",
    "subreddit": "Forum",
    "created_utc": "Posted",
}


def write_study(path: Path) -> None:
    """A year in three forums, with more sarcasm in winter."""
    chance = random.Random(0)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(COLUMNS.values())
        for month, marked in enumerate([0.04, 0.035, 0.025, *[0.015] * 6, 0.02, 0.03, 0.04], 1):
            for row in invented.stream(900, seed=month, marked=marked):
                day = date(2025, month, 1) + timedelta(days=chance.randrange(28))
                forum = chance.choice(["transit", "transit", "gardening", "boardgames"])
                table.writerow([row["body"], row["author"], forum, day])


def picture_summary(browser, folder: Path) -> None:
    write_study(folder / "study.csv")
    named = [f"--column={ours}={theirs}" for ours, theirs in COLUMNS.items()]
    options = "--by", "month", "--report", "rates.html"
    command = [sys.executable, "-m", "deadpan", "summary", "study.csv", *named, *options]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    page = browser.new_page(viewport={"width": 1100, "height": 960})
    page.goto((folder / "rates.html").as_uri())
    page.screenshot(path=DOCS / "summary.png")


def picture_page(browser, folder: Path) -> None:
    """The queue of the sample's flags."""
    with Database(f"sqlite:///{folder}/store.db") as database:
        ensure_schema(database)
        detector = deadpan.load(explain_all=True)
        rows = [json.loads(line) for line in invented.SAMPLE.read_text().splitlines()]
        Feeder(database, detector.scorer).feed(rows)
        with behind_a_proxy(create_app(database, detector)) as proxy:
            page = browser.new_page(viewport={"width": 820, "height": 885})
            page.goto(f"{proxy.url}#review")
            page.locator("#flags article").first.wait_for()
            page.keyboard.type("j1")
            page.get_by_text("You: sarcastic").wait_for()
            page.screenshot(path=DOCS / "page.png")


def main() -> None:
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=installed("chromium", "chromium"))
        picture_summary(browser, Path(folder))
        picture_page(browser, Path(folder))


if __name__ == "__main__":
    main()
