"""`matrix`, and how it and `vars` are filled in."""

import json
import random

import pytest

from rota.definitions.estates import allowance
from rota.model.expressions import evaluate, holds, render

VARS = """
    vars:
      regions: [north, south]
      n: 3
      version: 1.10
      live: true
      answer: no
      nothing: null
      blank: ""
      brace: "{{ date }}"
      limits: {north: 1, south: -2}
"""


def test_a_matrix_makes_jobs_schedules_calls_and_dependencies(estate):
    found = estate(
        VARS,
        """
        jobs:
          load-${{ matrix.region }}-${{ matrix.hour }}:
            matrix: {region: "${{ vars.regions }}", hour: [6, 18]}
            schedule: 0 ${{ matrix.hour }} * * *
            env: {"${{ upper(matrix.region) }}_LIMIT": "${{ vars.limits[matrix.region] }}"}
            run: x
          total:
            after: {job: "load-${{ matrix.r }}-6", matrix: {r: "${{ vars.regions }}"}}
            steps:
              - name: all
                calls:
                  - name: ${{ matrix.r }}
                    job: load-${{ matrix.r }}-18
                    matrix: [{r: north}, {r: south}]
        locks:
          ${{ matrix.r }}: {matrix: [{r: north, units: 2}], units: "${{ matrix.units }}"}
        """,
    )
    entries, total = found.bundle.entries, found.job("total")
    assert found.problems == []
    assert found.job("load-south-18")["env"] == {"SOUTH_LIMIT": "-2"}
    assert entries["schedule", "load-north-18"].spec.when == ("0 18 * * *",)
    assert total["after"] == [{"job": "load-north-6"}, {"job": "load-south-6"}]
    assert [call["job"] for call in total["steps"][0]["calls"]] == [
        "load-north-18",
        "load-south-18",
    ]
    assert entries["lock", "north"].spec.units == 2


def test_a_matrix_needs_no_estate_and_an_inner_one_sees_the_outer(estate):
    found = estate(
        None,
        """
        jobs:
          ${{ matrix.land }}:
            matrix: [{land: uk, towns: [leeds, york]}]
            steps:
              - matrix: {town: "${{ matrix.towns }}"}
                name: ${{ matrix.town }}
                run: [go, "${{ matrix.land }}/${{ matrix.town }}"]
        """,
    )
    assert [step["run"][1] for step in found.job("uk")["steps"]] == ["uk/leeds", "uk/york"]


def test_with_no_estate_and_no_matrix_the_words_mean_nothing(estate):
    keys = {
        "description": "Not ${{ vars.x }} or ${{ matrix.y }}",
        "params": {"matrix": {"type": "string", "default": "${{ vars.z }}"}},
        "run": "x",
        "env": {"matrix": "${{params.matrix}}"},
    }
    found = estate(None, json.dumps({"jobs": {"a": keys}}))
    assert found.problems == []
    assert found.job("a") == keys | {"timezone": "UTC"}


@pytest.mark.parametrize(
    "written, value",
    [
        ("${{ vars.regions }}", ["north", "south"]),
        ("${{ vars.limits }}", {"north": 1, "south": -2}),
        ("${{ vars.n * 2 }}", 6),
        ("${{ vars.live }}", True),
        ("v${{ vars.version }}/${{ vars.live }}", "v1.10/true"),
        ("${{ vars.n }}/${{ date }}", "3/${{ date }}"),
        ("${{ params.k + vars.n }}", "${{ params.k + 3 }}"),
        ("${{ vars.blank }}${{params.k}}", "${{ str(params.k) }}"),
        ("${{ params.vars }} ${{ 'vars' }}", "${{ params.vars }} ${{ 'vars' }}"),
    ],
)
def test_what_a_value_comes_to(estate, written, value):
    job = {"run": "x", "params": {"p": {"type": "json", "default": [written]}}}
    assert estate(VARS, json.dumps({"jobs": {"a": job}})).job("a")["params"]["p"]["default"] == [
        value
    ]


@pytest.mark.parametrize(
    "written, condition",
    [
        ("vars.live", "true"),
        ("${{ vars.n > 5 }}", "false"),
        ('vars.live and steps.a.status == "failed"', "True and steps.a.status == 'failed'"),
    ],
)
def test_a_condition_can_name_vars(estate, written, condition):
    steps = [{"name": "a", "run": "x"}, {"name": "b", "run": "x", "if": written}]
    found = estate(VARS, json.dumps({"jobs": {"a": {"steps": steps}}}))
    assert found.problems == []
    assert found.job("a")["steps"][1]["if"] == condition


@pytest.mark.parametrize(
    "keys, cause",
    [
        ("run: echo ${{ vars.n }}", "as in env:"),
        ("run: ${{ vars.version }}", "as in env:"),
        ("cwd: ${{ vars.regoins }}", 'Did you mean "regions"?'),
        ("cwd: ${{ vars.limits.east }}", 'vars.limits has no "east"'),
        ("cwd: ${{ vars.n + }}", "cannot read the expression"),
        ("cwd: ${{ vars.n }", "has no }}"),
        ("cwd: ${{ matrix.n }}", "no matrix here"),
        ("cwd: a/${{ vars.nothing }}", "has no value"),
        ("cwd: $${{ vars.brace }}", "never expanded again"),
        ("cwd: ${{ '$' + vars.brace }}", "never expanded again"),
        ("timeout: ${{ vars.n * 2 }}", "needs a unit"),
        ("if: vars.answer", "is the text 'no'"),
        ("if: vars.answer and date.day > 1", "is the text 'no'"),
        ("if: str(date) == '${{ vars.n }}'", "is an expression already"),
        ("env: {'A${{ vars.n }}': a, A3: b}", 'two keys here come to "A3"'),
        ("matrix: {a: [1, 2]}", "Put ${{ matrix.a }} in the name"),
        ("matrix: [{a: 1}, {a: 1}]", "the same entry twice"),
        ("matrix: [north]", "each value needs a name"),
        ("matrix: {a: []}", "one or more values"),
        ("matrix: []", "it is empty"),
        ("matrix: {a: ['${{ date }}']}", "never expanded again"),
    ],
)
def test_a_mistake_is_refused_at_its_line(estate, keys, cause):
    text = f"jobs:\n  a:\n    steps:\n    - {keys}\n      name: s\n      shell: sh\n"
    (problem,) = estate(VARS, text + ("" if "run:" in keys else "      run: x")).problems
    assert problem.startswith("jobs.yaml:4: job a: ") and cause in problem


@pytest.mark.parametrize(
    "keys, line",
    [
        ("run: x\n    retires: 1", 5),
        ("run: x\n    after: extrct-${{ matrix.r }}", 5),
        ("run: x\n    schedule: 0 99 * * *", 5),
        ("run: x\n    cwd: ${{ matrix.q }}", 5),
        ("steps:\n    - {matrix: {s: [x, y]}, name: '${{ matrix.s }}', job: '${{ matrix.s }}'}", 5),
        ("run: x\n    timeout: ${{ matrix.r }}", 3),
    ],
)
def test_a_mistake_in_a_matrix_is_reported_once(estate, keys, line):
    text = f"jobs:\n  j-${{{{ matrix.r }}}}:\n    matrix: {{r: [a, b, c]}}\n    {keys}"
    (problem,) = estate(None, text).problems
    assert problem.startswith(f"jobs.yaml:{line}: ")


def test_a_huge_product_is_refused_without_being_built(estate):
    matrix = {f"k{n}": list(range(100)) for n in range(20)}
    (problem,) = estate(None, json.dumps({"jobs": {"a": {"matrix": matrix}}})).problems
    assert "at most 10,000 entries" in problem


@pytest.mark.parametrize(
    "settings, keys",
    [
        ("{}", "matrix: {n: MANY}"),
        ("vars: {many: MANY}", "cwd: '${{ len(vars.many) }}', tags: '${{ vars.many }}'"),
        ("defaults: {pass_env: MANY}", "run: x"),
    ],
)
def test_what_is_added_has_one_limit_in_all(estate, monkeypatch, settings, keys):
    monkeypatch.setattr(allowance, "MAX_ADDED_VALUES", 1000)
    many, name = str(list(range(300))), "-${{ matrix.n }}" if "matrix" in keys else ""
    jobs = "jobs:\n" + "".join(f"  j{n}{name}: {{{keys}}}\n" for n in range(9))
    (problem,) = estate(settings.replace("MANY", many), jobs.replace("MANY", many)).problems
    assert "can add at most 1,000 values" in problem


def test_filling_early_gives_what_filling_all_at_once_would(estate):
    chance = random.Random(7)
    marks = ["a", " ", "}}", "{", "'", "\\", "\n", "é", "#", "vars.t0"]
    texts = {f"t{n}": "".join(chance.choices(marks, k=4)) + "." for n in range(30)}
    scope = {"vars": texts | {"n": -4, "m": {"k": [1, 2]}}, "params": {"s": "k", "i": 1}}
    forms = [
        "vars.T + params.s",
        "vars.T if params.i > vars.n else params.s",
        "len(vars['T']) - vars.n * params.i",
        "vars.m[params.s][params.i]",
        "params.s in vars.m and vars.T",
        "{'a': vars.m}['a'][params.s]",
        "upper(vars.T)",
    ]
    sources = [chance.choice(forms).replace("T", chance.choice([*texts])) for _ in range(200)]
    templates = [f"<${{{{ {source} }}}}>" for source in sources]
    steps = [
        {"name": f"s{n}", "if": source, "run": ["x", template]}
        for n, (source, template) in enumerate(zip(sources, templates, strict=True))
    ]
    job = {"params": {"s": "string", "i": "int"}, "steps": steps}
    found = estate(json.dumps({"vars": scope["vars"]}), json.dumps({"jobs": {"a": job}}))
    later = {"params": scope["params"]}
    assert found.problems == []
    for step, source, template in zip(found.job("a")["steps"], sources, templates, strict=True):
        assert render(step["run"][1], later) == render(template, scope)
        assert holds(step["if"], later) == bool(evaluate(source, scope))


def test_a_matrix_stores_what_writing_it_out_would(estate):
    chance = random.Random(3)
    choices = {
        "retries": "@n",
        "env": {"R": "in-@r", "V_@r": "@n"},
        "description": "@r of @n",
        "schedule": {"when": "@n 6 * * *"},
        "tags": ["@r", "all"],
        "wait_for": [{"file": "/in/@r.csv"}],
    }
    for _ in range(20):
        keys = json.dumps(dict(chance.sample(list(choices.items()), 3)) | {"run": ["x", "@r"]})
        matrix = {"r": chance.sample("abcd", 2), "n": chance.sample(range(60), 2)}
        job = json.loads(keys.replace("@r", "${{ matrix.r }}").replace("@n", "${{ matrix.n }}"))
        short = {"${{ matrix.r }}${{ matrix.n }}": job | {"matrix": matrix}}
        long = {
            f"{r}{n}": json.loads(keys.replace("@r", r).replace("@n", str(n)))
            for r in matrix["r"]
            for n in matrix["n"]
        }
        made, written = (estate(None, json.dumps({"jobs": jobs})) for jobs in (short, long))
        assert made.problems == []
        assert made.stored() == written.stored()


def test_matrices_within_matrices_are_refused_before_any_is_filled_in(estate):
    many = {"n": list(range(2000))}
    step = {"matrix": many, "name": "${{ matrix.misspelt }}", "run": "x"}
    jobs = {"j${{ matrix.n }}": {"matrix": {"n": list(range(300))}, "steps": [step]}}
    (problem,) = estate(None, json.dumps({"jobs": jobs})).problems
    assert "can add at most 2,000,000 values" in problem
