from http.cookies import SimpleCookie

import pytest

from rota.operations.accounts.authentication import LOGIN_SECONDS

from support.console import Page, Visitor, link_for, signed_in

PASSWORD = "a long pass phrase"


def cookie_of(answer):
    (morsel,) = SimpleCookie(answer.headers["set-cookie"]).values()
    return morsel


def test_a_password_leads_to_the_page_that_was_asked_for(api):
    api.site.client.add_user("ann", "viewer", password=PASSWORD)
    stranger = Visitor(api, "")
    door = stranger.page(stranger.get("/runs?status=failed").headers["location"])
    fields = door.form("/sign-in") | {"name": "ann"}

    wrong = stranger.post("/sign-in", fields | {"password": "a wrong guess"})
    assert (wrong.status_code, "set-cookie" in wrong.headers) == (401, False)
    assert Page(wrong).form("/sign-in") == fields

    right = stranger.post("/sign-in", fields | {"password": PASSWORD})
    assert right.headers["location"] == "/runs?status=failed"
    assert "You are ann" in Visitor(api, cookie_of(right).value).page("/account").text


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_kept_from_scripts_and_other_sites(api, scheme):
    headers = {"X-Forwarded-Proto": scheme, "Host": "rota.example"}
    cookie = cookie_of(Visitor(api, "").post(link_for(api, "viewer"), headers=headers))
    assert (cookie["httponly"], cookie["samesite"], cookie["path"]) == (True, "lax", "/")
    assert (cookie["domain"], cookie["max-age"]) == ("", "43200")
    assert (cookie.key, bool(cookie["secure"])) == (
        ("__Host-rota", True) if scheme == "https" else ("rota", False)
    )


def test_a_link_is_spent_by_its_button_and_not_by_a_look(api):
    link, stranger = link_for(api, "viewer"), Visitor(api, "")
    assert "set-cookie" not in stranger.get(link).headers
    assert [stranger.post(link).status_code for _ in range(2)] == [303, 401]


@pytest.mark.parametrize("role", ["submitter", "viewer", "admin"])
def test_a_new_password_is_confirmed_and_ends_other_sign_ins(api, role):
    here, elsewhere = signed_in(api, role), signed_in(api, role)
    fields = {"csrf": here.csrf, "new": PASSWORD}
    assert "differ" in here.post("/account", fields | {"again": "something else"}).text

    answer = here.post("/account", fields | {"again": PASSWORD})
    here = Visitor(api, cookie_of(answer).value)
    while answer.is_redirect:
        answer = here.get(answer.headers["location"])
    assert "Password set" in Page(answer).text
    assert elsewhere.get("/runs").status_code == 303
    again = fields | {"csrf": here.csrf, "again": PASSWORD}
    assert here.post("/account", again).status_code == 401  # now it takes the present one


def test_a_sign_in_ends_by_signing_out_or_by_age(api):
    leaving, staying = signed_in(api, "viewer"), signed_in(api, "viewer")
    assert cookie_of(leaving.post("/sign-out", {"csrf": leaving.csrf}))["max-age"] == "0"
    assert (leaving.get("/runs").status_code, staying.get("/runs").status_code) == (303, 200)
    api.site.now += LOGIN_SECONDS + 1
    assert staying.get("/runs").status_code == 303


def test_a_form_leads_back_only_to_this_server(operator):
    away = ("//x.example", "http://x.example", "/\\x.example", "/\t/x.example", "javascript:0")
    for back in away:
        answer = operator.attempt("log-level", "report", {"back": back})
        assert answer.headers["location"] == "/?done=log-level"
    answer = operator.attempt("log-level", "report", {"back": "/schedules?q=pay"})
    assert answer.headers["location"] == "/schedules?q=pay&done=log-level"
