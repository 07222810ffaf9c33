"""What `dedicated`, `fail_on_output`, `start_by` and `warn_after` accept."""

import pytest

import rota


@pytest.mark.parametrize(
    "keys, words",
    [
        ("run: x, dedicated: true", "dedicated needs a queue"),
        ("steps: [{name: s, run: x, dedicated: true}]", "dedicated needs a queue"),
        ("steps: [{name: s, job: b, dedicated: true}]", "put it on the job b"),
        ("steps: [{name: s, run: x}], fail_on_output: x", "put it on the step"),
        ("call: 'os:getcwd', fail_on_output: x", "is for commands"),
        ("external: {adapter: ssh, host: h, command: x}, fail_on_output: x", "the adapter ssh"),
        ("run: x, fail_on_output: ['**']", "matches every line"),
        ("run: x, fail_on_output: ['']", "matches every line"),
        ('run: x, fail_on_output: "a\\nb"', "has a line break"),
        ("run: x, fail_on_output: '${{ date }}'", "plain text"),
        ("run: x, start_by: soon", "a time of day, such as 06:00, or a duration"),
        ("run: x, start_by: '25:00'", "cannot read the time"),
        ("run: x, start_by: 0s", "above zero"),
        ("run: x, warn_after: 0s", "above zero"),
    ],
)
def test_a_mistake_is_named(tmp_path, keys, words):
    path = tmp_path / "jobs.yaml"
    path.write_text(f"jobs: {{a: {{{keys}}}, b: {{run: x}}}}")
    with pytest.raises(rota.DefinitionError, match=words):
        rota.connect(tmp_path / "rota.db").check(path)


def test_defaults_reach_what_they_fit_and_can_be_opted_out_of(site):
    site.write("estate/_rota.yaml", "defaults: {dedicated: true, fail_on_output: ERROR}")
    site.write(
        "estate/jobs.yaml",
        """
        jobs:
          far: {run: x, queue: hr}
          near: {call: 'os:getcwd', dedicated: false}
          night:
            dedicated: null
            steps:
              - name: all
                calls:
                  - {name: here, run: x}
                  - {name: there, run: x, queue: hr}
                  - {name: free, run: x, queue: hr, dedicated: null, fail_on_output: null}
        """,
    )
    site.client.apply(site.folder / "estate")
    for job in ("far", "near", "night"):
        site.start(job)
    patterns = {each.body.job: each.body.fail_on_output for each in site.runner.attempts}
    assert patterns == {"near": (), "night/all/here": ("ERROR",), "night/all/free": ()}
