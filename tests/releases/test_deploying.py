"""What a deploy and a rollback store, refuse and leave alone."""

import base64
import zlib
from operator import attrgetter

import pytest

import rota
from rota.definitions.loading import load
from rota.definitions.releases.portable import as_released
from rota.definitions.sending import to_send
from rota.errors import InvalidError, NotFoundError, StateError
from rota.model.releases import PIECE, digest_of
from rota.operations.definitions import deploying
from rota.operations.session import Session

from support.releases import checkout, counts, deploy

JOB = "jobs: {post: {run: sh post.sh}}"
ENVIRONMENTS = "vars: {ledger: test}\nenvironments: {prod: {vars: {ledger: live}}, uat: {}}"
WITH_LEDGER = 'jobs: {post: {run: x, env: {LEDGER: "${{ vars.ledger }}"}}}'


def current(site):
    return [each.label for each in site.client.releases() if each.current]


def ledger(site):
    return site.client.job_versions("post")[-1].definition["env"]["LEDGER"]


def test_the_same_content_is_the_same_release_from_any_folder(site):
    first = site.client.deploy(checkout(site, JOB, {"post.sh": "true"}), label="a")
    before, events = counts(site.database), len(list(site.client.events()))
    elsewhere = (site.folder / "finance").rename(site.folder / "other checkout")
    again = site.client.deploy(elsewhere)
    assert (again.release, again.changes[0].replaces) == (first.release, first.release.id)
    assert (counts(site.database), len(list(site.client.events()))) == (before, events)


def test_new_code_alone_makes_a_release_and_no_version_and_stores_only_what_is_new(site):
    files = {"post.sh": "true", "old.sh": "x", "big": "x" * (PIECE + 1)}
    site.client.deploy(checkout(site, JOB, files))
    before = counts(site.database)["pieces"]
    files = {"post.sh": "false", "lib/new.sh": "x", "big": files["big"]}
    done = site.client.deploy(checkout(site, JOB, files))
    assert attrgetter("added_files", "changed_files", "removed_files")(done.changes[0]) == (
        ["lib/new.sh"],
        ["post.sh"],
        ["old.sh"],
    )
    assert (done.definitions.unchanged, len(site.client.job_versions("post"))) == (1, 1)
    assert counts(site.database)["pieces"] == before + 1


def test_a_dry_run_stores_nothing(site):
    deploy(site, JOB, "v1")
    before = counts(site.database)
    done = site.client.deploy(checkout(site, "jobs: {pay: {run: x}}"), dry_run=True)
    assert (done.definitions.added, done.definitions.retired) == (["job pay"], ["job post"])
    assert (counts(site.database), done.release.current) == (before, False)


def test_a_deploy_that_is_cut_short_changes_nothing_and_its_pieces_go(site):
    deploy(site, JOB, "v1")
    before = counts(site.database)

    def interrupt(done):
        if done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        deploy(site, "jobs: {pay: {run: x}}", "v2", progress=interrupt)
    assert (current(site), [job.name for job in site.client.jobs()]) == (["v1"], ["post"])
    site.jump(23 * 3600)
    assert counts(site.database)["pieces"] > before["pieces"]
    site.jump(2 * 3600)
    assert counts(site.database) == before


def test_a_file_that_changes_during_the_deploy_stops_it(site):
    folder = checkout(site, JOB, {"post.sh": "true"})

    def edit(done):
        if done >= 0.2:
            (folder / "post.sh").write_text("exit")

    with pytest.raises(InvalidError, match=r"post\.sh changed while"):
        site.client.deploy(folder, progress=edit)


def test_rollbacks_go_further_back_and_never_to_one_that_was_rolled_back(site):
    for version in ("v1", "v2", "bad"):
        deploy(site, JOB, version)
    site.client.rollback("finance", reason="it broke")
    deploy(site, JOB, "v3")
    assert [site.client.rollback("finance").release.label for _ in "12"] == ["v2", "v1"]
    with pytest.raises(StateError, match="no release from before"):
        site.client.rollback("finance")
    assert site.client.rollback("finance", to="v3").release.label == "v3"
    bad = next(each.id for each in site.client.releases() if each.label == "bad")
    site.client.rollback("finance", to=bad[:6])
    assert current(site) == ["bad"]
    first = next(site.client.events(types="release.rolled_back"))
    assert (first.actor, first.note, first.data["replaces"]) == ("ann", "it broke", bad)
    with pytest.raises(NotFoundError, match='Did you mean "finance"'):
        site.client.rollback("finanse")


def test_a_rollback_brings_back_definitions_even_with_a_time_that_has_passed(site):
    deploy(site, "jobs: {once: {run: x, schedule: 'at 2027-01-04 09:00'}}", "v1")
    deploy(site, JOB, "v2")
    site.jump(86400)
    done = site.client.rollback("finance")
    assert (done.definitions.added, done.definitions.retired) == (
        ["schedule once", "job once"],
        ["job post"],
    )
    site.jump(60)
    assert site.runs() == []


def test_a_rollback_that_would_break_another_source_is_refused(site):
    deploy(site, "jobs: {}", "v1")
    deploy(site, JOB, "v2")
    deploy(site, "jobs: {pay: {run: x, after: post}}", "c1", source="claims")
    with pytest.raises(rota.DefinitionError, match="would break"):
        site.client.rollback("finance")
    assert sorted(current(site)) == ["c1", "v2"]


@pytest.mark.parametrize("way", ["apply", "deploy"])
def test_a_source_keeps_its_environment_unless_told(site, way):
    store = getattr(site.client, way)
    folder = checkout(site, WITH_LEDGER, settings=ENVIRONMENTS)
    store(folder, env="prod")
    store(folder)
    assert ledger(site) == "live"
    for other in ("uat", ""):
        with pytest.raises(StateError, match=r"in the environment prod.*--switch-env"):
            store(folder, env=other)
    assert site.client.check(folder).changed == []
    store(folder, env="", switch_env=True)
    assert ledger(site) == "test"
    with pytest.raises(StateError, match="in no environment"):
        store(folder, env="prod")


def test_a_rollback_does_not_change_the_environment_unasked(site):
    folder = checkout(site, WITH_LEDGER, settings=ENVIRONMENTS)
    site.client.deploy(folder, env="uat")
    site.client.deploy(folder, env="prod", switch_env=True)
    with pytest.raises(StateError, match="--switch-env"):
        site.client.rollback("finance")
    assert ledger(site) == "live"


def test_a_deployed_source_is_applied_only_on_purpose_and_can_go_back(site):
    release = deploy(site, JOB, "v1")
    with pytest.raises(StateError, match="is deployed"):
        site.client.apply(site.folder / "finance")
    site.client.apply(site.folder / "finance", take_over=True)
    assert (current(site), site.client.submit("post").release) == ([], None)
    site.client.rollback("finance")
    assert site.client.submit("post").release == release


@pytest.mark.parametrize(
    ("jobs", "files", "words"),
    [
        ("jobs: {a: {run: x, wait_for: {file: in/a.csv}}}", {}, r"jobs.yaml:1.*is relative"),
        ("jobs: {a: {run: x, notify: {to: {file: url}}}}", {}, "never holds a secret"),
        (
            "jobs: {a: {run: x, params: {f: string}, schedule: {each_file: in/*, param: f}}}",
            {},
            "is relative",
        ),
        (JOB, {".gitignore": "mine/", "mine/a.yaml": "jobs: {b: {run: x}}"}, "leave its file out"),
        (JOB, {"_rota.yaml": "timezone: UTC"}, "source: finance"),
    ],
)
def test_what_cannot_work_in_a_release_is_refused(site, jobs, files, words):
    with pytest.raises(rota.RotaError, match=words):
        site.client.deploy(checkout(site, jobs, files))
    assert not site.database.exists() or counts(site.database)["pieces"] == 0


def test_a_wait_that_turns_out_relative_is_refused_as_its_run_is_made(site):
    job = 'jobs: {a: {params: {f: string}, run: x, wait_for: {file: "${{ params.f }}"}}}'
    deploy(site, job, "v1")
    with pytest.raises(InvalidError, match="absolute path"):
        site.client.submit("a", {"f": "in/a.csv"})
    assert site.client.submit("a", {"f": "/in/a.csv"}).reason == "file"


def file(path, data=b"x", **keys):
    return {"path": path, "kind": "file", "size": len(data), "pieces": [digest_of(data)]} | keys


def link(path, target):
    return {"path": path, "kind": "link", "target": target}


FOLDER = {"path": "d", "kind": "folder"}


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ([file("../x")], "leaves the folder"),
        ([file("/etc/x")], "leaves the folder"),
        ([file("a\0b")], "leaves the folder"),
        ([file("a"), file("a")], "listed twice"),
        ([file("a" * 256)], "a name 255"),
        ([{"path": "null", "kind": "device"}], "damaged"),
        ([link("a", "/etc")], "not in the release"),
        ([FOLDER, link("d/a", "../..")], "not in the release"),
        ([FOLDER, link("d/up", ".."), link("out", "d/up/..")], "not in the release"),
        ([link("a", "b"), link("b", "a")], "not in the release"),
        ([FOLDER, link("a", "d"), file("a/x")], "not listed before it as a folder"),
        ([file("a", size=2)], "not arrived whole"),
        ([file("a", b"never sent")], "not arrived whole"),
        ([file("a", size=-1)], "cannot have the size"),
        ([file("bomb", size=2**40)], "at most 1,024 MB"),
    ],
)
def test_a_hostile_list_of_files_is_refused_whole(site, members, words):
    session = Session(site.database)
    deploying.add_pieces(session, [base64.b64encode(zlib.compress(b"x")).decode()])
    sent = to_send(as_released(load([checkout(site, JOB)]), "finance"))
    with pytest.raises(InvalidError, match=words):
        deploying.deploy(session, [{"definitions": sent, "members": members}])
    assert (site.client.releases(), site.client.jobs()) == ([], [])


@pytest.mark.parametrize(
    ("stored", "words"),
    [
        (zlib.compress(bytes(50 * PIECE)), "at most"),
        (zlib.compress(b"whole")[:-2], "cut short"),
        (b"not zlib", "damaged"),
    ],
    ids=["bomb", "cut", "garbage"],
)
def test_a_bad_piece_is_refused_with_those_beside_it(site, stored, words):
    site.database.create()
    sent = [base64.b64encode(each).decode() for each in (zlib.compress(b"good"), stored)]
    with pytest.raises(InvalidError, match=words):
        deploying.add_pieces(Session(site.database), sent)
    assert counts(site.database)["pieces"] == 0


def test_a_release_names_no_folder_of_a_node_and_retires_no_other_source(site):
    site.define("jobs: {other: {run: x}}")
    bundle, session = load([checkout(site, JOB)]), Session(site.database)
    with pytest.raises(rota.DefinitionError, match="outside the release"):
        deploying.deploy(session, [{"definitions": to_send(bundle), "members": []}])
    sent = to_send(as_released(bundle, "finance"))
    sent = sent | {"sources": [str(site.folder / "jobs.yaml")]}
    deploying.deploy(session, [{"definitions": sent, "members": []}])
    assert [job.name for job in site.client.jobs()] == ["other", "post"]


@pytest.mark.parametrize("way", ["apply", "deploy"])
def test_a_renamed_or_new_source_gets_the_sites_environment(site, way):
    store = getattr(site.client, way)
    store(checkout(site, WITH_LEDGER, settings=ENVIRONMENTS), env="prod")
    renamed = checkout(site, WITH_LEDGER, source="books", settings=ENVIRONMENTS)
    with pytest.raises(StateError, match="--switch-env"):
        store(renamed, env="uat", take_over=True)
    store(renamed, take_over=True)
    assert ledger(site) == "live"
    assert {each.source for each in site.client.releases() if each.current} <= {"books"}
    store(checkout(site, "jobs: {}", source="claims", settings=ENVIRONMENTS), env="uat")
    with pytest.raises(InvalidError, match="Choose with --env"):
        store(checkout(site, "jobs: {}", source="tax", settings=ENVIRONMENTS))


def test_rollbacks_come_to_an_end_after_a_revert_and_any_label_finds_a_release(site):
    for version in ("v1", "v2", "v3", "v2"):
        deploy(site, JOB, version)
    site.client.deploy(site.folder / "finance", label="same again")
    assert [site.client.rollback("finance").release.label for _ in "12"] == ["v3", "v1"]
    assert site.client.rollback("finance", to="v2").release.label == "same again"
    assert site.client.rollback("finance").release.label == "v1"


def test_a_rollback_names_the_runs_that_keep_the_bad_release(site):
    deploy(site, JOB, "good")
    site.client.submit("post")
    bad = deploy(site, JOB, "bad")
    run = site.client.submit("post")
    for dry_run in (True, False):
        (warning,) = site.client.rollback("finance", dry_run=dry_run).definitions.warnings
        assert f"keep the release {bad}: {run.id}." in warning
    assert site.runs(release=bad) == [run]


def test_sources_that_depend_on_each_other_are_deployed_and_rolled_back_together(site):
    def both(name, label, needs=None):
        one = checkout(site, f"jobs: {{{name}: {{run: x}}}}")
        other = checkout(
            site, f"jobs: {{pay: {{run: x, after: {needs or name}}}}}", source="claims"
        )
        return site.client.deploy(one, other, label=label)

    both("old", "v1")
    with pytest.raises(rota.DefinitionError):
        both("new", "broken", needs="missing")
    assert current(site) == ["v1", "v1"]
    assert both("new", "v2").definitions.retired == ["job old"]
    site.client.rollback("finance", "claims")
    assert (current(site), [job.name for job in site.client.jobs()]) == (["v1"] * 2, ["old", "pay"])


def test_the_secret_of_another_environment_and_a_private_key_are_left_out(site):
    job = 'jobs: {a: {run: x, secrets: {P: {file: "%s/${{ vars.ledger }}"}}}}'
    files = {"test": "a", "live": "b", "tls": "-----BEGIN EC PRIVATE KEY-----", ".ssh/known": "c"}
    folder = checkout(site, job % (site.folder / "finance"), files, settings=ENVIRONMENTS)
    (change,) = site.client.deploy(folder, env="uat").changes
    assert change.added_files == ["_rota.yaml", "jobs.yaml"]


@pytest.mark.parametrize("keys", ["run: sh CHECKOUT/a.sh", "run: x, cwd: CHECKOUT"])
def test_code_that_is_named_by_its_path_in_the_checkout_is_refused(site, keys):
    job = f"jobs: {{a: {{{keys}}}}}".replace("CHECKOUT", str(site.folder / "finance"))
    with pytest.raises(rota.DefinitionError, match="in the checkout and not in the release"):
        site.client.deploy(checkout(site, job, {"a.sh": ""}))


@pytest.mark.parametrize(
    "keys",
    [
        "run: sh build/a.sh",
        "run: x, cwd: build",
        "run: x, cwd: ../shared",
        "call: 'build.a:f'",
        "steps: [{name: s, run: x, for_each: {csv: build/a.csv}}]",
    ],
)
def test_a_job_that_names_what_the_release_lacks_is_warned_of(site, keys):
    site.write("shared/a", "")
    files = {".gitignore": "build/", "build/a.sh": "", "build/a.py": "f", "build/a.csv": "a\n1"}
    done = site.client.deploy(checkout(site, f"jobs: {{a: {{{keys}}}}}", files))
    (warning,) = done.definitions.warnings
    assert "job a: " in warning and "the release" in warning
