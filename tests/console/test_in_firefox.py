"""An operator's main path in Debian's Firefox, which Playwright cannot drive."""

import shutil

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.support.wait import WebDriverWait

from support import night
from support.browser import PATIENCE
from support.console import signed_in
from support.dates import play
from support.real import ROOT

DRIVER = ROOT / ".venv/geckodriver/bin/geckodriver"


@pytest.fixture
def firefox():
    if not (program := shutil.which("firefox-esr")) or not DRIVER.exists():
        pytest.skip("Firefox or geckodriver is not installed. `.ci/run` installs them")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    options.set_preference("toolkit.telemetry.enabled", False)
    with webdriver.Firefox(options, webdriver.FirefoxService(str(DRIVER))) as driver:
        driver.set_window_size(1300, 900)
        yield driver


def test_a_failure_is_found_on_the_map_and_rerun(api, firefox):
    night.define(api.site)
    night.go_wrong(api.site)
    operator = signed_in(api, "operator")
    patient = WebDriverWait(firefox, PATIENCE / 1000, 0.05, [StaleElementReferenceException])

    def find(css, words=""):
        def look(_):
            return next(
                (e for e in firefox.find_elements("css selector", css) if words in e.text), None
            )

        return patient.until(look, f"{css} with {words!r}")

    firefox.get(f"{api.url}/sign-in")
    firefox.add_cookie({"name": operator.cookie_name, "value": operator.cookie})
    firefox.get(api.url)
    find("#trouble a", "Blocks 3").click()
    find("[data-zoom=in]")
    small = find("#box-load").rect["width"]
    find("[data-zoom=in]").click()
    assert find("#box-load").rect["width"] == pytest.approx(small * 1.25, rel=0.02)
    find("#box-extract .label").click()
    find("#actions button", "Rerun").click()
    find("dialog summary", "4 jobs will run")
    find("dialog button", "Rerun").click()
    find("main h1", "queued")
    assert play(api.site)[-3:] == ["load@04", "books@04", "mail@04"]
    find("main h1", "succeeded")
    firefox.get(f"{api.url}/day?view=timeline")
    assert find("#job-books rect.actual").rect["width"] > 0
