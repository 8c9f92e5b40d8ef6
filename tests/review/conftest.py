import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("install Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, tmp_path, monkeypatch):
    """A browser's tab, in an empty current folder. It must raise no error and show no alert.

    `page.requested` are the URLs that it has asked for.
    """
    monkeypatch.chdir(tmp_path)
    context, surprises = browser.new_context(), []
    page = context.new_page()
    page.requested = []
    page.set_default_timeout(60_000)
    page.on("request", lambda request: page.requested.append(request.url))
    for event in ("pageerror", "dialog"):
        page.on(event, lambda happened: surprises.append(happened))
    yield page
    context.close()
    assert not surprises
