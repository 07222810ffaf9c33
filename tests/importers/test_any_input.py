"""Whatever the file holds, the result passes `rota check`, or the refusal names a cause."""

import os
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rota.definitions.importers.commands import literal
from rota.definitions.importers.document import Keys
from rota.definitions.importers.jil.attributes import KNOWN
from rota.definitions.importers.source import MAX_LINE, File, Source
from rota.definitions.importers.writing import write
from rota.definitions.yaml_tree import read_yaml
from rota.errors import DefinitionError
from rota.model.expressions import render

SAMPLES = Path(__file__).parent / "samples"
ROUNDS = int(os.environ.get("ROTA_FUZZ_ROUNDS", "80"))
PIECES = [
    *"\"'\\%#:*/,-~=&|()$@{}[]`?!<> \t\n\r\x1b\x85\u2028\ufeff\uffff²٣é",
    *("${{", "}}", "/*", "*/", "$$", "$$A", "\\:", ": ", " #", "0", "99", "9" * 30, "x" * 300),
    *(
        "null",
        "<<",
        "time",
        "\nSHELL=",
        "\nCRON_TZ=",
        "\nHOME=",
        "@reboot ",
        "root ",
        "\n* * * * * ",
    ),
    *(f"\n{verb}_job: POST\n" for verb in ("insert", "update", "delete")),
    *("\ndelete_box: POST\n", "\nextended_calendar: shut\n", "\ninsert_global: A value: "),
    *(f"\n{key}: " for key in sorted(KNOWN)),
]


def mutated(text, chance):
    for _ in range(chance.randint(1, 8)):
        at, start = chance.randrange(len(text) + 1), chance.randrange(len(text) + 1)
        piece = chance.choice([chance.choice(PIECES), chance.choice(PIECES), text[start:][:40], ""])
        text = text[:at] + piece + text[at + chance.choice([0, 0, 1, 9]) :]
    return text


def tangled(chance):
    """Sound JIL whose boxes and conditions point anywhere."""
    names = [*"abcdefg", "time", "or", "a@b"]

    def condition(depth=0):
        if depth < 2 and chance.random() < 0.4:
            return f"({condition(depth + 1)} {chance.choice('&&|')} {condition(depth + 1)})"
        test, back = chance.choice("ssssfdtnev"), chance.choice(["", "", ",0", ",12"])
        return f"{test}({chance.choice(names)}{back}){' = 1' * (test in 'ev')}"

    lines = []
    for name in chance.sample(names, 8):
        options = [
            *(
                "job_type: b",
                f"box_name: {chance.choice('ab')}",
                f"box_name: {chance.choice(names)}",
            ),
            *(f"{key}: {condition()}" for key in ("condition", "condition", "box_success")),
            *(f"date_conditions: 1 start_times: {hour}:00" for hour in (2, 22)),
            *("date_conditions: 1", "start_mins: 5", "days_of_week: su", "term_run_time: 1"),
            *(f"{key}_calendar: {chance.choice('pq')}" for key in ("run", "exclude")),
            *("resources: (r,QUANTITY=2)", 'run_window: "01:10-01:20"'),
        ]
        kind = " job_type: b" * (name in "ab")
        lines += [f"insert_job: {name} command: x{kind}", *chance.sample(options, 5)]
    return "\n".join([*lines, "calendar: p", "01/01/2020"])


@pytest.mark.parametrize(("kind", "sample"), [("crontab", "office.crontab"), ("jil", "close.jil")])
def test_damaged_files(request, kind, sample):
    text, imported = (SAMPLES / sample).read_text(encoding="utf-8"), 0
    for seed in range(ROUNDS):
        try:
            request.getfixturevalue(kind)(mutated(text, random.Random(seed)).encode())
            imported += 1
        except DefinitionError as error:
            assert {problem.file for problem in error.problems} == {"old"}, seed
    assert imported > ROUNDS * 0.8


def test_tangled_boxes_and_conditions(jil):
    for seed in range(ROUNDS):
        assert len(jil(tangled(random.Random(seed))).jobs) >= 8, seed


TEXTS = st.lists(st.sampled_from(PIECES[:70]) | st.text(max_size=3), max_size=6).map("".join)


@given(TEXTS)
def test_any_text_is_read_back_as_it_was_written(text):
    job = Keys(line=text, block=f"a\n{text}", items=[text], pairs={"key": text}, long=[text] * 30)
    job.note(1, text)
    written = write(Keys(jobs={"a": job}), Source([File("old", b"", 0)]))
    assert read_yaml(written.encode(), "new")[0].value == {"jobs": {"a": job}}
    assert render(literal(text), {}) == text


def nested(depth):
    boxes = "".join(f"insert_job: b{n + 1} job_type: b box_name: b{n}\n" for n in range(depth))
    return f"insert_job: b0 job_type: b\n{boxes}update_job: b{depth} job_type: c command: x"


@pytest.mark.parametrize(
    ("kind", "make", "words"),
    [
        ("jil", lambda: b"\n#" + b"x" * MAX_LINE, "old:2: a line"),
        ("jil", lambda: "insert_job: a\ncondition: s(a)" + "\n& s(a)" * 3000, "old:2: a value"),
        ("jil", lambda: nested(41), "40 deep"),
        ("crontab", lambda: "".join(f"A{n}=1\n@daily x\n" for n in range(2100)), "one file"),
        ("crontab", lambda: "@daily é".encode("cp1252"), "old:1: .*--encoding"),
    ],
)
def test_past_a_limit_it_is_refused(request, kind, make, words):
    with pytest.raises(DefinitionError, match=words):
        request.getfixturevalue(kind)(make())


def test_the_deepest_boxes_still_run(jil, virtual):
    virtual.client.apply(jil(nested(40)).path)
    run = virtual.start("b0")
    assert ([each.job for each in virtual.drive()], virtual.state(run)) == (["b40"], "succeeded")


@pytest.mark.parametrize("condition", ["(" * 900 + "s(a)" + ")" * 900, "s(a)" + "|s(a)&s(a)" * 900])
def test_a_condition_that_nests_too_deep_is_reported(jil, condition):
    assert "20 deep" in jil(f"insert_job: a  command: x  condition: {condition}").said(1)
