"""Files that are used where they lie: behind links, and on a node that has missed a change."""

import shutil

import pytest

from rota.errors import DefinitionError
from rota.operations.definitions.files import apply_unless_older
from rota.operations.definitions.reading import Files
from rota.operations.session import Session

from support.releases import deploy


def names(site):
    return [job.name for job in site.client.jobs()]


def point(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target)
    return link


def jobs(*its, command="x"):
    return "jobs: {" + ", ".join(f"{name}: {{run: {command}}}" for name in its) + "}"


@pytest.fixture
def two_folders(site):
    for name, text in {"1/a": jobs("stays"), "1/b": jobs("goes"), "2/a": jobs("stays")}.items():
        site.write(f"{name}.yaml", text)
    return point(site.folder / "current", "1")


def test_switching_a_link_is_an_ordinary_change(site, two_folders):
    site.client.apply(two_folders)
    done = site.client.apply(point(two_folders, "2"))
    assert (done.retired, done.changed, done.unchanged) == (["job goes"], [], 1)


def test_a_source_that_was_stored_with_its_links_resolved_keeps_its_entries(site, two_folders):
    site.client.apply(site.folder / "1")
    (site.folder / "1/b.yaml").unlink()
    assert site.client.apply(two_folders).retired == ["job goes"]
    assert site.client.jobs()[0].source == str(two_folders / "a.yaml")


def test_a_take_over_names_what_the_old_source_still_has(site):
    site.define(jobs("a", "b"), "old.yaml")
    done = site.client.apply(site.write("new.yaml", jobs("a")), take_over=True)
    assert done.warnings == [f"{site.folder}/old.yaml still has job b. They stay in force."]


def test_removing_a_link_retires_what_it_led_to(site):
    site.write("enabled/own.yaml", jobs("own"))
    site.write("available/file.yaml", jobs("file"))
    site.write("available/team/a.yaml", jobs("team"))
    for name in ("file.yaml", "team"):
        point(site.folder / "enabled" / name, f"../available/{name}")
    site.client.apply(site.folder / "enabled")
    assert names(site) == ["file", "own", "team"]
    for name in ("file.yaml", "team"):
        (site.folder / "enabled" / name).unlink()
    site.client.apply(site.folder / "enabled")
    assert names(site) == ["own"]


def test_files_that_become_an_estate_keep_their_entries(site):
    site.write("estate/a.yaml", jobs("a", "b"))
    site.client.apply(site.folder / "estate")
    site.write("estate/_rota.yaml", "source: finance")
    done = site.client.apply(site.write("estate/a.yaml", jobs("a")))
    assert (done.retired, site.client.jobs()[0].source) == (["job b"], "finance")


def restart(site, files):
    shutil.rmtree(site.folder / "jobs", ignore_errors=True)
    for name, text in files.items():
        site.write(f"jobs/{name}.yaml", text)
    site.now += 60
    return apply_unless_older(Session(site.database), Files.at([site.folder / "jobs"]), False)


@pytest.mark.parametrize(
    "newer",
    [
        {"a": jobs("pay", command="new")},
        {"a": jobs("pay", "tax")},
        {"a": jobs("pay"), "b": jobs("tax")},
        {"a": jobs("tax")},
    ],
)
def test_a_node_applies_new_files_but_not_those_that_the_site_has_gone_on_from(site, newer):
    older = {"a": jobs("pay")}
    restart(site, older)
    site.client.set_log_level("pay", "debug")
    assert restart(site, older).unchanged == 1
    restart(site, newer)
    stored = site.client.jobs()
    assert "use `rota apply`" in restart(site, older)
    assert site.client.jobs() == stored
    site.client.apply(site.folder / "jobs")
    assert (names(site), restart(site, older).unchanged) == (["pay"], 1)
    assert restart(site, {"a": jobs("pay", "third")}).added == ["job third"]


def test_a_node_leaves_a_deployed_source_alone(site):
    deploy(site, jobs("pay"), "v1")
    told = apply_unless_older(Session(site.database), Files.at([site.folder / "finance"]), False)
    assert "is deployed" in told


def test_apply_asks_at_once_about_many_files_that_are_there_already(site):
    for number in range(101):
        site.write(f"in/{number}", "x")
    text = "jobs: {a: {run: x, params: {f: string}, schedule: {each_file: in/*, param: f%s}}}"
    with pytest.raises(DefinitionError, match="101 files"):
        site.define(text % "")
    assert site.define(text % ", existing: ignore").added == ["schedule a", "job a"]


def test_applying_a_folder_retires_an_estate_that_has_gone_from_it_and_no_other(site):
    for name in ("all/kept", "all/gone", "elsewhere"):
        site.write(f"{name}/_rota.yaml", f"source: {name.removeprefix('all/')}")
        site.client.apply(site.write(f"{name}/a.yaml", jobs(name.removeprefix("all/"))))
    for name in ("all/gone", "elsewhere"):
        shutil.rmtree(site.folder / name)
    assert site.client.apply(site.folder / "all").retired == ["job gone"]


def test_a_copy_of_old_files_at_another_path_is_no_newer(site):
    for folder, job in (("old", "pay"), ("new", "tax"), ("copy", "pay")):
        site.write(f"{folder}/_rota.yaml", "source: finance")
        site.write(f"{folder}/a.yaml", jobs(job))
        site.now += 60
        apply_unless_older(Session(site.database), Files.at([site.folder / folder]), False)
    assert names(site) == ["tax"]
