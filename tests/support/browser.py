"""Helps tests to press the console's buttons in Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync"""
PATIENCE = 30_000
# The first draws pages as the others do, but builds no window around each, which halves the time.
PROGRAMS = "chromium-headless-shell", "chromium", "chromium-browser"


@contextmanager
def chromium():
    if not (program := next(filter(None, map(shutil.which, PROGRAMS)), None)):
        pytest.skip("chromium is not installed. To get it: apt-get install chromium-headless-shell")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS.split())


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def confirm(page, name, reason=None, within=None):
    button(within or page, name).click()
    dialog = page.get_by_role("dialog")
    if reason:
        dialog.get_by_label("Reason").fill(reason)
    button(dialog, name).click()
    expect(dialog).to_be_hidden()
