"""axe-core looks at every page of the example bank, and at forms in their dialog."""

import runpy

import pytest
from playwright.sync_api import expect

from rota.client import Client
from rota.operations.session import Session
from rota.store.database import Database

from support.browser import button
from support.real import ROOT
from support.virtual import instant

AXE = ROOT / ".venv/axe-core/node_modules/axe-core/axe.min.js"
NIGHT, NOW = "2027-01-05", instant("2027-01-06 01:30")
CHECK = """async () => {
    const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"];
    const {violations} = await axe.run({runOnly, resultTypes: ["violations"]});
    return violations.flatMap(({id, nodes}) => nodes.slice(0, 3).map(({html}) => `${id}: ${html}`));
}"""
pytestmark = [
    pytest.mark.xdist_group("browser"),
    pytest.mark.skipif(not AXE.exists(), reason="axe-core is not installed. `.ci/run` installs it"),
]


@pytest.fixture
def api(api, tmp_path):
    path = tmp_path / "bank.db"
    runpy.run_path(str(ROOT / "examples/bank/history.py"))["main"](path, days=2, end=NOW)
    api.app.state.site = api.session = Session(Database(path, lambda: NOW))
    api.site.client = Client(api.session)
    yield api
    api.session.close()


def test_no_page_breaks_a_rule_or_overflows_a_phone(api, page):
    page.add_init_script(path=AXE)
    page.goto(api.url)
    client, found = api.site.client, {}
    menu = page.locator(".side nav a").evaluate_all("all => all.map(each => each.pathname)")
    # These are the same rows many times over, and the check is slow.
    narrowed = {"/day": "/day?folder=payments/cards", "/runs": "/runs?q=price-"}
    paths = [narrowed.get(each, each) for each in menu]
    paths += ["/day?view=timeline&critical=1", f"/day/{NIGHT}/price-credit", "/jobs/daily-close"]
    paths += [f"/runs/{client.get(f'daily-close@{NIGHT}').id}", "/search?q=price", "/account"]
    paths += [f"/releases/{client.releases('payments')[0].id}", "/deadlines"]
    for number, path in enumerate(paths):
        page.emulate_media(color_scheme=("light", "dark")[number % 2])
        page.set_viewport_size({"width": 1280, "height": 720})
        assert page.goto(api.url + path).ok, path
        found[path] = page.evaluate(CHECK)
        page.set_viewport_size({"width": 360, "height": 740})
        if page.evaluate("document.documentElement.scrollWidth") > 360:
            found[path].append("it is wider than a phone")

    page.goto(f"{api.url}/day/{NIGHT}/price-credit")
    button(page, "Rerun").click()
    expect(page.get_by_role("dialog")).to_contain_text("What will follow")
    found["a form"] = page.evaluate(CHECK)
    faults = "\n".join(f"{path} {each}" for path in found for each in found[path])
    assert not faults, faults
