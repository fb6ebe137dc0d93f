"""``--fail-on``, ``--ignore`` and a misspelt package mean the same to every command."""

import json

import pytest

import resolver
from running import crd, install_plan, running, serving
from scenario import catalog, flat, installed, needs, package, prop

DEPRECATED = [*package("shop", "1.0.0 1.1.0", deprecated=["1.1.0"]), *package("db", "1.0.0")]
PLATFORM = "platform --to 4.17 --openshift-version 4.16"


@pytest.fixture
def run(opresolve):
    def run(arguments, objects=None, blobs=DEPRECATED):
        objects = installed("shop", "1.1.0") if objects is None else objects
        return opresolve(*arguments.split(), blobs=blobs, objects=objects)

    return run


@pytest.mark.parametrize(
    "command",
    ["resolve", "explain", "explain shop", "why shop", "plan", PLATFORM, "approvals", "mirror"],
)
def test_a_deprecation_fails_and_is_ignored_alike(run, command):
    command += " --complete" * (command == "approvals")
    status, out, _ = run(f"{command} -o json")
    [detail] = json.loads(out)["warningDetails"][:1]
    assert (status, detail) == (
        0,
        {
            "code": "deprecated",
            "objects": ["Subscription/operators/shop"],
            "message": "Bundle shop.v1.1.0 is deprecated: do not use",
        },
    )
    assert json.loads(out)["warnings"][0] == detail["message"]
    for flags, expected in {
        "--fail-on warning": 1,
        "--fail-on Deprecated": 1,
        "--fail-on NOTICE": 1,
        "--fail-on hold,downgrade": 0,
        "--fail-on deprecated --ignore DEPRECATED": 0,
        "--fail-on deprecated --ignore deprecated:sh*": 0,
        "--fail-on deprecated --ignore deprecated:db": 1,
    }.items():
        assert run(f"{command} {flags}")[0] == expected, flags
    assert "deprecated" not in "".join(run(f"{command} --ignore deprecated")[1:])
    for flag in ("--fail-on", "--ignore"):
        status, _, err = run(f"{command} {flag} depreciated")
        assert (status, "did you mean deprecated?" in err) == (2, True)


def test_an_ignored_error_is_counted_and_changes_no_verdict(run):
    waiting = running("shop", "1.0.0", current="1.1.0", plan="install-a")
    objects = [waiting, install_plan("install-a", "shop.v1.1.0"), serving(state="CONNECTING")]
    assert run("explain", objects)[0] == run("plan --fail-on catalog-down", objects)[0] == 1
    status, out, _ = run("explain --ignore catalog-down", objects)
    assert (status, out.splitlines()[-1]) == (0, "1 to upgrade, 1 warning; 1 ignored.")
    assert run("approvals", objects)[0] == 0
    for word in ("unsafe", "approval-unsafe", "warning"):
        assert run(f"approvals --ignore catalog-down --fail-on {word}", objects)[0] == 1
    assert run("approvals --fail-on unsafe --ignore approval-unsafe", objects)[0] == 0


def test_a_reason_is_known_in_any_letter_case(run):
    objects = installed("shop", "1.0.0", pin="1.0.0")
    for command in ("resolve", "explain", "why shop", "plan"):
        assert (run(command, objects)[0], run(f"{command} --fail-on pinned", objects)[0]) == (0, 1)


@pytest.mark.parametrize("namespaces", [1, 2])
@pytest.mark.parametrize(
    "arguments",
    [
        *("resolve shpo", "explain shpo", "plan shpo", "why shpo", "why shpo@1.0.0", "graph shpo"),
        *(
            "mirror shpo",
            "plan --pin shpo=1.0.0",
            "approvals --force shpo",
            "why db --channel shpo=a",
        ),
    ],
)
def test_a_misspelt_package_gets_the_suggestion_and_fails(run, arguments, namespaces):
    objects = flat(installed("shop", "1.1.0", namespace=f"n{n}") for n in range(namespaces))
    status, out, err = run(arguments, objects)
    assert (status in (1, 2), "did you mean shop?" in (out + err).lower()) == (True, True)


def test_a_misspelt_package_gets_the_suggestion_without_a_catalog(bare, tmp_path):
    (tmp_path / "objects.json").write_text(json.dumps(installed("shop", "1.1.0")))
    for command in ("explain", "why", "plan"):
        status, out, err = bare(command, "shpo", "-f", "objects.json")
        assert (status in (1, 2), "did you mean shop?" in (out + err).lower()) == (True, True)


def test_a_reason_or_a_blocker_is_ignored_with_its_code(run):
    stranded = package("shop", "2.0.0")
    for command in ("resolve", "explain", "plan"):
        arguments = f"{command} --fail-on stranded --ignore stranded"
        statuses = [
            run(f"{arguments}:{name}", installed("shop", "1.0.0"), stranded)[0]
            for name in ("shop", "db")
        ]
        assert statuses == [0, 1], command
    limit = prop("maxOpenShiftVersion", "4.16")
    blobs, objects = (
        package("shop", "1.0.0 1.1.0", props={"1.0.0": [limit]}),
        installed("shop", "1.0.0", limit),
    )
    arguments = f"{PLATFORM} --fail-on blocks-platform"
    assert [
        run(arguments + more, objects, blobs)[0] for more in ("", " --ignore blocks-platform")
    ] == [1, 0]


def test_diff_and_mirror_judge_the_later_hops_too():
    def serving(version):
        return [prop("gvk", {"group": "example.com", "version": version, "kind": "Widget"})]

    props = {"1.0.0": serving("v1"), "1.1.0": serving("v1"), "2.0.0": serving("v2")}
    old, new = (
        catalog(package("shop", versions, props=props))
        for versions in ("1.0.0 1.1.0", "1.0.0 1.1.0 2.0.0")
    )
    objects = [*installed("shop", "1.0.0", *serving("v1")), crd("Widget", "v1")]
    cluster = resolver.load_cluster(objects, catalogs=new)
    for result in (resolver.diff(old, new, cluster), resolver.mirror(clusters={"east": cluster})):
        assert (result.fails(), result.fails("stored-version")) == (False, True)
    assert not resolver.diff(new, new, cluster).fails("warning")


def test_diff_fails_on_a_new_problem_or_reason_unless_that_is_ignored():
    old, new = (catalog(package("shop", versions)) for versions in ("1.0.0", "2.0.0"))
    cluster = resolver.load_cluster(installed("shop", "1.0.0"))
    assert resolver.diff(old, new, cluster).fails()
    assert not resolver.diff(old, new, cluster, ignore=["stranded"]).fails("warning", "Stranded")
    blocked = catalog(package("shop", "1.0.0 2.0.0", props={"2.0.0": [needs("db", "1.0.0")]}))
    found = resolver.diff(old, blocked, cluster)
    assert (found.fails(), found.fails("blocked")) == (False, True)
    waiting = [
        *running("shop", "1.0.0", current="1.1.0", plan="install-a"),
        install_plan("install-a", "shop.v1.1.0"),
    ]
    old, new = (catalog(package("shop", versions)) for versions in ("1.0.0 1.1.0", "1.0.0 1.2.0"))
    assert resolver.diff(old, new, resolver.load_cluster(waiting)).fails("unsafe")
