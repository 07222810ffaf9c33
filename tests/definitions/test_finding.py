"""Which files a path stands for, and what their source and folder are."""

import os

import pytest

from rota.definitions.loading import load

SETTINGS = "source: s\ndefaults: {retries: 2}"


def job(name):
    return f"jobs: {{{name}: {{run: x}}}}"


def sources(*paths, **options):
    bundle = load(paths, **options)
    assert bundle.problems == []
    return {name: entry.source for (_, name), entry in bundle.entries.items()}


@pytest.mark.parametrize("path", ["e", "e/a.yaml", "e/sub", "e/sub/_rota.yaml", "e/sub/..", "in"])
def test_any_part_of_an_estate_stands_for_all_of_it(write, path):
    write({"e/_rota.yaml": SETTINGS, "e/a.yaml": job("a")})
    write({"e/sub/_rota.yaml": "{}", "e/sub/b.yaml": job("b"), "beside.yaml": job("c")})
    os.symlink("e/sub", "in")
    assert sources(path) == sources(path, "e/sub/b.yaml") == {"a": "s", "b": "s"}
    assert os.path.normpath(load([path]).entries["job", "a"].file) == "e/a.yaml"


def test_estates_side_by_side_are_a_source_each(write, tmp_path):
    write({"one/_rota.yaml": "environments: {prod: {}}", "one/a.yaml": job("a")})
    write({"two/_rota.yaml": SETTINGS, "two/b.yaml": job("b"), "c.yaml": job("c")})
    found = sources(".", env="prod")
    assert found == {"a": str(tmp_path / "one"), "b": "s", "c": str(tmp_path / "c.yaml")}
    assert [root.environment for root in load(["."], "prod").roots.values()] == ["prod", None]
    write({"one/_rota.yaml": SETTINGS})
    assert 'is also named "s"' in load(["."]).problems[0].text


def test_an_estate_with_no_definitions_is_refused(write):
    write({"e/_rota.yaml": SETTINGS, "a.yaml": job("a")})
    for path in ("e", "."):
        assert [str(each) for each in load([path]).problems] == [
            "e: no definitions are in this folder"
        ]


@pytest.mark.parametrize("path", ["_drafts/b.yaml", "old/b.yaml", "b.txt"])
def test_a_file_that_the_estate_passes_over_stands_alone(write, tmp_path, path):
    write({"_rota.yaml": f"{SETTINGS}\nignore: old/", "a.yaml": job("a"), path: job("b")})
    assert sources(".") == {"a": "s"}
    assert sources(path) == {"b": str(tmp_path / path)}
    assert "passes over it" in load([path]).warnings[0].text


@pytest.mark.parametrize("reason", ["home", "temporary", "another user"])
def test_a_stray_file_of_settings_does_not_take_over(write, tmp_path, monkeypatch, reason):
    write({"up/_rota.yaml": SETTINGS, "up/mine/a.yaml": job("a")})
    if reason == "home":
        monkeypatch.setenv("HOME", str(tmp_path / "up"))
    elif reason == "temporary":
        os.chmod("up", 0o1777)
    elif os.geteuid() == 0:
        os.chown("up/_rota.yaml", 4321, -1)
    else:
        pytest.skip("only root can give a file away")
    assert sources("up/mine") == {"a": str(tmp_path / "up/mine/a.yaml")}
    assert reason in load(["up/mine"]).warnings[0].text
    assert sources("up") == {"a": "s"}


def test_the_search_stops_at_the_top_of_a_repository(write, tmp_path):
    write({"_rota.yaml": SETTINGS, "repo/.git/HEAD": "", "repo/sub/a.yaml": job("a")})
    assert sources("repo") == sources("repo/sub") == {"a": str(tmp_path / "repo/sub/a.yaml")}


def test_other_yaml_is_named_once_and_can_be_ignored(write):
    other = {"compose.yml": "version: 3\nservices: {}", "data/x/rows.yaml": "- a", "ci.yml": "!x y"}
    write({"_rota.yaml": SETTINGS, "a.yaml": job("a"), **other})
    problems = load(["."]).problems
    assert sorted(each.file for each in problems if "`ignore`" in each.text) == sorted(other)
    assert len(problems) == 3
    write({"_rota.yaml": "source: s\nignore: ['*.yml', ./data]"})
    assert sources(".") == {"a": "s"}


def test_settings_that_an_editor_saved_as_text_get_a_warning(write):
    write({"_rota.yaml.txt": SETTINGS, "a.yaml": job("a")})
    assert "Take the .txt off" in load(["."]).warnings[0].text


def test_a_link_stays_in_the_source_and_the_folder(write, tmp_path, monkeypatch):
    write({"rel/1/a.yaml": job("a"), "rel/b.yaml": job("b")})
    os.symlink("rel/1", "current")
    current, bundle = str(tmp_path / "current"), load(["current"])
    assert bundle.folders == {bundle.entries["job", "a"].spec.folder} == {current}
    monkeypatch.chdir("current")
    assert sources(".") == {"a": str(tmp_path / "rel/1/a.yaml")}  # $PWD is out of date
    monkeypatch.setenv("PWD", current)
    assert sources(".") == {"a": f"{current}/a.yaml"}
    assert sources("../b.yaml") == {"b": str(tmp_path / "rel/b.yaml")}


def test_a_linked_file_has_the_folder_that_it_leads_to(write, tmp_path):
    write({"cfg/..one/jobs.yaml": job("a")})
    os.symlink("..one", "cfg/..data")
    os.symlink("..data/jobs.yaml", "cfg/jobs.yaml")
    entry = load(["cfg"]).entries["job", "a"]
    assert (entry.source, entry.spec.folder) == (
        str(tmp_path / "cfg/jobs.yaml"),
        str(tmp_path / "cfg/..data"),
    )


def test_a_linked_folder_is_followed_and_nothing_is_read_twice(write, tmp_path):
    write({"jobs/own/a.yaml": job("a"), "team/b.yaml": job("b"), "beside.yaml": job("c")})
    links = {"jobs/team": "../team", "jobs/again": "own", "jobs/up": "..", "team/back": "../jobs"}
    for link, target in (links | {"jobs/0.yaml": "own/a.yaml"}).items():
        os.symlink(target, link)
    assert sources("jobs") == {
        "a": str(tmp_path / "jobs/own/a.yaml"),
        "b": str(tmp_path / "jobs/team/b.yaml"),
    }


def test_a_broken_link_is_never_passed_in_silence(write):
    write({"a.yaml": job("a")})
    os.symlink("gone", "team")
    assert "leads to gone" in load(["."]).warnings[0].text
    write({"_rota.yaml": SETTINGS})
    assert "leads to gone" in load(["."]).problems[0].text
    write({"_rota.yaml": "ignore: team"})
    assert load(["."]).problems == []
    os.symlink("b.yaml", "b.yaml")
    assert [each.file for each in load(["."]).problems] == ["b.yaml"]
