import pytest
from playwright.sync_api import expect

from support.artifacts import store
from support.browser import button
from support.releases import current, two_releases

HTML = b"<title>rendered</title><script>fetch('/ran')</script>"
pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def api(each_api):
    return each_api


def test_a_release_is_read_and_rolled_back(api, page):
    first, _ = two_releases(api.site)
    page.goto(f"{api.url}/releases")
    page.get_by_role("link", name="second").click()
    expect(page.locator("#schedule-post .keys")).to_contain_text("0 23 * * *")
    button(page, "Roll back").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("job post: retries")
    button(dialog, "Roll back").click()
    expect(button(page, "Roll back to this")).to_be_visible()
    assert current(api.site) == first


def test_an_html_artifact_is_saved_and_not_rendered(api, page):
    store(api.site, run := api.site.start("report"), {"out/Grüße.html": HTML})
    page.goto(f"{api.url}/runs/{run}")
    link = page.get_by_role("link", name="out/Grüße.html")
    # Without this attribute, as from a pasted address, only the answer's headers protect it.
    link.evaluate("link => link.removeAttribute('download')")
    with page.expect_download() as saving:
        link.click()
    assert (saving.value.suggested_filename, saving.value.path().read_bytes()) == (
        "Grüße.html",
        HTML,
    )
    assert (page.url, page.title()) == (f"{api.url}/runs/{run}", f"report #{run} · Rota")


def test_on_a_phone_long_names_stay_within_their_cards(api, page):
    name = "a_long_name_" * 6
    api.site.define(f"jobs: {{long: {{steps: [{{name: {name}, run: x}}]}}}}", "long.yaml")
    chain = api.site.start("long")
    store(api.site, api.site.running()[name], {name: b""})
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{api.url}/runs/{chain}")
    links = page.locator(".step a, .card > h2 a, #artifacts a")
    edges = links.evaluate_all("links => links.map(each => each.getBoundingClientRect().right)")
    assert len(edges) == 5 and max(edges) < 348
