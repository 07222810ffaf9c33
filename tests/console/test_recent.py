"""A costly page may lag behind the engine for a while, and behind a person only if it says so."""

import threading

import pytest

from rota.operations.accounts import authentication
from rota.web.console.recent import Recent

from support.console import signed_in
from support.real import until


class Costly:
    """Each result is the number of times that it has been worked out, which takes a second."""

    def __init__(self, session):
        self.now, self.times, self.session = 0.0, 0, session
        self.recent = Recent(lambda: self.now, patience=60)
        self.gate = threading.Event()
        self.gate.set()

    def work_out(self):
        self.gate.wait()
        self.now, self.times = self.now + 1, self.times + 1
        return self.times

    def get(self, session=None):
        before = set(threading.enumerate())
        found, _ = self.recent.get(session or self.session, "subject", self.work_out)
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


def test_many_readers_share_one_renewal_and_are_told_that_they_are_behind(api, costly):
    costly.recent = Recent(lambda: costly.now, patience=0)
    costly.get()
    costly.gate.clear()
    api.site.client.pause("payroll")
    looks = [costly.recent.get(api.session, "subject", costly.work_out) for _ in range(5)]
    costly.gate.set()
    until(lambda: costly.recent.get(api.session, "subject", costly.work_out) == (2, None))
    assert (looks, costly.times) == ([(1, 0)] * 5, 2)


def test_an_error_reaches_the_reader_and_is_not_kept(api, costly):
    with pytest.raises(ZeroDivisionError):
        costly.recent.get(api.session, "subject", lambda: 1 / 0)
    assert costly.get() == 1


def test_renewals_leave_the_engine_half_of_the_time(api, costly):
    costly.get()
    costly.now += 31
    costly.recent.get(api.session, "another subject", costly.work_out)
    assert costly.recent.get(api.session, "subject", costly.work_out) == (1, 32)
    assert (costly.get(), costly.get()) == (1, 1)
    costly.now += 1
    assert (costly.get(), costly.get()) == (1, 3)


def test_a_result_that_is_about_to_lapse_is_renewed_out_of_turn(api, costly):
    costly.get()
    costly.now += 40
    costly.recent.get(api.session, "another subject", costly.work_out)
    assert (costly.get(), costly.get()) == (1, 3)
