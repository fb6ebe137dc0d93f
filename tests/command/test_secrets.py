"""No command shows or saves a value that may be secret. Only ``edits`` have them, for programs."""

import base64
import gzip
import json
import runpy
from importlib.util import find_spec

import pytest
import yaml

import resolver
from images import lines, web_server
from running import cluster_version, running, serving
from scenario import (
    ELEMENTAL,
    SHARED,
    catalog_source,
    extension,
    flat,
    machine,
    merge,
    needs_shared,
    obj,
    os_image,
    package,
    subscription,
)

MARKER = "CANARY"
ENV = [{"name": "PROXY", "value": f"http://me:{MARKER}@127.0.0.1:3128"}]
POD = {"template": {"spec": {"containers": [{"name": "m", "env": ENV, "args": [MARKER]}]}}}
BY_KIND = {
    "Subscription": {"spec": {"config": {"env": ENV, "annotations": {"a": MARKER}}}},
    "ClusterExtension": {"spec": {"config": {"configType": "Inline", "inline": {"key": MARKER}}}},
    "BundleDeployment": {"spec": {"config": {"values": MARKER}}},
    "ClusterServiceVersion": {"spec": {"install": {"spec": {"deployments": [{"spec": POD}]}}}},
    "Deployment": {"spec": POD},
    "InstallPlan": {"status": {"plan": [{"resource": {"kind": "Secret", "manifest": MARKER}}]}},
    "CatalogSource": {"spec": {"newSetting": MARKER}},
    "ManagedOSImage": {"spec": {"cloudConfig": {"users": [{"passwd": MARKER}]}}},
    "ManagedOSVersion": {"spec": {"metadata": {"token": MARKER}}},
}


def planted(one):
    one = merge(one, BY_KIND.get(one["kind"], {}))
    if (container := one.get("spec", {}).get("upgradeContainer")) is not None:
        secrets = {"envs": [*ENV, *container.get("envs", ())], "args": [MARKER], "later": MARKER}
        one = merge(one, {"spec": {"upgradeContainer": secrets}})
    notes = {
        "example.com/token": MARKER,
        "olm.note": MARKER,
        "operatorframework.io/note": MARKER,
        "objectset.rio.cattle.io/applied": base64.b64encode(MARKER.encode()).decode(),
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps(one),
    }
    return merge(one, {"metadata": {"annotations": notes}})


def without_edits(value):
    if isinstance(value, dict):
        return {key: without_edits(item) for key, item in value.items() if key != "edits"}
    return list(map(without_edits, value)) if isinstance(value, list) else value


def everything_shown(bare, folder, catalogs, objects):
    """The output of every command in every format, apart from edits; and all of it, as JSON."""
    secret = obj("v1", "Secret", "s", "operators") | {"stringData": {"a": MARKER}}
    (folder / "cluster.yaml").write_text(yaml.safe_dump_all([*map(planted, objects), secret]))
    requests = [one for one in objects if one["kind"] in ("Subscription", "ClusterExtension")]
    (folder / "pr.yaml").write_text(yaml.safe_dump_all(map(planted, requests[:1] or objects[:1])))
    given = []
    for number, (name, blobs) in enumerate(catalogs):
        (folder / f"{number}.json").write_bytes(lines(blobs))
        given.append(f"{name}={number}.json" if name else f"{number}.json")
    inputs = ["-f", "cluster.yaml", *(word for one in given for word in ("-c", one))]
    name = next((blob["name"] for _, blobs in catalogs for blob in blobs[:1]), "app")
    has_version = any(one["kind"] == "ClusterVersion" for one in objects)
    version = [] if has_version else ["--openshift-version", "4.16"]
    commands = {
        "markdown": [
            *([command, *inputs] for command in ("resolve", "explain", "plan")),
            ["explain", "--complete", *inputs],
            ["explain", "--apply", "pr.yaml", *inputs],
            ["platform", "--to", "4.22", *version, *inputs],
            *(["diff", one, "0.json", "-f", "cluster.yaml"] for one in given[:1]),
        ],
        "json": [["why", name, *inputs], ["approvals", *inputs]],
        "imageset": [["mirror", *inputs]],
    }
    shown, whole = [], []
    for more, some in commands.items():
        for command in some:
            for output in dict.fromkeys(["", "json", "yaml", more]):
                _, out, err = bare(*command, "-v", *(["-o", output] if output else []))
                if output in ("json", "yaml") and out:
                    whole.append(out)
                    out = json.dumps(without_edits(yaml.load(out, yaml.CSafeLoader)))
                shown += [out, err]
    for output in ("mermaid", "dot"):
        shown += bare("graph", name, *inputs, "-o", output)[1:]
    assert bare("snapshot", *inputs, "--write", "saved")[0] == 0
    shown.append(gzip.decompress((folder / "saved").read_bytes()).decode())
    return "\n".join(shown), "\n".join(whole)


def assert_no_secret(text):
    for spelling in (MARKER, base64.b64encode(MARKER.encode()).decode()):
        at = text.find(spelling)
        assert at < 0, text[max(0, at - 300) : at + 50]


@needs_shared
@pytest.mark.parametrize("name", ["running.jsonl.gz", "reported.jsonl.gz"])
def test_a_marker_in_the_cases_shows_only_in_edits(bare, tmp_path, name):
    runner, edits = runpy.run_path(str(SHARED / "run_cases.py")), ""
    for case in runner["read_cases"](SHARED / "cases" / name):
        catalogs = [(one["name"], runner["blobs_of"](one)) for one in case["catalogs"]]
        shown, whole = everything_shown(bare, tmp_path, catalogs, runner["objects_of"](case))
        assert_no_secret(shown)
        edits += whole
    assert MARKER in edits or name.startswith("reported")


FORCE = {"envs": [{"name": "FORCE", "value": "true"}]}
MANAGED = {"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "os:x"}}}
OS_VERSION = {"type": "container", "upgradeContainer": {"image": "example.com/os:2"}}
OLD_INDEX = merge(serving("index-v4-16"), {"spec": {"image": "example.com/index:v4.16"}})


@pytest.mark.parametrize(
    ("objects", "command"),
    [
        (running("app", "0.1.0"), 'kubectl -n operators create -f "$saved"'),
        ([extension("apq")], '# kubectl create -f "$saved"'),
        (
            [
                merge(os_image(osImage="example.com/os:1", upgradeContainer=FORCE), MANAGED),
                machine("m", "example.com/os:1"),
            ],
            "# in the Argo CD application os, make that change to the ManagedOSImage rollout",
        ),
        (
            [subscription("app", sourceNamespace="other"), catalog_source("main", "other")],
            "main -o json | kubectl patch --local -f -",
        ),
        (
            [
                os_image(osImage="example.com/os:1", upgradeContainer=FORCE),
                obj(ELEMENTAL, "ManagedOSVersion", "v2", "operators", OS_VERSION),
                machine("m", "example.com/os:1"),
            ],
            '{"op":"remove","path":"/spec/upgradeContainer/envs/1"}',
        ),
    ],
)
def test_each_command_that_writes_a_setting_back_does_without_it(bare, tmp_path, objects, command):
    shown, whole = everything_shown(bare, tmp_path, [("main", package("app", "1.0.0"))], objects)
    assert_no_secret(shown)
    assert command in shown
    assert MARKER in whole


def test_a_runbook_copies_a_catalog_from_the_live_one(bare, tmp_path):
    objects = [
        *running("app", "1.0.0", source="index-v4-16"),
        OLD_INDEX,
        cluster_version(("Completed", "4.16.1")),
    ]
    (tmp_path / "cluster.yaml").write_text(yaml.safe_dump_all(map(planted, objects)))
    for version in ("4.16", "4.17"):
        (tmp_path / f"{version}.json").write_bytes(lines(package("app", "1.0.0")))
    _, out, _ = bare(
        "platform", "--to", "4.17", "-f", "cluster.yaml", "-c", "index-v{version}={version}.json"
    )
    assert_no_secret(out)
    assert "catalogsources.operators.coreos.com index-v4-16 -o json | kubectl patch --local" in out


@pytest.mark.parametrize(
    "source",
    [
        f"http://HOST/gone.json?token={MARKER}",
        f"http://HOST/gone.json?token=a {MARKER}",
        f"http://HOST/gone.json?token=\u00e9{MARKER}",
        f"http://HOST/gone.json#{MARKER}",
        f"http://HOST/moved.json?token={MARKER}",
        f"http://HOST/broken.json?token={MARKER}",
        f"http://HOST/v4.16/good.json?token={MARKER}",
        f"http://HOST/objects.json?token={MARKER}",
        f"http://me:{MARKER}@HOST/good.json",
        f"http://me:{MARKER}/x@HOST/good.json",
        f"http://me:{MARKER}#x@HOST/good.json",
        f"http://me:x@{MARKER}@HOST/good.json",
        f"http://{MARKER}@HOST/good.json",
        f"htp://me:{MARKER}@HOST/good.json?token={MARKER}",
        f"me:{MARKER}@HOST/good.json",
        f"HOST/good.json?token={MARKER}",
        f"docker://me:{MARKER}@HOST/index:v1",
        f"grpc://me:{MARKER}@HOST",
    ],
)
def test_no_part_of_a_url_that_may_be_secret_is_shown(bare, tmp_path, source):
    def answer(request):
        name = request.path.partition("?")[0].rpartition("/")[2]
        return {
            "good.json": (200, {}, lines(package("app", "1.0.0 2.0.0<"))),
            "objects.json": (200, {}, lines([subscription("gone")])),
            "broken.json": (200, {}, b"{"),
            "moved.json": (302, {"Location": f"/gone.json?signature={MARKER}"}, b""),
        }.get(name, (404, {}, b""))

    (tmp_path / "c.json").write_bytes(lines(package("app", "1.0.0")))
    (tmp_path / "o.json").write_bytes(lines([subscription("app")]))
    with web_server(answer) as (host, _):
        url = source.replace("HOST", host)
        for command in (
            ["resolve", "app", "-c", url],
            ["explain", "-c", "c.json", "-f", url],
            ["explain", "-c", "c.json", "-f", "o.json", "--apply", url],
            ["explain", "-c", "c.json", "-f", "o.json", "--policy", url],
            ["plan", "-c", "c.json", "-f", "o.json", "--image-set", url],
            ["platform", "--to", "4.17", "--openshift-version", "4.16", "-f", "o.json", "-c", url],
            ["mirror", "-c", "c.json", "-f", url, "-f", f"{url}2"],
            ["mirror", "app", "-c", "c.json", "--have", url],
            ["mirror", "app", "-c", url, "-o", "imageset"],
            *(["check", url, "c.json", "-o", output] for output in ("json", "sarif", "github")),
            ["check", url, "c.json", "--against", url],
            ["check", "c.json", "--add", url],
            ["check", "c.json", "--baseline", url],
            ["diff", url, "c.json"],
            ["list", "-c", url, "-o", "json"],
            ["snapshot", "-f", "o.json", "-c", url, "--write", "-"],
        ):
            assert_no_secret("".join(bare(*command, "-v")[1:]))
        with pytest.raises(resolver.InputError) as caught:
            resolver.load_catalog(f"{url}/none".replace("good", "bad"))
        assert_no_secret(repr(caught.value))


@pytest.mark.parametrize(
    "value", [f"*{MARKER}", f"&{MARKER} *{MARKER}2", f"{MARKER}: [", f"@{MARKER}"]
)
def test_an_error_in_yaml_quotes_no_value(bare, tmp_path, value):
    text = yaml.safe_dump({"kind": "List", "items": flat([running("app", "1.0.0")])})
    (tmp_path / "o.yaml").write_text(text.replace("channel: stable", f"config: {value}"))
    status, out, err = bare("explain", "-f", "o.yaml", "--max-size", "1k")
    assert (status, "not valid YAML" in err) == (2, True)
    assert_no_secret(out + err)


@pytest.mark.skipif(not find_spec("kubernetes"), reason="needs the extra cluster")
@pytest.mark.parametrize(
    ("user", "cluster"),
    [
        (f"{{token: *{MARKER}}}", ""),
        (f"{{token: !{MARKER} x}}", ""),
        (f'{{token: "{MARKER}\\nmore"}}', ""),
        (f'{{token: "{MARKER}\\u00e9\\u4e00"}}', ""),
        (f"{{auth-provider: {{name: oidc, config: {{refresh-token: {MARKER}}}}}}}", ""),
        (f"{{exec: {{command: x, args: [{MARKER}]}}}}", ""),
        (f"{{exec: {{apiVersion: v1, command: x, env: [{{value: {MARKER}}}]}}}}", ""),
        (f"{{username: me, password: [{MARKER}]}}", ""),
        ("{token: t}", f"proxy-url: 'http://me:{MARKER}@127.0.0.1:1'"),
        ("{token: t}", f"proxy-url: 'socks5://me:{MARKER}@127.0.0.1:1'"),
        ("{token: t}", f"proxy-url: 'ftp://me:{MARKER}@127.0.0.1:1'"),
        ("{token: t}", f"proxy-url: 'http://me:{MARKER}/x@127.0.0.1:1'"),
        ("{token: t}", f"server: 'https://me:{MARKER}@127.0.0.1:1'"),
    ],
)
def test_an_error_of_the_kubeconfig_shows_no_token(
    bare, tmp_path, monkeypatch, caplog, user, cluster
):
    monkeypatch.delenv("no_proxy")
    (tmp_path / "config").write_text(
        "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\n"
        f"clusters: [{{name: c, cluster: {{server: 'https://127.0.0.1:1', {cluster}}}}}]\n"
        f"users: [{{name: u, user: {user}}}]\n"
    )
    status, out, err = bare("explain", "--kubeconfig", "config", "-v")
    assert status == 2
    assert_no_secret(out + err + caplog.text)
