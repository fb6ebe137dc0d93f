"""``opresolve platform``, and ``--channel``."""

import json
import shutil

import pytest
import yaml

import resolver
from images import catalog_image, web_server
from resolver.cli.main import main
from scenario import ROOT, catalog_source, installed, merge, package, prop

EXAMPLE = ROOT / "examples" / "platform"


@pytest.fixture
def platform(capsys):
    def run(*arguments, objects=EXAMPLE / "cluster.yaml"):
        status = main(["platform", "--to", "4.18", "-f", str(objects), *map(str, arguments)])
        return (status, *capsys.readouterr())

    return run


def test_the_blockers_need_no_catalog(platform):
    status, out, _ = platform()
    assert status == 1
    assert out.startswith("1 operator blocks the way from OpenShift 4.16 to 4.18:\n")
    assert "STOP" in out


def test_a_missing_catalog_of_a_later_version_is_named(platform, tmp_path):
    shutil.copy(EXAMPLE / "v4.16.yaml", tmp_path)
    status, _, err = platform("-c", tmp_path / "v{version}.yaml")
    assert (status, err) == (
        2,
        f"opresolve: error: {tmp_path}/v4.17.yaml: no such file or directory\n",
    )


@pytest.mark.parametrize("name", ["", "cs-v4-16=", "cs-v{version}="])
def test_the_source_of_each_version_is_set(platform, tmp_path, name):
    text = (EXAMPLE / "cluster.yaml").read_text().replace("source: main", "source: cs-v4-16")
    (path := tmp_path / "cluster.yaml").write_text(text)
    _, out, _ = platform("-c", f"{name}{EXAMPLE}/v{{version}}.yaml", "-o", "json", objects=path)
    last = json.loads(out)["stages"][-1]["selections"]
    assert [s["edits"][0]["patch"] for s in last] == [{"spec": {"source": "cs-v4-18"}}] * 2


def test_names_stay_text_in_markdown(opresolve):
    name = "a<b>`c`|[d](e)"
    limit = prop("maxOpenShiftVersion", "4.16")
    blobs = package(name, "1.0.0 1.1.0", props={"1.0.0": [limit]})
    flags = "--to=4.17", "--openshift-version=4.16", "-o", "markdown"
    _, out, _ = opresolve("platform", *flags, blobs=blobs, objects=installed(name, "1.0.0", limit))
    assert r"| operators | a\<b\>\`c\`\|\[d\](e) | 1.0.0 | 4.16 | 4.17 |" in out
    assert 's0["OpenShift 4.16<br/>a#60;b#62;#96;c#96;#124;#91;d#93;(e): 1.0.0' in out


@pytest.mark.parametrize("command", ["resolve", "plan"])
def test_a_channel_can_be_tried_for_one_run(opresolve, command):
    blobs, objects = package("app", "1.0.0", fast="2.0.0<1.0.0"), installed("app", "1.0.0")
    status, out, _ = opresolve(command, "--channel", "app=fast", blobs=blobs, objects=objects)
    assert status == 0
    assert "1.0.0 -> 2.0.0" in out


def test_one_namespace_is_no_all_clear_for_the_cluster(platform):
    _, out, err = platform("-c", f"{EXAMPLE}/v{{version}}.yaml", "-n", "operators")
    assert "STOP: plan the whole cluster, before you upgrade OpenShift to 4.17" in out
    assert "Only namespace operators was looked at" in err


def test_a_catalog_that_is_tagged_for_the_present_minor_is_pulled_for_each(platform, tmp_path):
    def blobs(minor):
        return list(yaml.safe_load_all((EXAMPLE / f"{minor}.yaml").read_text()))

    images = {minor: catalog_image(blobs(minor)) for minor in ("v4.16", "v4.17", "v4.18")}
    content = {"": b"{}"}
    for tag, image in images.items():
        content |= image.blobs | image.manifests | {tag: image.manifests[image.digest]}

    def answer(request):
        found = content.get(request.path.rpartition("/")[2])
        return (200, {}, found) if found else (404, {}, b"")

    with web_server(answer) as (host, _):
        source = merge(catalog_source("main"), {"spec": {"image": f"{host}/index:v4.16"}})
        (path := tmp_path / "source.json").write_text(json.dumps(source))
        status, out, _ = platform("--fetch", "-f", path)
        assert (status, out.splitlines()[-1]) == (0, "3 moves in 2 steps, with 1 channel change.")
        assert f'{{"spec":{{"image":"{host}/index:v4.18"}}}}' in out

        del content["v4.18"]
        status, out, _ = platform("--fetch", "-f", path)
        assert (status, "could not be fetched" in out, "uninstall" in out) == (1, True, False)


def planned(name, spec, catalogs, is_default=True):
    """From 4.20 to 4.22, with a Subscription to a catalog in openshift-marketplace."""
    home = "openshift-marketplace"
    objects = installed("app", "1.0.0", source=name, sourceNamespace=home)
    marks = {
        "annotations": {"operatorframework.io/managed-by": "marketplace-operator"}
        if is_default
        else {}
    }
    objects += (
        [merge(catalog_source(name, home), {"spec": spec, "metadata": marks})] if spec else []
    )
    cluster = resolver.load_cluster(objects, catalogs={name: catalogs}, openshift_version="4.20")
    plan = resolver.plan_platform(cluster, to="4.22")
    return plan, [w.message for w in plan.warning_details if "catalog" in w.code]


@pytest.fixture
def catalogs(tmp_path):
    for minor in ("4.20", "4.21", "4.22"):
        (tmp_path / minor).write_text(json.dumps(package("app", "1.0.0")))
    return tmp_path


@pytest.mark.parametrize(
    "spec", [{"address": "redhat-operators:50051"}, {"image": f"a/b@sha256:{'0' * 64}"}, None]
)
def test_one_default_catalog_for_every_minor_gets_a_warning(spec, catalogs):
    assert planned("redhat-operators", spec, catalogs / "4.20")[1] == [
        "Catalog redhat-operators is made for OpenShift 4.20, but that content has served every version. Give each its own, with {version} in -c."
    ]
    assert planned("redhat-operators", spec, catalogs / "{version}")[1] == []
    assert planned("own", spec, catalogs / "4.20")[1] == []


@pytest.mark.parametrize("address", [{}, {"address": "index:50051"}])
def test_redhat_marketplace_is_moved_on_by_hand_from_4_22(address, catalogs):
    spec = {"image": "example.com/index:v4.20", **address}
    plan, warnings = planned("redhat-marketplace", spec, catalogs / "{version}")
    assert [stage.catalogs for stage in plan.stages] == [[], [], ["redhat-marketplace"]]
    assert [edit.patch for stage in plan.stages for edit in stage.edits] == (
        [] if address else [{"spec": {"image": "example.com/index:v4.22"}}]
    )
    assert warnings == [
        "From OpenShift 4.22, redhat-marketplace is not a default catalog; nothing moves it to a later image. Do that yourself, or take its operators from another."
    ]
