"""A dedicated job is taken only by a node that names its queue."""

import pytest

from rota.testing import rehearse

DEDICATED = "queue: hr, dedicated: true"


def begun(engine):
    return [attempt.run for attempt in engine.runner.begun]


def test_it_waits_for_a_node_that_names_its_queue_at_every_attempt(site):
    site.define(f"jobs: {{a: {{run: x, retries: 1, {DEDICATED}}}, b: {{run: x, queue: hr}}}}")
    anyone, _ = site.add_node(), site.add_node(queues=["other"])
    run, plain = site.start("a"), site.start("b")
    (fact,) = (each for each in site.client.why(run).facts if each.about == "node")
    assert "no live node serves the queue hr by name" in fact.text
    assert fact.remedy == "rota serve --queue hr"
    site.pass_time(6)
    assert [each.run for each in site.client.events(types="run.stranded")] == [run]
    own = site.add_node(queues=["hr"])
    site.settle()
    assert [each.nodes for each in site.client.queues() if each.name == "hr"] == [[own.node]]
    assert "hr by name" in site.client.drain(own.node).warnings[0]
    site.end(run, 1)
    assert (begun(anyone), begun(own), site.state(run)) == ([plain], [run], "queued")


def test_a_step_is_dedicated_with_the_queue_of_its_chain_or_by_its_own_word(site):
    site.define("""
        jobs:
          other: {run: x}
          night:
            queue: hr
            dedicated: true
            steps:
              - name: all
                calls:
                  - {name: inherits, steps: [{name: deep, run: x}]}
                  - {name: opts_out, run: x, dedicated: false}
                  - {name: moves, run: x, queue: it}
                  - {name: own_word, run: x, queue: it, dedicated: true}
                  - {name: calls, job: other}
    """)
    site.add_node(slots=8)
    run = site.start("night")
    assert site.state(run) == "queued"
    site.add_node(slots=0, queues=["hr"])
    site.settle()
    assert sorted(site.running()) == ["moves", "opts_out", "other"]
    site.add_node(queues=["hr", "it"])
    site.settle()
    assert {"deep", "own_word"} < site.running().keys()


@pytest.mark.parametrize(
    "keys", ["external: {adapter: ssh, host: h, command: x}", "run: x, listeners: ['os:getcwd']"]
)
def test_no_other_node_calls_its_adapter_or_its_listener(site, keys):
    site.define(f"jobs: {{a: {{{keys}, {DEDICATED}}}}}")
    anyone, own = site.add_node(), site.add_node(slots=0, queues=["hr"])
    site.start("a")
    assert (len(begun(anyone)), len(begun(own))) == (0, 1)


@pytest.mark.parametrize(
    "keys",
    [
        "wait_for: {file: in.csv, stable: 0s}",
        "schedule: {each_file: in/*.csv, param: file, stable: 0s}",
    ],
)
def test_no_other_node_looks_for_its_files(site, keys):
    site.write("in/keep", "")
    site.define(f"jobs: {{a: {{run: x, params: {{file: {{default: ''}}}}, {keys}, {DEDICATED}}}}}")
    site.add_node()
    if "wait_for" in keys:
        site.start("a")
    site.write("in.csv", "x"), site.write("in/a.csv", "x")
    site.pass_time(3)
    assert [run.status for run in site.runs()] == (["waiting"] if "wait_for" in keys else [])
    site.add_node(queues=["hr"])
    site.pass_time(8)
    assert [run.status for run in site.runs()] == ["running"]


def test_a_rehearsal_plays_it(tmp_path):
    path = tmp_path / "jobs.yaml"
    path.write_text(f"jobs: {{a: {{run: x, schedule: 0 22 * * *, {DEDICATED}}}}}")
    assert [run.status for run in rehearse(path, "2027-05-01", "2027-05-01").runs] == ["succeeded"]


def test_rota_run_must_be_told_that_this_is_the_machine(real):
    real.write("tasks.py", "def submit(ctx):\n    ctx.wait(ctx.submit('a'))\n")
    real.write(
        "jobs.yaml",
        f"""
        jobs:
          a: {{run: echo a >> trace, {DEDICATED}}}
          night: {{steps: [{{name: first, run: echo first >> trace}}, {{name: then, job: a}}]}}
          parent: {{call: 'tasks:submit'}}
        """,
    )
    assert "--queue hr" in real.rota("run", "jobs.yaml", "night", "--queue", "it", code=2).stderr
    real.rota("run", "jobs.yaml", "parent")
    (child,) = real.client.runs(job="a")
    assert child.status == "failed" and "--queue hr" in child.message and real.trace() == []
    real.rota("run", "jobs.yaml", "night", "--queue", "hr")
    assert real.trace() == ["first", "a"]
