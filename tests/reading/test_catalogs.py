"""One catalog, in every form that people have it in."""

import base64
import gzip
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

import resolver
from images import tar
from resolver.controller.catalogs import WatchedCatalog
from resolver.readers.catalogs import cache
from resolver.readers.catalogs.loading import StoredCatalog
from resolver.readers.transport.locate import locate
from resolver.readers.transport.location import Access
from scenario import needs, outcome, package, prop, resolve, subscription

BLOBS = package("app", "1.0.0 2.0.0", every=[needs("db", ">=1.0.0")]) + package("db", "1.0.0")
YAML, LINES = yaml.safe_dump_all(BLOBS), "\n".join(map(json.dumps, BLOBS))
EXPECTED = ["app.v2.0.0 install", "db.v1.0.0 install"]


def installs(source, **options):
    return outcome(resolve(resolver.load_catalog(source), subscription("app"), **options))


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder


FORMS = {
    "yaml": YAML.encode(),
    "json lines": LINES.encode(),
    "pretty json": "".join(json.dumps(blob, indent=2) for blob in BLOBS).encode(),
    "json array": json.dumps(BLOBS).encode(),
    "json between dashes": LINES.replace("\n", "\n---\n").encode(),
    "flow yaml": yaml.safe_dump_all(BLOBS, default_flow_style=True).encode(),
    "crlf": YAML.replace("\n", "\r\n").encode(),
    "bom": YAML.encode("utf-8-sig"),
    "powershell": LINES.replace("\n", "\r\n").encode("utf-16"),
    "comments": f"# about\n---\n---\n{YAML}---\n# nothing\n".encode(),
    "keys in other case": LINES.replace('"schema"', '"Schema"')
    .replace("replaces", "Replaces")
    .replace("packageName", "packagename")
    .encode(),
    "unknown schema": (LINES + '{"schema": "custom", "name": "x"}').encode(),
    "gzip": gzip.compress(YAML.encode()),
    "tar": tar({"../../configs/a.json": LINES.encode(), "README.md": b"# {["}),
    "tar.gz": gzip.compress(tar({"a/b.yaml.gz": gzip.compress(YAML.encode())})),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(form, tmp_path):
    path = write(tmp_path, {"odd [name] *ü=1": FORMS[form]}) / "odd [name] *ü=1"
    assert installs(path) == installs(str(path)) == EXPECTED  # the second comes from the cache
    assert list(tmp_path.iterdir()) == [path]


def test_a_folder(tmp_path):
    files = {
        "app/CATALOG.YAML": yaml.safe_dump_all(BLOBS[:4]),
        "db/index": yaml.safe_dump_all(BLOBS[4:]),
        ".git/x.yaml": "[",
        "README": "schema: [",
        "run.log": "{",
        "logo.bin": b"\0\1",
        "ci.yaml": "reviewers: []",
        ".indexignore": "# drafts\n**/draft-*\n",
        "app/draft-1.yaml": "[",
        "db/.indexignore": "*\n!index\n",
        "db/broken.json": "{",
    }
    (write(tmp_path, files) / "app" / "loop").symlink_to(tmp_path)
    assert installs(tmp_path) == EXPECTED


def test_the_platform_needs_of_an_inline_csv(tmp_path):
    manifest = base64.b64encode(
        b"kind: ClusterServiceVersion\nspec: {minKubeVersion: 1.30.0}"
    ).decode()
    blobs = package(
        "app", "1.0.0 2.0.0", props={"2.0.0": [prop("bundle.object", {"data": manifest})]}
    )
    path = write(tmp_path, {"c.json": json.dumps(blobs)}) / "c.json"
    assert (
        installs(path, kube_version="1.29")
        == installs(path, kube_version="1.29")
        == ["app.v1.0.0 install"]
    )


def bundle_folder(version, replaces=None, channels="stable"):
    prefix, base = "operators.operatorframework.io.bundle.", f"app/{version}"
    spec = {
        "version": version,
        "replaces": replaces,
        "customresourcedefinitions": {"owned": [{"name": "widgets.example.com"}]},
    }
    crd = {
        "group": "example.com",
        "names": {"kind": "Widget"},
        "versions": [{"name": "v1"}, {"name": "v2", "served": False}],
    }
    documents = {
        "manifests/csv.yaml": {
            "kind": "ClusterServiceVersion",
            "metadata": {"name": f"app.v{version}"},
            "spec": spec,
        },
        "manifests/crd.yaml": {
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "widgets.example.com"},
            "spec": crd,
        },
        "metadata/annotations.yaml": {
            "annotations": {prefix + "package.v1": "app", prefix + "channels.v1": channels}
        },
        "metadata/any-name.yaml": {
            "dependencies": [
                {"type": "olm.package", "value": {"packageName": "app", "version": ">0.0.0"}}
            ]
        },
    }
    return {f"{base}/{name}": yaml.safe_dump(document) for name, document in documents.items()} | {
        f"{base}/manifests/junk.yaml": "["
    }


@pytest.mark.parametrize(
    ("ci", "replaces", "chain"),
    [
        ("updateGraph: semver-mode", "app.v1.2.0", ["1.10.0", "1.9.0", "1.2.0"]),
        ("updateGraph: replaces-mode", "app.v1.2.0", []),
        ("", "app.v1.2.0", []),
        ("", None, ["1.10.0", "1.9.0", "1.2.0"]),
        ("fbc: {enabled: true}", "app.v1.2.0", ["1.10.0", "1.2.0"]),
    ],
)
def test_bundle_directories(ci, replaces, chain, tmp_path):
    write(
        tmp_path,
        bundle_folder("1.2.0")
        | bundle_folder("1.9.0")
        | bundle_folder("1.10.0", replaces)
        | {"app/ci.yaml": ci},
    )
    for _ in ("cold", "cached"):
        app = resolver.load_catalog(tmp_path).packages["app"]
        assert [entry.bundle.version for entry in app.channels["stable"].chain] == chain
        assert [api.version for api in app.bundles["app.v1.2.0"].apis] == ["v1", "v2"]
        assert app.bundles["app.v1.2.0"].requirements[0].range == ">0.0.0"


def test_an_owned_crd_must_be_in_the_bundle(tmp_path):
    (write(tmp_path, bundle_folder("1.0.0")) / "app/1.0.0/manifests/crd.yaml").unlink()
    with pytest.raises(
        resolver.InputError, match=r"csv\.yaml: line 7: .* names the CRD widgets\.example\.com"
    ):
        resolver.load_catalog(tmp_path)


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (
            "channels: [4.10]",
            'catalog_templates[0].channels[0] must be text, but reads as the number 4.1; put it in quotes: "4.10"',
        ),
        ("skips: app.v0.1.0", "catalog_templates[0].skips must be a list, not text"),
    ],
)
def test_a_wrong_release_config_names_its_line(item, expected, tmp_path):
    config = f"catalog_templates:\n- template_name: basic.yaml\n  replaces:\n  {item}"
    write(tmp_path, bundle_folder("1.0.0") | {"app/1.0.0/release-config.yaml": config})
    with pytest.raises(resolver.InputError) as error:
        resolver.load_catalog(tmp_path)
    assert str(error.value) == f"{tmp_path}/app/1.0.0/release-config.yaml: line 4: {expected}"


def test_a_catalog_does_not_change_with_its_blobs():
    blobs = json.loads(json.dumps(BLOBS))
    loaded = resolver.load_catalog(blobs)
    blobs[1]["entries"].clear()
    blobs[3]["properties"].clear()
    assert outcome(resolve(loaded, subscription("app"))) == EXPECTED


@pytest.fixture
def served(tmp_path):
    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, code="-", size="-"):
            seen.append((int(code), self.headers.get("Authorization")))

    seen = []
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", seen
        server.shutdown()


def test_a_url(served, tmp_path):
    base, seen = served
    write(tmp_path, {"catalogs/hub/api/v1/all": LINES, "token": "secret\n"})
    assert installs(f"{base}/catalogs/hub/api/v1/all") == EXPECTED
    url, token = f"{base}/catalogs/hub/api/v1/all", tmp_path / "token"
    watched = WatchedCatalog(StoredCatalog(locate(url, Access(token_file=token))))
    assert not watched.refresh() and watched.catalog.name == "hub"
    assert resolver.load_catalog(url, token_file=token).name == "hub"
    assert seen[1:4] == [(200, "Bearer secret"), (304, "Bearer secret"), (200, "Bearer secret")]
    with pytest.raises(resolver.InputError, match=r"/absent: the server answered 404"):
        resolver.load_catalog(f"{base}/absent?token=secret")


def test_a_file_is_reloaded_by_content(tmp_path):
    watched = WatchedCatalog(StoredCatalog(locate(write(tmp_path, {"c.yaml": YAML}), Access())))
    assert write(tmp_path, {"c.yaml": YAML, "README.md": "new"}) and not watched.refresh()
    assert write(tmp_path, {"c.yaml": YAML.replace("2.0.0", "3.0.0")}) and watched.refresh()
    assert watched.catalog.packages["app"].channels["stable"].head == "app.v3.0.0"


@pytest.mark.parametrize(
    "damage", [lambda d: b"", lambda d: d[:-40], lambda d: d.replace(b"2.0.0", b"7.0.0")]
)
def test_a_damaged_cache_is_rebuilt(damage, tmp_path, private_cache):
    path = write(tmp_path, {"c.yaml": YAML}) / "c.yaml"
    installs(path)
    (entry,) = private_cache.iterdir()
    sound = entry.read_bytes()
    entry.write_bytes(damage(sound))
    assert installs(path) == EXPECTED and entry.read_bytes() == sound


def test_the_cache_is_used_and_never_stale(tmp_path, monkeypatch):
    path = write(tmp_path, {"c.yaml": YAML}) / "c.yaml"
    installs(path)
    path.write_text(YAML.replace("2.0.0", "3.0.0"))
    assert installs(path)[0] == "app.v3.0.0 install"
    monkeypatch.delattr("resolver.readers.documents.yaml_stream.YamlStream")
    assert installs(path)[0] == "app.v3.0.0 install"


def test_a_cache_that_cannot_be_written_is_skipped(tmp_path, private_cache):
    private_cache.write_text("in the way")
    assert installs(write(tmp_path, {"c.yaml": YAML})) == EXPECTED


def test_the_cache_is_bounded_and_optional(tmp_path, private_cache, monkeypatch):
    resolver.load_catalog(write(tmp_path, {"c.yaml": YAML}), cache=False)
    assert not private_cache.exists()
    monkeypatch.setattr(cache, "MAX_BYTES", 3 * 4096)
    for number in range(6):
        installs(write(tmp_path, {"c.yaml": f"{YAML}# {number}"}))
    assert len(list(private_cache.iterdir())) == 3
