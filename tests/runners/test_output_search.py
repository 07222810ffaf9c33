"""`fail_on_output` finds its patterns anywhere in a command's output."""

import random
import re
from fnmatch import fnmatchcase

import pytest

from rota.model.limits import LOG_HEAD, LOG_TAIL
from rota.runners.output_search import OutputSearch


def search(patterns, *chunks, secrets=()):
    searching = OutputSearch(patterns)
    for chunk in chunks:
        searching.add("out", chunk)
    return searching.finish(secrets)


def test_it_agrees_with_fnmatch_however_the_output_is_cut():
    chance, matches = random.Random(1), 0
    for _ in range(4000):
        patterns = [
            "".join(chance.choices("aabé.*?", k=chance.randint(1, 6))) + chance.choice("ab?")
            for _ in range(chance.randint(1, 2))
        ]
        text = "".join(chance.choices("aaabbéA.\n\r", k=chance.randint(0, 30)))
        data = text.encode()
        cuts = sorted(chance.choices(range(len(data) + 1), k=chance.randint(0, 12)))
        chunks = [data[a:b] for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True)]
        lines = re.split("[\r\n]", text)
        first = next((e for e in lines if any(fnmatchcase(e, f"*{p}*") for p in patterns)), None)
        found = search(patterns, *chunks)
        assert (found and found.rpartition(": ")[2]) == (first and repr(first)), (patterns, chunks)
        matches += first is not None
    assert 1000 < matches < 3000


def test_the_two_streams_do_not_run_together():
    searching = OutputSearch(["ERROR"])
    for stream, data in (("out", b"ER"), ("err", b"ROR\nERR"), ("out", b"\n"), ("err", b"OR!")):
        searching.add(stream, data)
    assert searching.finish(()) == "its stderr matches 'ERROR' of fail_on_output: 'ERROR!'"


def test_many_stars_on_an_endless_line_do_not_backtrack():
    chunks = [b"a" * 65536] * 64
    assert search(["a*" * 99 + "b"], *chunks) is None
    assert search(["a*" * 99 + "b"], *chunks, b"b").endswith(f"'{'a' * 300}…'")


@pytest.mark.parametrize(
    "line, secret, quote",
    [
        (b"bad hunter2!", "hunter2", "'bad ***!'"),
        (b"xbadx", "xbadx", "'***'"),
        (b"bad ab\ncd", "ab\ncd", "'bad ***'"),
        (b"bad" + b"." * 293 + b"hunter2", "hunter2", f"'bad{'.' * 293}…'"),
        (b"bad \x1b[2J\x00\xff", "", r"'bad \x1b[2J\x00" + "\ufffd'"),
    ],
)
def test_the_quote_is_safe_to_show(line, secret, quote):
    assert search(["bad"], line, secrets=[secret]).endswith(f": {quote}")


def test_a_match_fails_the_attempt_like_any_failure(real):
    real.write("token", "s3cr3t-value")
    real.define("""
        jobs:
          a:
            retries: 1
            secrets: {TOKEN: {file: token}}
            fail_on_output: [never, "ORA-?????"]
            run: echo "ORA-01017 for $TOKEN" >&2; echo after >> trace
          night:
            steps:
              - {name: bad, run: echo ERROR, fail_on_output: ERROR, on: {failed: continue}}
              - {name: good, run: echo error, fail_on_output: ERROR}
    """)
    run = real.run("a")
    assert (run.status, run.attempt, run.return_code) == ("failed", 2, 0)
    assert run.message == (
        "exit code 0, and its stderr matches 'ORA-?????' of fail_on_output: 'ORA-01017 for ***'"
    )
    assert real.trace() == ["after", "after"]
    steps = real.client.tree(real.run("night"))[1:]
    assert [each.status for each in steps] == ["failed", "succeeded"]


def test_a_line_that_the_log_leaves_out_still_counts(real):
    real.define(f"""
        jobs:
          a:
            fail_on_output: needle
            run: |
              head -c {LOG_HEAD + LOG_TAIL} /dev/zero; echo; echo a needle
              head -c {2 * LOG_TAIL} /dev/zero
    """)
    run = real.run("a")
    assert run.message.endswith("'a needle'") and "needle" not in real.log(run)
