"""Users, tokens and signing in, in Chromium."""

import pytest
from playwright.sync_api import expect

from rota.operations.accounts.authentication import LOGIN_SECONDS

from support.browser import button

PASSWORD = "a long pass phrase"
pytestmark = pytest.mark.xdist_group("browser")


def open_form(page, row, name):
    button(page.locator(row), name).click()
    return page.get_by_role("dialog")


def refused(errors, status):
    """The browser logs each refusal as an error."""
    assert errors and all(str(status) in each for each in errors)
    errors.clear()


def sign_in(page, name, password=PASSWORD):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    button(page, "Sign in").click()


def roles(api):
    return {each.name: each.role for each in api.site.client.users()}


def test_an_operator_cannot_be_given_a_limit_that_would_not_hold(api, page, errors):
    api.site.client.add_user("bo", "viewer")
    page.goto(f"{api.url}/users")
    form = open_form(page, "#user-bo", "Edit")
    form.get_by_label("Role").select_option("operator")
    form.get_by_label("Jobs").fill("invoice*")
    button(form, "Save").click()
    expect(form.get_by_role("alert")).to_contain_text("nly a submitter is limited to jobs")
    assert roles(api)["bo"] == "viewer"
    refused(errors, 400)


def test_an_admin_steps_down_only_if_another_is_left(api, page, errors):
    page.goto(f"{api.url}/users")
    form = open_form(page, "#user-admin", "Remove")
    button(form, "Remove").click()
    expect(form.get_by_role("alert")).to_contain_text("is the last admin")
    form.get_by_role("link", name="Go back").click()
    form = open_form(page, "#user-admin", "Edit")
    form.get_by_label("Role").select_option("viewer")
    button(form, "Save").click()
    expect(form.get_by_role("alert")).to_contain_text("is the last admin")
    assert roles(api) == {"admin": "admin"}
    refused(errors, 409)

    api.site.client.add_user("bo", "admin")
    button(form, "Save").click()
    expect(page.get_by_role("heading", name="Tonight")).to_be_visible()
    assert roles(api) == {"admin": "viewer", "bo": "admin"}
    errors[:] = [each for each in errors if "403" not in each]  # a refresh of the page it left


def test_a_forgotten_password_is_replaced_through_the_newest_link(api, tab, errors):
    api.site.client.add_user("bo", "viewer", password="the forgotten one")
    older, newer = (api.site.client.sign_in_link("bo").secret for _ in range(2))
    tab.goto(api.url + older)
    button(tab, "Sign in").click()
    expect(tab.get_by_role("alert")).to_contain_text("replaced by a newer one")
    refused(errors, 401)

    tab.goto(api.url + newer)
    button(tab, "Sign in").click()
    tab.get_by_label("New password").fill(PASSWORD)
    expect(tab.get_by_label("Present password")).to_have_count(0)
    tab.get_by_label("The same again").fill(PASSWORD)
    button(tab, "Set the password").click()
    button(tab, "Sign out").click()
    sign_in(tab, "bo")
    tab.get_by_role("link", name="bo viewer").click()
    expect(tab.get_by_label("Present password")).to_be_visible()


@pytest.mark.parametrize("where", ["this tab", "another tab"])
def test_a_form_comes_back_as_typed_after_its_sign_in_has_ended(api, tab, errors, where):
    api.site.client.add_user("bo", "admin", password=PASSWORD)
    api.site.client.add_user("cy", "viewer")
    tab.goto(f"{api.url}/users")
    sign_in(tab, "bo")
    form = open_form(tab, "#user-cy", "Edit")
    form.get_by_label("Role").select_option("submitter")
    form.get_by_label("Jobs").fill("invoice*")
    with tab.expect_response(lambda answer: "/sign-in" in answer.url):  # the page's own refresh
        api.site.now += LOGIN_SECONDS + 1
    if where == "this tab":
        button(form, "Save").click()
        expect(tab.get_by_text("nothing was done")).to_be_visible()
        sign_in(tab, "bo")
    else:
        with tab.context.new_page() as other:
            other.goto(f"{api.url}/users")
            sign_in(other, "bo")
            expect(other.locator("#user-cy")).to_be_visible()
        button(form, "Save").click()
    expect(tab.get_by_role("alert")).to_contain_text("nothing was done")
    expect(tab.get_by_label("Jobs")).to_have_value("invoice*")
    assert roles(api)["cy"] == "viewer"
    if where == "another tab":
        refused(errors, 403)
    button(tab, "Save").click()
    expect(tab.locator("#user-cy")).to_contain_text("jobs: invoice*")
    tab.close()


def test_a_token_is_rotated(api, page):
    old = api.token("ci", "viewer")
    page.goto(f"{api.url}/users")
    button(open_form(page, "#token-ci", "Rotate"), "Rotate").click()
    new = page.get_by_role("dialog").get_by_label("Copy it now").input_value()
    answers = [
        api.call("GET /me", who=None, headers={"Authorization": f"Bearer {secret}"})
        for secret in (old, new)
    ]
    assert [each.status_code for each in answers] == [401, 200]
