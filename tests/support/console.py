"""The console as a browser with no script uses it."""

from html.parser import HTMLParser
from urllib.parse import urlsplit

from rota.operations.accounts import authentication


class Page(HTMLParser):
    """An answer's elements, its words, and each form's fields as they would be sent."""

    def __init__(self, answer):
        super().__init__()
        self.status, self.elements, self.forms, self.text = answer.status_code, [], [], ""
        self._open = None  # the select or textarea that is being read
        self.feed(answer.text)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, given := dict(attrs)))
        if tag == "form":
            self.forms.append((given.get("action"), {}))
        elif tag == "input" and given.get("type") == "checkbox":
            self.forms[-1][1][given["name"]] = "on" * ("checked" in given)
        elif tag == "input":
            self.forms[-1][1][given["name"]] = given.get("value", "")
        elif tag in ("select", "textarea") and "name" in given:
            self._open = tag, given["name"]
            self.forms[-1][1][given["name"]] = "" if tag == "textarea" else None
        elif tag == "option" and ("selected" in given or self.forms[-1][1][self._open[1]] is None):
            self.forms[-1][1][self._open[1]] = given.get("value", "")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None

    def handle_data(self, data):
        self.text += data
        if self._open and self._open[0] == "textarea":
            self.forms[-1][1][self._open[1]] += data

    def form(self, action):
        return next(fields for target, fields in self.forms if target == action)

    @property
    def links(self):
        return [given["href"] for tag, given in self.elements if tag == "a"]

    @property
    def buttons(self):
        """Each action that is offered, with its subject."""
        return {
            (target.removeprefix("/do/"), fields["subject"])
            for target, fields in self.forms
            if (target or "").startswith("/do/")
        }


class Visitor:
    def __init__(self, api, cookie):
        self.api, self.cookie = api, cookie
        self.cookie_name = f"rota{urlsplit(api.url).port}"

    def request(self, method, path, headers=None, **options):
        headers = {"Cookie": f"{self.cookie_name}={self.cookie}"} | (headers or {})
        try:
            return self.api.http.request(method, path, headers=headers, **options)
        finally:
            self.api.http.cookies.clear()  # visitors share the connection, and nothing else

    def get(self, path, **query):
        return self.request("GET", path, params=query or None)

    def post(self, path, fields=None, headers=None):
        return self.request("POST", path, headers, data=fields)

    def page(self, path, **query):
        answer = self.get(path, **query)
        assert answer.status_code == 200, (path, query, answer.text[-800:])
        return Page(answer)

    @property
    def csrf(self):
        return self.page("/account").form("/account")["csrf"]

    def form(self, action, subject=""):
        return self.page(f"/do/{action}", subject=subject).form(f"/do/{action}")

    def attempt(self, action, subject="", typed=None):
        """Opens the action's form, types over what is there, and sends it."""
        fields = self.form(action, subject)
        assert set(typed or ()) <= set(fields)
        return self.post(f"/do/{action}", fields | (typed or {}))

    def do(self, action, subject="", typed=None):
        """A form that answers with what will follow from what was typed is confirmed."""
        answer = self.attempt(action, subject, typed)
        if "Nothing is done yet. If this" in answer.text:
            answer = self.post(f"/do/{action}", Page(answer).form(f"/do/{action}"))
        assert answer.status_code in (200, 303), Page(answer).text.split()
        self.api.site.settle()
        return answer


def link_for(api, name, role=None, **limits):
    """The path that signs a user in. The user is made on first use."""
    client = api.site.client
    if name not in [each.name for each in client.users()]:
        client.add_user(name, role or name, **limits)
    return client.sign_in_link(name).secret


def signed_in(api, name, role=None, **limits):
    code = link_for(api, name, role, **limits).rpartition("/")[2]
    return Visitor(api, authentication.with_link(api.session, code, "127.0.0.1"))


def press(visitor, path, action, subject="", typed=None):
    assert (action, str(subject)) in visitor.page(path).buttons
    return visitor.do(action, subject, typed)
