from datetime import date

import pytest

BERLIN = "timezone: Europe/Berlin"
MONDAYS = "UID:1 | DTSTART;VALUE=DATE:20270104 | RRULE:FREQ=WEEKLY;"
NIGHTS = "UID:1 | DTSTART;TZID=Europe/Berlin:20270104T003000 | RRULE:FREQ=WEEKLY;"
ONWARDS = "UID:1 | RECURRENCE-ID;RANGE=THISANDFUTURE;VALUE=DATE:20270111"
UTC_DAY = "DTSTART:20270103T230000Z | DTEND:20270104T230000Z"


def ics(*events, head="VERSION:2.0"):
    body = "".join(f"BEGIN:VEVENT | {each} | END:VEVENT | " for each in events)
    return f"BEGIN:VCALENDAR | {head} | {body}END:VCALENDAR | ".replace(" | ", "\r\n")


def closed(days):
    return sorted(day.day for day in days.closed)


@pytest.mark.parametrize(
    "events, expected",
    [
        ([UTC_DAY], [4]),
        (["DTSTART:20270104T000000Z | DTEND:20270105T000000Z"], [4]),
        (["DTSTART;TZID=America/New_York:20270104T200000 | DTEND:20270105T030000Z"], [4]),
        ([f"{UTC_DAY} | RRULE:FREQ=WEEKLY;BYDAY=SU;COUNT=3 | EXDATE;VALUE=DATE:20270111"], [4, 18]),
        ([NIGHTS + "UNTIL=20270117T233000Z"], [4, 11, 18]),
        ([NIGHTS + "UNTIL=20270117T232959Z"], [4, 11]),
        ([NIGHTS + "UNTIL=20270118"], [4, 11, 18]),
        ([MONDAYS + "UNTIL=20270117T230000Z"], [4, 11, 18]),
        ([MONDAYS + "UNTIL=20270117T235959Z"], [4, 11]),
        ([MONDAYS + "COUNT=3;BYDAY=TU"], [4, 5, 12]),
        ([MONDAYS + "COUNT=4 | EXRULE:FREQ=WEEKLY;INTERVAL=2;COUNT=2"], [11, 25]),
        ([NIGHTS + "COUNT=3 | EXDATE:20270110T233000Z"], [4, 18]),
        ([NIGHTS + "COUNT=4;BYHOUR=0,9 | EXDATE;TZID=Europe/Berlin:20270111T003000"], [4, 11]),
        (
            [NIGHTS + "COUNT=2", "UID:1 | RECURRENCE-ID:20270110T233000Z | DTSTART:20270113"],
            [4, 13],
        ),
        ([MONDAYS + "COUNT=3", f"{ONWARDS} | DTSTART:20270112"], [4, 12, 19]),
        (
            [f"{ONWARDS} | DTSTART:20270112 | DURATION:P2D", MONDAYS + "COUNT=3"],
            [4, 12, 13, 19, 20],
        ),
        ([MONDAYS + "COUNT=4", f"{ONWARDS} | STATUS:CANCELLED"], [4]),
        (
            [
                MONDAYS + "COUNT=4",
                f"{ONWARDS} | DTSTART:20270112",
                "UID:1 | RECURRENCE-ID;VALUE=DATE:20270118 | DTSTART:20270121",
            ],
            [4, 12, 21, 26],
        ),
        (["DTSTART:20270104T090000 | RDATE;VALUE=PERIOD:20270111T090000/P2DT1H"], [4, 11, 12, 13]),
        ([f"{UTC_DAY} | RDATE;VALUE=PERIOD:20270110T230000Z/20270112T230000Z"], [4, 11, 12]),
        (["DTSTART:20270106 | DTEND: | RRULE: | EXDATE;VALUE=DATE: | RDATE: | DURATION:"], [6]),
        (["UID:1 | SEQUENCE:2 | DTSTART:20270105", "UID:1 | SEQUENCE:1 | DTSTART:20270104"], [5]),
        (["UID:1 | DTSTART:20270104", "UID:1 | DTSTART:20270105"], [4, 5]),
        (
            [
                MONDAYS + "COUNT=3 | STATUS:CANCELLED",
                "UID:1 | RECURRENCE-ID;VALUE=DATE:20270111 | DTSTART:20270112",
                "DTSTART:20270120",
            ],
            [20],
        ),
        (
            [
                "UID:1 | SUMMARY:Fair | DTSTART:20270104",
                "UID:1 | SUMMARY:Canceled: Fair | SEQUENCE:1 | STATUS:CANCELLED | DTSTART:20270104",
                "DTSTART:20270120",
            ],
            [20],
        ),
    ],
)
def test_the_days_that_events_cover(read, events, expected):
    assert closed(read("", ics(*events), "days.ics", BERLIN)) == expected


@pytest.mark.parametrize(
    "keys, head, beside",
    [
        (BERLIN, "X-WR-TIMEZONE:Asia/Tokyo", ""),
        ("", "X-WR-TIMEZONE:Europe/Berlin", "timezone: Asia/Tokyo"),
        ("", "X-WR-TIMEZONE:UTC", BERLIN),
        ("", "VERSION:2.0", f"schedules: {{s: {{job: a, calendar: c, {BERLIN}}}}}"),
    ],
)
def test_where_a_time_in_utc_gets_its_zone(read, keys, head, beside):
    assert closed(read(keys, ics(UTC_DAY, head=head), "days.ics", beside)) == [4]


def test_whole_days_stay_whole_when_the_clocks_change(read):
    event = (
        "DTSTART;TZID=Europe/Berlin:20270321T000000 | DTEND;TZID=Europe/Berlin:20270322T000000"
        " | RRULE:FREQ=WEEKLY;COUNT=2"
    )
    assert closed(read("", ics(event), "days.ics", BERLIN)) == [21, 28]


def test_match_by_word_and_by_property(read):
    data = ics(
        f"{MONDAYS}COUNT=2 | SUMMARY:Fair | LOCATION:NT | CATEGORIES:Public,Regional",
        "UID:1 | RECURRENCE-ID;VALUE=DATE:20270111 | DTSTART:20270112",
        "DTSTART:20270120 | SUMMARY:An event | LOCATION:TAS",
    )
    for match in ("public", "{location: nt}", "{Summary: fair}"):
        days = read(f"match: {match}", data, "days.ics")
        assert days.closed == {date(2027, 1, 4): "Fair", date(2027, 1, 12): "Fair"}
    assert "no dates that match" in read("match: nt", data, "days.ics")


CHRISTMAS = "SUMMARY:Christmas | DTSTART:20201225 | RRULE:FREQ=YEARLY"
NEW_YEAR = "SUMMARY:New Year | DTSTART:20200101 | RRULE:FREQ=YEARLY"
EASTERS = ["SUMMARY:Good Friday | DTSTART:20260403", "SUMMARY:Good Friday | DTSTART:20270326"]


@pytest.mark.parametrize(
    "events, until",
    [
        ([EASTERS[1], "SUMMARY:Shutdown | DTSTART:20271224 | DTEND:20280103"], "2028-01-02"),
        ([CHRISTMAS, NEW_YEAR, *EASTERS], "2027-12-31"),
        ([CHRISTMAS, EASTERS[1]], "2027-12-31"),
        ([CHRISTMAS, NEW_YEAR, "SUMMARY:Jubilee | DTSTART:20220603"], "2100-12-31"),
    ],
)
def test_a_file_runs_out_with_the_dates_that_it_lists(read, events, until):
    assert str(read("", ics(*events), "days.ics").known_until) == until


@pytest.mark.parametrize(
    "event, cause",
    [
        ("DTSTART:20271224 | DTEND:20270102", "it ends on 2027-01-02, before it begins"),
        ("DTSTART:20270101T000000 | RRULE:FREQ=SECONDLY", "more than 200,000 times"),
    ],
)
def test_an_impossible_event_is_refused(read, event, cause):
    assert cause in read("", ics(event), "days.ics")


def test_a_file_that_closes_most_of_a_year_is_warned_of(read):
    read("", ics("DTSTART:20270101 | RRULE:FREQ=DAILY;COUNT=365"), "days.ics")
    assert "closes 365 days of 2027" in read.warnings


def test_a_line_may_be_folded_inside_a_character(read):
    data = ics("DTSTART:20270101 | SUMMARY:元日").encode().replace(b"\x85", b"\x85\r\n ")
    assert read("", data, "days.ics").closed == {date(2027, 1, 1): "元日"}


def test_a_file_whose_second_calendar_is_cut_off_is_refused(read):
    data = ics("DTSTART:20270101") + ics("DTSTART:20280101").removesuffix("END:VCALENDAR\r\n")
    assert "END:VCALENDAR is missing" in read("", data, "days.ics")


def test_an_observance_is_no_day_off_unless_it_is_asked_for(read):
    data = ics(
        "DTSTART:20270101 | DESCRIPTION:Public holiday",
        "DTSTART:20271031 | SUMMARY:Halloween | DESCRIPTION:Observance\\nSee the settings",
    )
    assert (closed(read("", data, "days.ics")), read.warnings) == ([1], "")
    assert set(read("match: observance", data, "days.ics").closed) == {date(2027, 10, 31)}
    assert (closed(read("match: public holiday", data, "days.ics")), read.warnings) == ([1], "")


def test_a_file_of_nothing_but_observances_closes_them(read):
    assert closed(read("", ics("DTSTART:20270106 | CATEGORIES:Observance"), "days.ics")) == [6]
