from datetime import date, timedelta

import holidays
import pytest

from rota.model.calendars import Calendar


@pytest.mark.parametrize("code", ["MY-02", "MY-01", "AE", "SA", "CN", "TW", "SE", "IL", "GB-SCT"])
def test_business_days_are_the_packages_working_days(read, code):
    days = read(f"holidays: {code}")
    country, _, part = code.partition("-")
    categories = ("public", "de_facto") if code == "SE" else None
    years = range(1998, 2031)
    oracle = holidays.country_holidays(country, part or None, years, categories=categories)
    for number in range(365 * 31):
        day = date(1999, 1, 1) + timedelta(number)
        assert days.is_open(day) == oracle.is_working_day(day), day


def test_a_weekend_of_ones_own_holds_for_every_year(read):
    friday = date(2021, 3, 5)
    assert not read("holidays: [AE, FR]").is_open(friday)
    assert read("holidays: AE, weekend: [sat, sun]").is_open(friday)


def test_categories_close_further_days(read):
    eve, new_year = date(2027, 12, 31), date(2027, 1, 1)
    assert read("holidays: JP").is_open(eve)
    assert {eve, new_year} <= read("holidays: [JP, NYSE], categories: Bank").closed.keys()
    assert 'Did you mean "bank"?' in read("holidays: JP, categories: banks")
    assert "no effect without holidays" in read("categories: bank")


@pytest.mark.parametrize("code", ["GB", "uk", "AU", "CA", "CH"])
def test_a_country_whose_usual_holidays_belong_to_its_parts_needs_one(read, code):
    assert "Name a part" in read(f"holidays: {code}")
    assert date(2027, 12, 25) in read(f"holidays: {code}-national").closed


@pytest.mark.parametrize(
    "code, is_warned_of", [("DE", True), ("DE-NATIONAL", False), ("US", False), ("FR", False)]
)
def test_a_country_that_no_part_agrees_with_is_warned_of(read, code, is_warned_of):
    assert not read(f"holidays: {code}").is_open(date(2026, 12, 25))
    assert ("DE-BY" in read.warnings) == bool(read.warnings) == is_warned_of


def test_a_calendar_stored_in_format_1_keeps_its_days():
    stored = (
        '{"holidays":["GB"],"file":"a.csv","match":["nt"],"gathered":{"weekend":[4,5],'
        '"closed":{"2027-01-04":"Fair"},"open":["2027-01-09"],"until":"2027-12-31"}}'
    )
    calendar = Calendar.model_validate_json(stored)
    assert [n for n in range(3, 11) if not calendar.days.is_open(date(2027, 1, n))] == [4, 8]
    assert calendar.stored() == stored
