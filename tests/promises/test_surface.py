"""Programs keep working: a line of surface.txt is never changed or taken away."""

from pathlib import Path

from support.surface import lines

PROMISED = set(Path(__file__).with_name("surface.txt").read_text(encoding="utf-8").splitlines())


def test_all_that_was_promised_is_still_there():
    assert sorted(PROMISED - set(lines())) == []


def test_nothing_is_public_by_accident():
    assert sorted(set(lines()) - PROMISED) == [], "if these are meant, add them to surface.txt"
