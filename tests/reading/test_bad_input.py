"""Bad input gets one message with the file, the place and the cause."""

import gzip
import io
import tarfile

import pytest

import resolver

SUBSCRIPTION = b"apiVersion: operators.coreos.com/v1alpha1\nkind: Subscription\n"
BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)
MERGE_BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)
)


def archive(data):
    stream, member = io.BytesIO(), tarfile.TarInfo("dir/c.yaml")
    member.size = len(data)
    with tarfile.open(fileobj=stream, mode="w") as tar:
        tar.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def message(load, data, tmp_path, **options):
    (tmp_path / "input").write_bytes(data)
    with pytest.raises(resolver.InputError) as error:
        load(tmp_path / "input", **options)
    place, _, rest = str(error.value).partition(": ")
    assert place == str(tmp_path / "input")
    return rest


@pytest.mark.parametrize("load", [resolver.load_catalog, resolver.load_objects])
@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"a: 1\n\x89PNG\xff\0\0", "line 2, byte 5: binary data; expected UTF-8 or UTF-16 text"),
        (b"a: 1\nb: \0\0\0", "line 2: binary data; expected YAML or JSON"),
        (
            b"a: 1\n---\nb: c: d",
            "line 3, column 5: not valid YAML: mapping values are not allowed in this context",
        ),
        (
            b'{"a": 1}\n{"a": [',
            "line 2, column 8: not valid JSON: it ends too early, as if truncated",
        ),
        (
            b'{"a": 1}\n{"a": 2}\n{"a" 3}',
            "line 3, column 6: not valid JSON: Expecting ':' delimiter",
        ),
        (gzip.compress(b"a: 1" * 99)[:-12], "the gzip data is truncated"),
        (archive(b"a: 1")[:1024], "the tar archive is truncated or damaged at byte 1024"),
        (
            archive(b"a: 1\nb: c: d"),
            "dir/c.yaml: line 2, column 5: not valid YAML: mapping values are not allowed in this context",
        ),
        (b"BZh91AY", "bzip2 is not supported; use gzip or xz, or unpack it"),
        (b"[" * 100_000, "line 1: nested more deeply than the limit of 200 levels"),
        (
            b'{"a":' * 201 + b"1" + b"}" * 201,
            "line 1: nested more deeply than the limit of 200 levels",
        ),
        (
            b"a: " + b"[" * 300 + b"]" * 300,
            "line 1: nested more deeply than the limit of 200 levels",
        ),
        (b"a: &a [*a]", "line 1: nested more deeply than the limit of 200 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files(load, data, expected, tmp_path):
    assert message(load, data, tmp_path) == expected


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (BOMB, "YAML aliases expand past the limit"),
        (MERGE_BOMB, "YAML aliases expand past the limit"),
        ("- " * 100_000 + "x", "nested more deeply"),
    ],
    ids=["aliases", "merges", "blocks"],
)
def test_yaml_limits(data, words, tmp_path):
    assert words in message(resolver.load_objects, data.encode(), tmp_path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, archive])
def test_the_size_limit_counts_expanded_bytes(pack, tmp_path):
    data = pack(b" " * (2 << 20))
    assert message(resolver.load_objects, data, tmp_path, max_size=1 << 20).endswith(
        "larger than the limit of 1 MiB once expanded; --max-size raises the limit"
    )
    assert resolver.load_objects(tmp_path / "input", max_size=3 << 20) == []


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (
            b"schema: olm.channel\npackage: app\nname: 4.10",
            'line 3: olm.channel: name must be text, but reads as the number 4.1; put it in quotes: "4.10"',
        ),
        (
            b"schema: olm.package\nname: app\ndefaultChannel: no",
            'line 3: olm.package app: defaultChannel must be text, but reads as the boolean false; put it in quotes: "no"',
        ),
        (
            b"schema: olm.channel\npackage: app\nname: a\nentries:\n- replaces: x",
            "line 5: olm.channel a: entries[0].name is missing",
        ),
        (
            b'\n{"schema": "olm.bundle", "package": "a", "name": "b", "properties": {}}',
            "line 2: olm.bundle b: properties must be a list, not a mapping",
        ),
        (b"schema: olm.package\nname: a\n---\nimage: x", "line 4: schema is missing"),
        (
            SUBSCRIPTION,
            "no catalog objects found; expected olm.package, olm.channel and olm.bundle objects, or registry+v1 bundle directories",
        ),
    ],
)
def test_wrong_catalogs(data, expected, tmp_path):
    assert message(resolver.load_catalog, data, tmp_path) == expected


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (
            SUBSCRIPTION + b"metadata: {name: a}\nspec:\n  channel: 4.10",
            'line 5: Subscription: spec.channel must be text, but reads as the number 4.1; put it in quotes: "4.10"',
        ),
        (SUBSCRIPTION, "line 1: Subscription: metadata.name is missing"),
        (
            SUBSCRIPTION.replace(b": S", b": s"),
            "line 2: subscription: kind is 'subscription'; did you mean 'Subscription'?",
        ),
        (
            SUBSCRIPTION.replace(b": o", b": O"),
            "line 1: Subscription: apiVersion is 'Operators.coreos.com/v1alpha1'; did you mean 'operators.coreos.com/v1alpha1'?",
        ),
        (
            b"a:\n\tb: 1",
            "line 2, column 1: not valid YAML: found character that cannot start any token (while scanning for the next token at line 2); indent with spaces, not tabs",
        ),
        (b"kind: Subscription", "line 1: Subscription: apiVersion is missing"),
        (
            b"metadata: {name: manager}\nstatus: {}",
            "line 1: kind is missing from manager; clients leave it out of the items of a list, so add kind and apiVersion, or give the whole list",
        ),
        (
            b"apiVersion: v1\nitems:\n- kind: Subscr",
            "line 1: kind is missing from the list, as if the file were truncated",
        ),
        (
            b"schema: olm.package",
            "line 1: no Kubernetes objects found; expected apiVersion and kind",
        ),
    ],
)
def test_wrong_objects(data, expected, tmp_path):
    assert message(resolver.load_objects, data, tmp_path) == expected


def test_other_sources(tmp_path):
    with pytest.raises(resolver.InputError, match="absent: no such file or directory"):
        resolver.load_catalog(tmp_path / "absent")
    with pytest.raises(
        resolver.InputError, match=r"main: object 2 \(olm.bundle x\): package is missing"
    ):
        resolver.load_catalog([{"schema": "other"}, {"schema": "olm.bundle", "name": "x"}], "main")
    with pytest.raises(
        resolver.InputError, match=r"objects\[0\]: the object must be a mapping, not text"
    ):
        resolver.resolve([], ["cluster.yaml"])
