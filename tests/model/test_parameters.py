from datetime import date

import pytest

from rota import InvalidError
from rota.model.values import Param, bind, typed_outputs


def convert(kind, value):
    return Param.model_validate(kind).convert(value, "Europe/Paris")


@pytest.mark.parametrize(
    "kind, value, expected",
    [
        ("string", "007", "007"),
        ("string", 7, "7"),
        ("int", " 007 ", 7),
        ("float", "1.10", 1.1),
        ("bool", "NO", False),
        ("date", "4 Jan 2027", "2027-01-04"),
        ("date", date(2027, 1, 4), "2027-01-04"),
        ("datetime", "2027-01-04 09:00", "2027-01-04T09:00:00+01:00"),
        ("json", '{"a": [1]}', {"a": [1]}),
        ("table", [{"code": "NO"}], [{"code": "NO"}]),
        ({"type": "int", "default": None}, None, None),
    ],
)
def test_values_take_the_declared_type(kind, value, expected):
    assert convert(kind, value) == expected


@pytest.mark.parametrize(
    "kind, value",
    [
        ("int", "1.5"),
        ("int", True),
        ("float", "nan"),
        ("bool", "maybe"),
        ("json", "NaN"),
        ("json", "[" * 100_000),
        ("table", "[1]"),
        ("string", "a\0b"),
        ("string", None),
        ({"choices": ["a"]}, "b"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_value_of_another_type_is_refused(kind, value):
    with pytest.raises(InvalidError):
        convert(kind, value)


def test_an_unknown_parameter_gets_a_suggestion():
    with pytest.raises(InvalidError, match='Did you mean "region"'):
        bind({"region": Param()}, {"regoin": "x"}, "UTC")


def test_an_in_out_value_starts_as_the_parameter():
    declared = {"n": Param(type="int"), "m": Param(type="int")}
    assert typed_outputs(declared, {"m": "2", "x": "3"}, {"n": 1}, "UTC") == {
        "n": 1,
        "m": 2,
        "x": "3",
    }
