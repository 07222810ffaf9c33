import pytest

from rota.definitions.checks.all_checks import check
from rota.definitions.checks.each_file import existing_file_problems
from rota.definitions.loading import load

SOUND = "each_file: in/*, param: file"


def bundle_with(tmp_path, keys):
    params = "{file: string, n: {type: int, default: 1}}"
    text = f"jobs:\n  a:\n    run: x\n    params: {params}\n    schedule: {{{keys}}}\n"
    (tmp_path / "jobs.yaml").write_text(text)
    return load([tmp_path / "jobs.yaml"])


@pytest.mark.parametrize(
    "keys, words",
    [
        ("each_file: in/*", "needs param"),
        ("each_file: in/*, param: fil", 'no parameter named "fil"'),
        ("each_file: in/*, param: n", "must be a string"),
        ("each_file: in/, param: file", "not a folder"),
        ("each_file: 'in/${{ date }}', param: file", "cannot hold an expression"),
        (f"{SOUND}, params: {{file: x}}", "cannot be under params too"),
        (f"{SOUND}, overlap: skip", "no file is skipped"),
        (f"{SOUND}, when: '@daily'", "when cannot go with each_file"),
        (f"{SOUND}, count: 1", "count cannot go with each_file"),
        (f"{SOUND}, too_late: 1h", "too_late cannot go with each_file"),
        ("when: '@daily', params: {file: x}, stable: 1s", "stable needs each_file"),
    ],
)
def test_what_cannot_work_is_refused_at_its_line(tmp_path, keys, words):
    problems = check(bundle_with(tmp_path, keys), {})
    assert [each.line for each in problems if words in each.text] == [5]


def test_a_new_schedule_with_many_files_must_say_what_becomes_of_them(tmp_path):
    (tmp_path / "in/folder").mkdir(parents=True)
    for n in range(100):
        (tmp_path / f"in/{n}").touch()
    bundle = bundle_with(tmp_path, SOUND)
    assert check(bundle, {}) == existing_file_problems(bundle, ()) == []
    (tmp_path / "in/one more").touch()
    (problem,) = existing_file_problems(bundle, ())
    assert problem.line == 5 and "101 files" in problem.text
    assert existing_file_problems(bundle, {"a"}) == []
    assert existing_file_problems(bundle, {f"{tmp_path}/in/*"}) == []
    assert existing_file_problems(bundle_with(tmp_path, f"{SOUND}, existing: take"), ()) == []
