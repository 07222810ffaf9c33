import pytest
from playwright.sync_api import Locator

from support.browser import PATIENCE, chromium
from support.console import signed_in


@pytest.fixture
def admin(api):
    return signed_in(api, "admin")


@pytest.fixture
def operator(api):
    return signed_in(api, "operator")


@pytest.fixture(scope="module")
def browser():
    with chromium() as made:
        yield made


@pytest.fixture
def errors():
    """A test takes out those that it brings about on purpose."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def clicks_wait_for_scripts(monkeypatch):
    """A button that is pressed before its page's scripts have run opens a page, not a dialog."""
    at_once = Locator.click

    def click(locator, **options):
        locator.wait_for(state="attached")
        locator.page.wait_for_load_state("domcontentloaded")
        at_once(locator, **options)

    monkeypatch.setattr(Locator, "click", click)


@pytest.fixture
def tab(browser, errors, clicks_wait_for_scripts):
    with browser.new_context(timezone_id="UTC") as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("console", lambda said: said.type == "error" and errors.append(said.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        yield page


@pytest.fixture
def page(api, tab):
    """Signed in as an admin. It closes before the site does."""
    admin = signed_in(api, "admin")
    tab.context.add_cookies([{"name": admin.cookie_name, "value": admin.cookie, "url": api.url}])
    yield tab
    tab.close()
