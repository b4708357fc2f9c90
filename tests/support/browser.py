"""Chromium on the real pages. A console error or a breach of the content security policy fails the test."""

import os
import re
import shutil
from contextlib import ExitStack

import pytest
from django.conf import settings
from django.test import Client

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "chrome")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Chromium logs every 4xx as an error, but these are how the hub refuses, and the page shows the reason.
REFUSAL = re.compile(r"Failed to load resource: .* status of (400|401|403|409|422)")
WAIT_MS = 30_000


def launch(playwright):
    """The first browser that starts, or None."""
    from playwright.sync_api import Error

    on_path = [{"executable_path": path} for path in map(shutil.which, PROGRAMS) if path]
    for options in [*on_path, {}, {"channel": "chrome"}, {"channel": "msedge"}]:
        try:
            return playwright.chromium.launch(args=FLAGS, **options)
        except Error:
            continue
    return None


def session_cookie(user, url):
    client = Client()
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    name = settings.SESSION_COOKIE_NAME
    return {"name": name, "value": client.cookies[name].value, "url": url}


@pytest.fixture(scope="module")
def browser():
    """One for each module: while Playwright's event loop runs, other tests could not start their own."""
    from playwright.sync_api import expect, sync_playwright

    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Django takes that loop for async code, but the test and its queries run in step with it.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        if (chromium := launch(playwright)) is None:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up("No Chromium, Chrome or Edge was found. Run `playwright install chromium`.")
        expect.set_options(timeout=WAIT_MS)
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser):
    """Opens a signed-out page in a browser profile of its own. `page.errors` collects what went wrong."""
    errors = []

    def note(message):
        if message.type == "error" and not REFUSAL.match(message.text):
            errors.append(f"{message.text} ({message.location['url']})")

    def open_page(**options):
        context = stack.enter_context(browser.new_context(**{"locale": "en-US", **options}))
        context.set_default_timeout(WAIT_MS)
        context.on("console", note)
        context.on("weberror", lambda failure: errors.append(str(failure.error)))
        page = context.new_page()
        page.errors = errors
        return page

    with ExitStack() as stack:
        yield open_page
    assert errors == []


@pytest.fixture
def page_for(live_server, transactional_db, new_page):
    """Opens a page on the in-process server, signed in as an actor's user. `goto` takes a path."""

    def open_page(by, **options):
        page = new_page(base_url=live_server.url, **options)
        page.context.add_cookies([session_cookie(by.user, live_server.url)])
        return page

    return open_page


@pytest.fixture
def page(page_for, me):
    return page_for(me)
