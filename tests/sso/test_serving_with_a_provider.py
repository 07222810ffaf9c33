"""A real `rota serve`, with a real provider and a real browser."""

import signal
import socket
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from rota.errors import InvalidError
from rota.web.addresses import public_origin
from rota.web.oidc.settings import from_options

from support.browser import PATIENCE, button, chromium
from support.oidc_provider import RealProvider
from support.postgres import free_port
from support.scripted_provider import CLIENT, SECRET, said

PEOPLE = {
    "1": {"email": "anna@example.org", "email_verified": True, "groups": ["ops"]},
    "2": {"email": "ben@example.org", "email_verified": True},
}


@pytest.fixture
def tab():
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(PATIENCE)
        yield page


def serve(real, port, url, issuer):
    """The process, and the link for its first admin."""
    options = "--port", port, "--url", url, "--oidc-issuer", issuer, "--oidc-client", CLIENT
    env = real.env | {"ROTA_OIDC_SECRET": SECRET}
    process = real.spawn("serve", *options, env=env, stderr=subprocess.PIPE, text=True)
    return process, next(line for line in process.stderr if "Sign in once" in line).split()[-1]


def test_a_browser_signs_in_and_out_through_a_real_provider(real, tab):
    def enter(link, who):
        tab.get_by_role("link", name=link).click()
        tab.get_by_label("Who").fill(who)
        button(tab, "Enter").click()

    port, blocked = free_port(), []
    url = f"http://127.0.0.1:{port}"
    tab.on("console", lambda message: "Security Policy" in message.text and blocked.append(message))
    real.client.grant("group:ops", "operator")
    with RealProvider(url, PEOPLE) as provider:
        serve(real, port, url, provider.issuer)
        tab.goto(f"{url}/runs?q=close")
        enter("Sign in with single sign-on", "2")
        expect(tab.get_by_role("alert")).to_contain_text("ben@example.org, but you have no role")
        enter("Sign in as someone else", "1")
        expect(tab.locator(".who")).to_have_text("anna@example.org operator")
        assert tab.url == f"{url}/runs?q=close"

        button(tab, "Sign out").click()
        button(tab, "Leave").click()
        expect(tab.get_by_role("status")).to_have_text("You have signed out of Rota.")
        tab.goto(f"{url}/runs")
        tab.get_by_role("link", name="Sign in with single sign-on").click()
        expect(tab.get_by_label("Who")).to_be_visible()  # The provider has forgotten her too.
    assert blocked == []


def test_it_serves_with_its_provider_down_and_keeps_the_secret_from_jobs(real):
    real.define("""
        jobs:
          nosy: {run: env, pass_env: ["ROTA_*"]}
          asking: {run: "true", secrets: {S: {env: ROTA_OIDC_SECRET}}}
    """)
    port = free_port()
    own = {"base_url": f"http://127.0.0.1:{port}", "headers": {"Host": "rota.example.org"}}
    with socket.socket() as closed, httpx.Client(**own, trust_env=False, timeout=60) as http:
        closed.bind(("127.0.0.1", 0))
        issuer = f"http://127.0.0.1:{closed.getsockname()[1]}"
        process, link = serve(real, port, "https://Rota.example.org:443/", issuer)
        assert "openid-configuration cannot be reached" in said(http.get("/sso/start"))
        entered = http.post(link.removeprefix("https://rota.example.org"))
        assert (entered.status_code, "; Secure" in entered.headers["set-cookie"]) == (303, True)
        assert http.get("/sign-in", headers={"Host": "other.example.org"}).status_code == 400
    environment = real.log(real.run("nosy").id)
    assert "ROTA_DB=" in environment and "ROTA_OIDC_SECRET" not in environment
    assert "is not in the node's environment" in real.run("asking").message
    process.send_signal(signal.SIGTERM)
    assert SECRET not in process.stderr.read()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"public_url": None}, "also needs --url$"),
        ({"client": None, "secret": ""}, "needs --oidc-client and the client's secret in ROTA_"),
        ({"issuer": None, "client": None, "groups_claim": "roles"}, "needs --oidc-issuer and"),
        ({"issuer": "http://login.example"}, "http will do only on loopback"),
        ({"issuer": "http://127.0.0.1.example"}, "http will do only on loopback"),
        ({"issuer": "http://localhost@login.example"}, "must be an https URL"),
        ({"issuer": "login.example"}, "must be an https URL"),
        ({"issuer": "https://login.example/.well-known/openid-configuration"}, "before /.well"),
        ({"public_url": "http://rota.example"}, "needs an https --url"),
        ({"secret": "hidden\n"}, "no line break"),
    ],
)
def test_options_that_are_half_given_or_unsafe(change, words):
    sound = {"public_url": "https://rota.example", "issuer": "https://login.example"}
    sound |= {"client": "rota", "secret": "hidden", "groups_claim": None, "scopes": None}
    assert "hidden" not in repr(from_options(**sound))
    with pytest.raises(InvalidError, match=words):
        from_options(**sound | change)


@pytest.mark.parametrize("url", ["", "rota.example", "https://x/rota", "https://x:y", "ftp://x"])
def test_the_public_url_is_an_origin(url):
    with pytest.raises(InvalidError, match="no path"):
        public_origin(url)
