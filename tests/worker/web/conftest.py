import os
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from deadpan import Detector
from deadpan.worker.config.policies import Policies
from deadpan.worker.web.app import create_app
from deploy.local.debian import installed
from tests.harness.feeding import Feeder
from tests.harness.site import behind_a_proxy

expect.set_options(timeout=20_000)


@pytest.fixture
def feed(database, scorer):
    """Stores comments, and flags those that score `threshold` or over."""

    def run(comments, threshold=None):
        return Feeder(database, scorer, Policies(threshold=threshold)).feed(comments)

    return run


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    program = os.environ.get("CHROMIUM") or installed("chromium", "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def visit(browser, database, scorer):
    """Opens the page at phone width, on either store, behind a proxy under a path prefix."""
    errors, elsewhere = [], []
    with ExitStack() as cleanup:

        def run(address="", token=None, policies=None):
            detector = Detector(scorer, policies or Policies(), explain_all=True)
            proxy = cleanup.enter_context(behind_a_proxy(create_app(database, detector, token)))
            context = browser.new_context(viewport={"width": 360, "height": 740})
            page = cleanup.enter_context(context).new_page()
            page.on("pageerror", lambda error: errors.append(error))
            page.on("request", lambda r: r.url.startswith(proxy.url) or elsewhere.append(r.url))
            page.goto(proxy.url + address)
            return page, proxy

        yield run
    assert not errors and not elsewhere
