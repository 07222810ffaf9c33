from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rota import InvalidError
from rota.timing.durations import format_duration, parse_duration
from rota.timing.moments import parse_date, parse_moment
from rota.timing.zones import zone


@pytest.mark.parametrize(
    "text, seconds",
    [("500ms", 0.5), ("90s", 90), ("1h30m", 5400), ("2d", 172800), ("1 Hour 5 min", 3900)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text, cause",
    [("30", "needs a unit"), ("1 month", "vary"), ("-5s", "negative"), ("5 huors", '"hours"')],
)
def test_a_bad_duration_names_its_cause(text, cause):
    with pytest.raises(InvalidError, match=cause):
        parse_duration(text)


@given(st.integers(0, 10**14))
def test_a_duration_reads_back_as_it_was_written(micros):
    assert parse_duration(format_duration(micros / 10**6)) == micros / 10**6


@pytest.mark.parametrize(
    "text", ["2027-01-14", "2027/1/14", "20270114", "14 Jan 2027", "January 14, 2027", "14.01.2027"]
)
def test_dates_as_people_write_them(text):
    assert parse_date(text) == date(2027, 1, 14)


@pytest.mark.parametrize(
    "text, cause",
    [("03/04/2027", "ambiguous"), ("14/01/27", "four digits"), ("Mon 14 Jan 2027", "Thursday")],
)
def test_a_doubtful_date_is_never_guessed(text, cause):
    with pytest.raises(InvalidError, match=cause):
        parse_date(text)


def test_a_moment_in_a_gap_is_the_first_instant_after_it():
    moment = parse_moment("2027-03-28 01:30", zone("europe/london"))
    assert moment.isoformat() == "2027-03-28T02:00:00+01:00"


def test_a_city_suggests_its_zone():
    with pytest.raises(InvalidError, match="Europe/London"):
        zone("London")
