import os
import pwd

import pytest

from rota.engine.files import states
from rota.engine.files.states import FileState, file_state


def write(folder, *names, text="abc"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def waiting_for(site, keys, more=""):
    site.define(f"jobs: {{a: {{run: x, wait_for: {{stable: 2s, {keys}}}{more}}}}}")
    site.add_node()
    run = site.start("a")
    site.pass_time(5)
    return run


@pytest.mark.parametrize(
    "path, is_met",
    [
        ("in/day_1", True),
        ("in/day_1/", True),
        ("in/day_*", True),
        ("in/*/", True),
        ("in/**", True),
        ("in/**/*.csv", True),
        ("in/day_1/parts/**/*.csv", True),
        ("**/parts/a.csv", True),
        ("in/*", False),
        ("in/**/*.txt", False),
    ],
)
def test_folders_and_patterns_of_any_depth(tmp_path, path, is_met):
    write(tmp_path, "in/day_1/parts/a.csv", "in/.cache/b.txt")
    for name in ("up", "up_again"):
        (tmp_path / "in/day_1/parts" / name).symlink_to("..")
    state = file_state(f"{tmp_path}/{path}")
    assert (state and (state.size, state.obstacle)) == ((3, None) if is_met else None)


def test_a_folder_is_as_big_as_its_files_and_changes_with_any_of_them(tmp_path):
    write(tmp_path, "in/a.csv", "in/deep/b.csv", "in/.c.csv.part")
    write(tmp_path, "in/_SUCCESS", text="")
    before = file_state(f"{tmp_path}/in")
    write(tmp_path, "in/.c.csv.part", text="growing")
    after = file_state(f"{tmp_path}/in")
    assert (before.size, after.size) == (6, 6) and before.mark != after.mark


def test_too_many_files_and_a_pipe_are_named_as_the_cause(tmp_path, monkeypatch):
    write(tmp_path, "in/a", "in/b", "in/c")
    os.mkfifo(tmp_path / "pipe")
    monkeypatch.setattr(states, "MAX_FILES", 2)
    for path in ("in", "in/*", "in/**/z"):
        assert "more than 2 files" in file_state(f"{tmp_path}/{path}").obstacle
    assert "neither a plain file" in file_state(f"{tmp_path}/pipe").obstacle


def test_a_tilde_is_the_nodes_home(site, tmp_path, monkeypatch):
    write(tmp_path, "home [old]/drop/a.csv")
    monkeypatch.setenv("HOME", f"{tmp_path}/home [old]")
    assert site.state(waiting_for(site, "file: ~/drop/*.csv")) == "running"


def test_a_tilde_is_the_home_of_the_jobs_user(site, tmp_path, monkeypatch):
    write(tmp_path, "feeds/a.csv")
    account = pwd.struct_passwd(("feeds", "x", 1234, 1234, "", f"{tmp_path}/feeds", "/bin/sh"))
    monkeypatch.setattr(pwd, "getpwnam", {"feeds": account}.__getitem__)
    assert site.state(waiting_for(site, "file: ~/a.csv", ", user: feeds")) == "running"
    assert file_state("~other/a.csv").obstacle == "the node has no user named other"


def test_an_empty_folder_is_waited_for_and_the_run_says_why(site, tmp_path):
    write(tmp_path, "drop/.gitkeep")
    run = waiting_for(site, f"file: {tmp_path}/drop")
    assert site.state(run) == "waiting/file"
    assert "drop is a folder with no file in it" in site.get(run).message
    write(tmp_path, "drop/a.csv")
    site.pass_time(5)
    assert site.state(run) == "running"


def test_a_path_that_cannot_be_looked_at_holds_up_only_its_own_run(site):
    def probe(path):
        if path.endswith("bad"):
            raise RecursionError("too deep")
        return FileState(1, "mark", 60.0)

    site.define("jobs: {a: {run: x, wait_for: {file: bad}}, b: {run: x, wait_for: {file: good}}}")
    site.add_node(file_state=probe)
    stuck, other = site.start("a"), site.start("b")
    site.pass_time(3)
    assert site.state(other) == "running" and "too deep" in site.get(stuck).message


def test_a_transfer_in_a_hidden_folder_and_a_pipe_are_no_delivery(tmp_path):
    write(tmp_path, ".drop/.~tmp~/deep/a.csv")
    os.mkfifo(tmp_path / ".drop/pipe")
    assert "no file in it" in file_state(f"{tmp_path}/.drop").obstacle
    write(tmp_path, ".drop/b.csv")
    before = file_state(f"{tmp_path}/.drop/")
    write(tmp_path, ".drop/.~tmp~/deep/a.csv", text="growing")
    after = file_state(f"{tmp_path}/.drop/")
    assert (before.size, after.size) == (3, 3) and before.mark != after.mark


def test_a_folder_that_may_be_entered_but_not_listed_is_named_as_the_cause(tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied", str(path))

    write(tmp_path, "in/a.csv")
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        found = [file_state(f"{tmp_path}/in/{name}") for name in ("*.csv", "**/*.csv", "b.csv")]
    cause = f"the node may not read {tmp_path}/in"
    assert [state and state.obstacle for state in found] == [cause, cause, None]


@pytest.mark.parametrize("comes, state", [(True, "running"), (False, "killed/timeout")])
def test_a_file_is_looked_for_before_a_wait_times_out(site, comes, state):
    site.define("jobs: {a: {run: x, wait_for: {file: f.csv, stable: 0s, timeout: 1h}}}")
    run = site.start("a")
    if comes:
        (site.folder / "f.csv").write_text("x")
    site.jump(2 * 3600)
    site.pass_time(5)
    assert site.state(run) == state
