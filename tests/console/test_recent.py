"""A costly page may lag behind the engine, but never behind a person, and never for long."""

import threading

import pytest

from rota.operations.accounts import authentication
from rota.web.console.recent import Recent

from support.console import signed_in


class Costly:
    """Each result is the number of times that it has been worked out, which takes a second."""

    def __init__(self, session):
        self.now, self.times, self.session = 0.0, 0, session
        self.recent = Recent(lambda: self.now)

    def work_out(self):
        self.now, self.times = self.now + 1, self.times + 1
        return self.times

    def get(self, session=None):
        before = set(threading.enumerate())
        found = self.recent.get(session or self.session, "subject", self.work_out)
        for thread in set(threading.enumerate()) - before:
            if "renew" in thread.name:
                thread.join()
        return found


@pytest.fixture
def costly(api):
    return Costly(api.session)


def test_what_the_engine_has_done_is_shown_by_the_next_look(api, costly):
    run = api.site.start("report")
    assert (costly.get(), costly.get()) == (1, 1)
    api.site.end(run)
    costly.now += 4
    assert (costly.get(), costly.get()) == (1, 2)


def test_what_a_person_has_done_is_shown_at_once(api, costly):
    costly.get()
    api.site.client.pause("payroll")
    assert costly.get() == 2


def test_an_old_result_is_never_shown(costly):
    costly.get()
    costly.now += 60
    assert costly.get() == 2


def test_only_the_same_grants_share_a_result(api, costly):
    api.site.define("jobs: {a: {run: x, team: one}, b: {run: x, team: two}}", "teams.yaml")
    people = [("a", "one"), ("b", "two"), ("c", "one"), ("d", None)]
    cookies = [signed_in(api, name, "viewer", team=team).cookie for name, team in people]
    sessions = [authentication.by_cookie(api.session, each) for each in cookies]
    assert [costly.get(each) for each in sessions] == [1, 2, 1, 3]
