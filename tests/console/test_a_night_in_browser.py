"""The day, the map and steering in Chromium, on each database."""

import pytest
from playwright.sync_api import expect

from support import night
from support.browser import button
from support.dates import MON, day, play

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def api(each_api):
    night.define(each_api.site)
    night.go_wrong(each_api.site)
    return each_api


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def test_a_bad_night_is_repaired_from_tonight_and_the_day_follows(api, page):
    page.goto(api.url)
    first, dialog = page.locator("#trouble li").first, page.get_by_role("dialog")
    expect(first).to_contain_text("for the deadline of exposure")
    button(first, "Set OK").click()
    expect(dialog).to_contain_text("exposure, to end at")
    dialog.get_by_label("Reason").fill("loaded by hand")
    button(dialog, "Set OK").click()
    expect(first).to_contain_text("Blocks 3: load, books, mail")

    button(page, "Send fx-in").click()
    button(dialog, "Send a signal").click()
    expect(dialog).to_contain_text("It will release 1 waiting: fx")
    button(dialog, "Send a signal").click()
    expect(dialog).to_be_hidden()

    link(page, "The day").click()
    link(page, "Timeline").click()
    books = page.locator("#job-books")
    expect(books.locator("rect.blocked")).to_be_visible()
    expect(page.locator("#threats")).to_contain_text("books")
    api.site.client.rerun(f"extract@{MON}")
    play(api.site)
    expect(books.locator("rect.actual")).to_be_visible()
    expect(page.locator("#threats")).to_be_hidden()
    assert day(api.site, MON)["fx"] == "succeeded"
    link(page, "The date after").click()
    expect(books).to_contain_text("expected")


def test_a_date_is_delayed_from_the_map_once_its_consequence_has_been_seen(api, page):
    api.site.client.rerun(f"extract@{MON}")
    page.goto(f"{api.url}/map?team=finance")
    page.locator("#box-load").click()
    button(page, "Delay").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Until").fill("2027-01-05 04:00")
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("1 deadline will be missed")
    dialog.get_by_label("Until").fill("2027-01-05 01:00")
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("No deadline is forecast to be missed")
    button(dialog, "Delay").click()
    expect(dialog).to_be_hidden()
    expect(page.locator("p.banner")).to_contain_text("01:00")
    assert len(list(api.site.client.events(types="date.delay"))) == 1


def test_the_map_is_searched_zoomed_and_panned_and_stays_so_while_it_changes(api, page):
    page.set_viewport_size({"width": 800, "height": 600})
    page.goto(f"{api.url}/map")
    page.get_by_label("Find on the map").fill("mail")
    page.keyboard.press("Enter")
    canvas, mail = page.locator("#canvas"), page.locator("#box-mail.found")
    expect(mail).to_be_in_viewport()
    small = mail.bounding_box()["width"]
    button(page, "Zoom in").click()
    canvas.press("+")
    assert mail.bounding_box()["width"] == pytest.approx(small * 1.25**2, rel=0.02)

    canvas.evaluate("canvas => canvas.scrollTo(200, 0)")
    frame = canvas.bounding_box()
    page.mouse.move(frame["x"] + 100, frame["y"] + 4)
    page.mouse.down()
    page.mouse.move(frame["x"] + 160, frame["y"] + 4)
    page.mouse.up()
    assert canvas.evaluate("canvas => canvas.scrollLeft") == 140
    before = mail.bounding_box()
    api.site.client.set_ok(f"prices@{MON}", "by hand")
    expect(page.locator("#box-prices")).to_contain_text("succeeded")
    assert mail.bounding_box() == before
