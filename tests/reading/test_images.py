"""Images as catalogs: their layers, their forms on disk, and the ways to a registry."""

import base64
import gzip
import json
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path, PurePosixPath

import pytest
import yaml

import resolver
from images import LOGIN, Image, catalog_image, lines, serving_image, web_server, write_credentials
from resolver.readers.images.references import Reference, is_image
from scenario import package, subscription

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

APP = package("app", "1.0.0 2.0.0")
BASIC = f"Basic {base64.b64encode(LOGIN.encode()).decode()}"


def packages(source, **options):
    return sorted(resolver.load_catalog(source, **options).packages)


def stacked(tmp_path, *layers, **options):
    return packages(f"oci:{Image(*layers, **options).write_layout(tmp_path / 'layout')}")


def one(name):
    return lines(package(name, "1.0.0"))


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstd.compress])
def test_only_the_labelled_folder_is_read(compress, tmp_path):
    layer = {
        "./configs/app/catalog.json": one("app"),
        "configs-old/x.json": one("x"),
        "tmp/cache/y.json": b"{",
    }
    assert stacked(tmp_path, layer, compress=compress) == ["app"]


@pytest.mark.parametrize("seed", range(60))
def test_layers_stack_as_unpacking_them_would(seed, tmp_path):
    rng, disk, layers = random.Random(seed), {}, []
    paths = [PurePosixPath("configs", *parts) for parts in ["", "a", "b", "ac", "ad", "bc"]]
    for number in range(4):
        layer = {}
        for path in rng.sample(paths, rng.randrange(3)):
            marker = (
                path / ".wh..wh..opq" if rng.random() < 0.5 else path.with_name(f".wh.{path.name}")
            )
            layer[str(marker)] = b""
            disk = {known: name for known, name in disk.items() if not known.is_relative_to(path)}
        for index, path in enumerate(rng.sample(paths, 2)):
            disk[path / "c.json"] = name = f"p{number}-{index}"
            layer[str(path / "c.json")] = one(name)
        layers.append(dict(rng.sample(list(layer.items()), len(layer))))
    assert stacked(tmp_path, *layers) == sorted(disk.values())


def test_links_and_an_indexignore_of_a_later_layer_are_honoured(tmp_path):
    lower = {"configs/draft.json": b"{", "configs/data": one("app"), "configs/db.json": one("db")}
    assert stacked(
        tmp_path, lower, {"configs/.indexignore": b"draft*\ndata", "configs/app.json": "data"}
    ) == ["app", "db"]


def test_linux_on_amd64_is_chosen_and_else_any_linux(tmp_path):
    def built_for(architecture):
        return catalog_image(package(architecture, "1.0.0"), architecture=architecture)

    built_for("amd64").beside(built_for("arm64")).write_layout(tmp_path, "both")
    windows = built_for("other")
    windows.platform["os"] = "windows"
    built_for("s390x").beside(windows).write_layout(tmp_path, "rare")
    assert (packages(f"oci:{tmp_path}:both"), packages(f"oci://{tmp_path}:rare")) == (
        ["amd64"],
        ["s390x"],
    )
    with pytest.raises(
        resolver.InputError, match="it has 2 images; choose with PATH:NAME among both, rare"
    ):
        packages(f"oci:{tmp_path}")


def test_every_part_is_checked_against_its_digest(tmp_path):
    image = catalog_image(APP).beside()
    for number, digest in enumerate(image.blobs | image.manifests):
        layout = image.write_layout(tmp_path / str(number))
        path = layout / "blobs" / digest.replace(":", "/")
        path.write_bytes(path.read_bytes()[:-9] + b" " * 9)
        with pytest.raises(
            resolver.InputError, match=f"is damaged: it does not match its digest {digest}"
        ):
            packages(f"oci:{layout}")


@pytest.mark.skipif(not shutil.which("skopeo"), reason="needs skopeo")
@pytest.mark.parametrize("form", ["oci-archive:{}", "docker-archive:{}:localhost/index:v1"])
def test_what_skopeo_writes_is_read(form, tmp_path):
    filtered = {".wh.configs": b"", "configs/app.json": lines(APP)}
    layout = Image({"configs/db.json": one("db")}, filtered).write_layout(tmp_path / "layout")
    archive = tmp_path / "image.tar"
    copy = ["skopeo", "--insecure-policy", "copy", f"oci:{layout}:latest", form.format(archive)]
    subprocess.run(copy, check=True, capture_output=True)
    assert (
        packages(form.format(archive)) == packages(f"{form.partition(':')[0]}:{archive}") == ["app"]
    )
    if form.startswith("docker"):
        archive.write_bytes(archive.read_bytes().replace(b"app.v2.0.0", b"app.v7.0.0"))
        with pytest.raises(resolver.InputError, match="a layer is damaged"):
            packages(form.format(archive), cache=False)


def test_a_bundle_image_is_a_catalog_of_one_bundle():
    prefix = "operators.operatorframework.io.bundle."
    notes = {f"{prefix}package.v1": "app", f"{prefix}channels.v1": "stable"}
    csv = {
        "kind": "ClusterServiceVersion",
        "metadata": {"name": "app.v1.0.0"},
        "spec": {"version": "1.0.0"},
    }
    image = Image(
        {"manifests/csv.yaml": yaml.safe_dump(csv).encode()},
        {"metadata/annotations.yaml": yaml.safe_dump({"annotations": notes}).encode()},
        labels=notes,
    )
    with web_server(serving_image(image)) as (host, _):
        for _ in ("cold", "cached"):
            bundle = (
                resolver.load_catalog(f"docker://{host}/app").packages["app"].bundles["app.v1.0.0"]
            )
            assert bundle.image == f"{host}/app:latest"


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (
            {"operators.operatorframework.io.index.database.v1": "/database/index.db"},
            "SQLite index.*opm migrate",
        ),
        (None, "this is not a catalog or bundle"),
    ],
)
def test_an_image_of_another_kind_says_what_it_is(labels, words, tmp_path):
    with pytest.raises(resolver.InputError, match=words):
        stacked(tmp_path, {"database/index.db": b"SQLite format 3\0"}, labels=labels)


def test_an_unchanged_image_costs_one_manifest_and_no_layer():
    image = catalog_image(APP).beside()
    with web_server(serving_image(image)) as (host, seen):
        assert packages(f"docker://{host}/index") == ["app"]
        seen.clear()
        assert packages(f"docker://{host}/index") == ["app"]
        assert [path for path, _ in seen] == ["/v2/", "/v2/index/manifests/latest"]


def test_layers_below_a_whiteout_of_the_folder_are_not_pulled():
    image = Image(
        {"configs/db.json": one("db")}, {".wh.configs": b"", "configs/app.json": one("app")}
    )
    with web_server(serving_image(image)) as (host, seen):
        assert packages(f"docker://{host}/index") == ["app"]
    assert not any(image.layers[0]["digest"] in path for path, _ in seen)


def test_a_token_is_renewed_and_stays_with_its_registry():
    image, tokens = catalog_image(APP), []

    def issue(request):
        tokens.append(f"t{len(tokens)}")
        return 200, {}, json.dumps({"token": tokens[-1]}).encode()

    with (
        web_server(serving_image(image)) as (store, downloads),
        web_server(issue) as (realm, logins),
    ):

        def registry(request):
            if not tokens or request.headers["Authorization"] != f"Bearer {tokens[-1]}":
                return (
                    401,
                    {"WWW-Authenticate": f'Bearer realm="http://{realm}/token",service="r"'},
                    b"",
                )
            if "/blobs/" not in request.path:
                return serving_image(image)(request)
            tokens.append("expired")
            return 307, {"Location": f"http://{store}{request.path}"}, b""

        with web_server(registry) as (host, seen):
            write_credentials({f"{host}/team": LOGIN, host: "other:other", store: "store:store"})
            assert packages(f"docker://{host}/team/index") == ["app"]
    assert set(logins) == {("/token?service=r&scope=repository%3Ateam%2Findex%3Apull", BASIC)}
    assert {authorization for _, authorization in downloads} == {None}
    assert BASIC not in {authorization for _, authorization in seen}


def with_password(image):
    def answer(request):
        if request.headers["Authorization"] != BASIC:
            return 401, {"WWW-Authenticate": 'Basic realm="127.0.0.1:1"'}, b""
        return serving_image(image)(request)

    return answer


def test_a_challenge_from_behind_a_redirect_is_not_answered():
    with web_server(with_password(catalog_image(APP))) as (other, seen):
        with web_server(lambda r: (307, {"Location": f"http://{other}{r.path}"}, b"")) as (host, _):
            write_credentials({host: LOGIN})
            with pytest.raises(resolver.InputError, match="answered 401"):
                packages(f"docker://{host}/index")
        assert {authorization for _, authorization in seen} == {None}


@pytest.mark.parametrize(
    "place",
    ["run/containers/auth.json", ".config/containers/auth.json", ".docker/config.json", "helper"],
)
def test_credentials_are_found_where_podman_and_docker_keep_them(place, tmp_path, monkeypatch):
    for name in ("REGISTRY_AUTH_FILE", "XDG_CONFIG_HOME", "DOCKER_CONFIG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "run"))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    path = tmp_path / place.replace("helper", ".docker/config.json")
    path.parent.mkdir(parents=True)
    with web_server(with_password(catalog_image(APP))) as (host, _):
        write_credentials({"127.0.0.1": LOGIN, f"{host}/other": LOGIN}, path)
        with pytest.raises(resolver.InputError, match="no credentials were found"):
            packages(f"docker://{host}/index")
        write_credentials({f"https://{host}/v1/": LOGIN}, path)
        if place == "helper":
            path.write_text(json.dumps({"credHelpers": {host: "test"}}))
            helper = tmp_path / "docker-credential-test"
            helper.write_text("""#!/bin/sh\necho '{"Username": "alice", "Secret": "sesame"}'\n""")
            helper.chmod(0o700)
        assert packages(f"docker://{host}/index") == ["app"]


def test_mirrors_come_first_and_get_none_of_the_source_s_credentials():
    image = catalog_image(APP)
    with (
        web_server(serving_image(image)) as (mirror, seen),
        web_server(with_password(image)) as (locked, tried),
    ):
        write_credentials({"127.0.0.1:1": LOGIN})
        Path(os.environ["CONTAINERS_REGISTRIES_CONF"]).write_text(
            f'[[registry]]\nlocation = "127.0.0.1:1"\nmirror = [{{location = "{mirror}/wrong"}}]\n'
            '[[registry]]\nlocation = "127.0.0.1:1/team"\nmirror-by-digest-only = true\n'
            f'mirror = [{{location = "{locked}"}}, {{location = "{mirror}/copy"}}]\n'
        )
        with pytest.raises(resolver.InputError, match="Connection refused"):
            packages("docker://127.0.0.1:1/team/index")
        assert packages(f"docker://127.0.0.1:1/team/index@{image.digest}") == ["app"]
    assert seen[1][0] == f"/v2/copy/index/manifests/{image.digest}"
    assert {authorization for _, authorization in tried} == {None}


@pytest.mark.parametrize(
    "name", ["127.0.0.1:1/Index", "127.0.0.1:1/a@sha256:00", "alice:sesame@127.0.0.1:1/a"]
)
def test_a_wrong_reference_is_refused_without_its_password(name):
    with pytest.raises(resolver.InputError, match="is not an image") as error:
        packages(f"docker://{name}")
    assert "sesame" not in str(error.value)


@pytest.mark.parametrize("link", [{"configs/db.json": "../data/db.json"}, {"configs/db": "/data"}])
def test_a_link_that_leaves_the_catalog_gets_a_warning(link, tmp_path):
    layer = {"configs/app.json": one("app"), "data/db.json": one("db"), **link}
    catalog = resolver.load_catalog(f"oci:{Image(layer).write_layout(tmp_path)}")
    (warning,) = resolver.resolve([catalog], [subscription("app")]).warnings
    assert "is a link to data" in warning and warning.endswith("so what it holds is missing.")


def test_a_helper_that_fails_is_quoted(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    (helper := tmp_path / "docker-credential-test").write_text("#!/bin/sh\necho expired; exit 1")
    helper.chmod(0o700)
    Path(os.environ["REGISTRY_AUTH_FILE"]).write_text('{"credsStore": "test"}')
    with (
        web_server(with_password(catalog_image(APP))) as (host, _),
        pytest.raises(
            resolver.InputError, match="docker-credential-test gave no credentials: expired"
        ),
    ):
        packages(f"docker://{host}/index")


def test_a_registry_that_the_first_format_blocks_is_not_contacted():
    settings = '[registries.block]\nregistries = ["127.0.0.1:1"]'
    Path(os.environ["CONTAINERS_REGISTRIES_CONF"]).write_text(settings)
    with pytest.raises(resolver.InputError, match="must not be contacted"):
        packages("docker://127.0.0.1:1/index")


def test_an_image_without_its_transport_gets_a_hint(tmp_path):
    with pytest.raises(resolver.InputError, match=r"name it as docker://127\.0\.0\.1:1/index:v1"):
        packages("127.0.0.1:1/index:v1")
    with pytest.raises(resolver.InputError, match="name it as oci:"):
        packages(catalog_image(APP).write_layout(tmp_path))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("app", "docker.io/library/app:latest"),
        ("index.docker.io/team/app:v1", "docker.io/team/app:v1"),
        ("localhost/app", "localhost/app:latest"),
        ("localhost5/app", "docker.io/localhost5/app:latest"),
        ("[::1]:5000/a__b/c-d:V1", "[::1]:5000/a__b/c-d:V1"),
        (f"example.com/app:v1@sha384:{'0' * 96}", f"example.com/app@sha384:{'0' * 96}"),
        ("example..com/app", None),
        ("example.com/App", None),
        (f"example.com/{'a' * 250}", None),
        ("f" * 64, None),
    ],
)
def test_check_and_a_pull_agree_on_what_an_image_is(text, expected):
    assert is_image(text) == bool(expected)
    if expected:
        assert str(Reference.parse(text)) == expected
    else:
        with pytest.raises(resolver.InputError, match="is not an image"):
            Reference.parse(text)


def test_a_malformed_host_is_not_looked_up_on_docker_hub():
    with pytest.raises(resolver.InputError, match="is not an image"):
        Reference.parse("my_registry.example.com/app")


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ('insecure = "false"', "registry[1].insecure must be true or false"),
        ("mirror = [{insecure = true}]", "registry[1].mirror[0].location is missing"),
        ('mirror = [{location = ""}]', "registry[1].mirror[0].location is missing"),
        ('mirror = "a"', "registry[1].mirror must be a list, not text"),
        (
            'mirror = [{location = "a", pull-from-mirror = "tags"}]',
            "registry[1].mirror[0].pull-from-mirror must be all, digest-only or tag-only",
        ),
    ],
)
def test_a_wrong_registries_conf_names_the_table_and_the_key(table, expected):
    path = Path(os.environ["CONTAINERS_REGISTRIES_CONF"])
    path.write_text(f'[[registry]]\nlocation = "a"\n[[registry]]\nlocation = "b"\n{table}')
    with web_server(lambda _: None) as (host, _), pytest.raises(resolver.InputError) as error:
        packages(f"docker://{host}/index")
    assert str(error.value) == f"{path}: cannot be used: {expected}"


def test_wrong_credentials_name_their_entry_and_no_value():
    path = Path(os.environ["REGISTRY_AUTH_FILE"])
    with web_server(with_password(catalog_image(APP))) as (host, _):
        path.write_text(json.dumps({"auths": {host: {"username": "me", "password": 123456}}}))
        with pytest.raises(resolver.InputError) as error:
            packages(f"docker://{host}/index")
    assert str(error.value) == (
        f"{path}: cannot be used for credentials: auths.{host} must be a mapping of texts"
    )


@pytest.mark.parametrize(
    ("helpers", "refusal"),
    [
        ('"absent", "test", "containers-auth.json"', ""),
        ('"containers-auth.json", "test"', "it refuses the credentials from"),
        ('"absent"', "docker-credential-absent gave no credentials"),
        ("1", "cannot be used: credential-helpers[0] must be text"),
    ],
)
def test_the_helpers_of_registries_conf_are_asked_in_order(helpers, refusal, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    helper = tmp_path / "docker-credential-test"
    helper.write_text("""#!/bin/sh\necho '{"Username": "alice", "Secret": "sesame"}'\n""")
    helper.chmod(0o700)
    Path(os.environ["CONTAINERS_REGISTRIES_CONF"]).write_text(f"credential-helpers = [{helpers}]")
    with web_server(with_password(catalog_image(APP))) as (host, _):
        write_credentials({host: "alice:wrong"})
        if refusal:
            with pytest.raises(resolver.InputError, match=re.escape(refusal)):
                packages(f"docker://{host}/index")
        else:
            assert packages(f"docker://{host}/index") == ["app"]


def test_the_manifest_of_a_tag_is_checked_against_the_digest_that_comes_with_it():
    digest, image = f"sha256:{'0' * 64}", serving_image(catalog_image(APP))
    with (
        web_server(lambda r: (200, {"Docker-Content-Digest": digest}, image(r)[2])) as (host, _),
        pytest.raises(resolver.InputError) as error,
    ):
        packages(f"docker://{host}/index")
    assert str(error.value) == (
        f"docker://{host}/index:latest: the manifest is damaged: it does not match its digest {digest}"
    )
