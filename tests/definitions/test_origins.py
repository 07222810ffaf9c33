"""A job as it comes out, and the schema of the files that it comes from."""

import json
import textwrap

import click
import jsonschema
import pytest
import yaml

from rota.cli.definitions.printing import traced_job
from rota.definitions.origins import trace_job
from rota.definitions.schema import json_schema
from rota.errors import NotFoundError
from rota.model.views import plain

SETTINGS = """
    source: finance
    team: books
    ignore: [compose.yml]
    x-note: anything
    vars: {ledger: test, regions: [north, south], tries: 2}
    defaults:
      timeout: 4h
      retries: ${{ vars.tries }}
      schedule: {missed: all}
    environments:
      prod: {vars: {ledger: live}, defaults: {queue: night, timeout: null}}
      uat:
"""
JOBS = """
    jobs:
      load-${{ matrix.region }}:
        matrix: {region: "${{ vars.regions }}"}
        schedule: "@daily"
        env:
          LEDGER: ${{ vars.ledger }}
          FILE: ${{ matrix.region }}.csv
        run: ./load.sh
      total:
        keep: null
        log_level: ${{ "debug" if vars.ledger == "test" else "info" }}
        after: [{job: "load-${{ matrix.r }}", matrix: {r: [north, south]}}]
        steps:
          - {name: "${{ matrix.n }}", matrix: [{n: a}], run: x, retries: null}
"""


def test_each_key_is_shown_with_where_it_came_from(estate):
    traced = trace_job(estate(SETTINGS, JOBS, env="prod").bundle, "load-south")
    lines = [" ".join(line.split()) for line in click.unstyle(traced_job(traced)).splitlines()]
    assert [line for line in lines if not line.startswith("folder")] == [
        "source finance, environment prod",
        "",
        "job load-south # jobs.yaml:2, from the matrix of load-${{ matrix.region }}",
        "run: ./load.sh # jobs.yaml:8",
        "env.LEDGER: live # _rota.yaml:11, vars.ledger of environment prod, used at jobs.yaml:6",
        "env.FILE: south.csv # jobs.yaml:7, with matrix.region at _rota.yaml:5",
        "retries: 2 # _rota.yaml:5, vars.tries, used at _rota.yaml:8",
        "queue: night # _rota.yaml:11, defaults of environment prod",
        "team: books # _rota.yaml:2, settings",
        "timezone: UTC # set by Rota",
        "",
        "schedule load-south # jobs.yaml:4, from the matrix of load-${{ matrix.region }}",
        "job: load-south # jobs.yaml:4",
        'when: ["@daily"] # jobs.yaml:4',
        "timezone: UTC # set by Rota",
        "missed: all # _rota.yaml:9, defaults",
    ]
    assert json.loads(json.dumps(plain(traced)))["job"]["definition"]["queue"] == "night"


def test_an_unknown_job_gets_a_suggestion(estate):
    with pytest.raises(NotFoundError, match='Did you mean "load-north"'):
        trace_job(estate(SETTINGS, JOBS).bundle, "load-nort")


@pytest.fixture(scope="module")
def validator():
    schema = json_schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_the_schema_takes_what_loads(estate, validator):
    assert estate(SETTINGS, JOBS).problems == []
    for text in (SETTINGS, JOBS):
        validator.validate(yaml.safe_load(textwrap.dedent(text)))


@pytest.mark.parametrize(
    "text, is_valid",
    [
        ("jobs: {a: {steps: '${{ vars.steps }}', env: {A: null}, secrets: {B: null}}}", True),
        ("jobs: {a: {schedule: {when: x, count: '${{ matrix.n }}', calendar: null}}}", True),
        ("jobs: {a: {on: {'${{ vars.when }}': continue}, matrix: '${{ vars.all }}'}}", True),
        ("schedules: {a: {job: b, matrix: [{n: 1}]}}\nteam: t", True),
        ("locks: {a: {units: '${{ matrix.n }}', matrix: {n: [1]}}}", True),
        ("jobs: {a: {retries: '${{ params.n }}'}}", False),
        ("jobs: {a: {matrix: [north]}}", False),
        ("jobs: {a: {folder: x}}", False),
        ("defaults: {run: x}", False),
        ("defaults: {retries: many}", False),
        ("defaults: {schedule: {when: x}}", False),
        ("environments: {prod: {var: {}}}", False),
        ("defaults: {}\njobs: {}", False),
    ],
)
def test_the_schema_covers_estates(validator, text, is_valid):
    assert validator.is_valid(yaml.safe_load(text.replace("{on:", "{'on':"))) == is_valid
