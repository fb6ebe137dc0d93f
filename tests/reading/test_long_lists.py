"""A list that is read an item at a time gives what parsing it whole does."""

import gzip
import io
import json
import tarfile

import pytest
import yaml

import resolver
from scenario import catalog, csv, flat, installed, obj, package, subscription

SMALL = 20_000  # a limit under which these lists count as long
PADDING = {"description": "words " * 40}


def objects(count=150):
    others = (obj("v1", "ConfigMap", f"c{number}", "x", dict(PADDING)) for number in range(count))
    return flat([*(installed(name, "1.0.0") for name in "abc"), *others])


def ours(items):
    return [item for item in items if item["kind"] != "ConfigMap"]


def as_list(items, **options):
    return yaml.safe_dump({"apiVersion": "v1", "items": items, "kind": "List"}, **options)


def indented(text):
    head, _, rest = text.partition("items:\n")
    items, _, tail = rest.rpartition("kind: List")
    return (
        f"{head}items:\n{''.join(f'  {line}' for line in items.splitlines(True))}kind: List{tail}"
    )


FORMS = {
    "yaml": as_list,
    "crlf": lambda items: as_list(items).replace("\n", "\r\n"),
    "indented": lambda items: indented(as_list(items)),
    "comments": lambda items: as_list(items).replace("\n- ", "\n# next\n\n- "),
    "bare yaml": yaml.safe_dump,
    "then more": lambda items: as_list(items[1:]) + "---\n" + yaml.safe_dump(items[0]),
    "json": lambda items: json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}),
    "pretty": lambda items: json.dumps({"kind": "List", "items": items}, indent=4),
    "bare json": json.dumps,
}


def load(tmp_path, text, **options):
    (path := tmp_path / "dump").write_bytes(text.encode())
    return resolver.load_objects(path, **options)


def same(one, other):
    return sorted(json.dumps(o, sort_keys=True) for o in one) == sorted(
        json.dumps(o, sort_keys=True) for o in other
    )


@pytest.mark.parametrize("form", FORMS)
def test_a_list_may_be_larger_than_the_limit_on_a_document(tmp_path, form):
    items = objects()
    text = FORMS[form](items)
    assert len(text) > 2 * SMALL
    assert same(load(tmp_path, text, max_size=SMALL), ours(items))


def test_an_alias_may_refer_to_an_earlier_item(tmp_path):
    first, last = subscription("first"), subscription("last")
    last["spec"] = first["spec"]
    items = [first, *objects(3500), last]
    text = as_list(items)
    assert "*id0" in text and len(text) > 1 << 20
    assert same(load(tmp_path, text), ours(items))


def test_quoted_text_that_looks_like_an_item_stays_text(tmp_path):
    tricky = """\
- apiVersion: operators.coreos.com/v1alpha1
  kind: Subscription
  metadata:
    name: tricky
    annotations:
      note: "one
- two
kind: three"
  spec: {name: app}
"""
    text = as_list(objects(3500)).replace("kind: List", tricky + "kind: List")
    assert same(load(tmp_path, text), ours(yaml.load(text, yaml.CSafeLoader)["items"]))


@pytest.mark.parametrize("form", ["yaml", "json"])
def test_a_long_list_that_is_cut_short_is_refused(tmp_path, form):
    text = FORMS[form](objects())
    with pytest.raises(resolver.InputError, match="dump"):
        load(tmp_path, text[: text.rindex("apiVersion")], max_size=SMALL)


def copy_of(original, namespace):
    metadata = original["metadata"] | {
        "namespace": namespace,
        "labels": {"olm.copiedFrom": "operators"},
    }
    status = {"phase": "Succeeded", "reason": "Copied"}
    return original | {"metadata": metadata, "spec": original["spec"] | PADDING, "status": status}


@pytest.mark.parametrize("form", ["yaml", "json"])
def test_copies_are_dropped_beside_their_original(tmp_path, form):
    original = csv("db", "1.0.0")
    original["metadata"]["annotations"]["olm.targetNamespaces"] = ""
    items = json.loads(json.dumps([*(copy_of(original, f"n{n}") for n in range(99)), original]))
    assert same(load(tmp_path, FORMS[form](items), max_size=SMALL), [original])


def test_a_lone_surrogate_in_a_long_list_is_harmless(tmp_path):
    text = FORMS["json"]([subscription("db", name="a\ud800"), *objects()])
    assert len(load(tmp_path, text, max_size=SMALL)) == 7


def test_a_long_resource_version_is_compared_as_a_number():
    old, new = subscription("old", name="app"), subscription("new", name="app")
    old["metadata"]["resourceVersion"] = "9" * 5000
    new["metadata"]["resourceVersion"] = "1" + "0" * 5000
    [conflict] = resolver.resolve([catalog(package("db", "1.0.0"))], [new, old]).conflicts
    assert conflict.message.startswith("new cannot be installed")


def test_the_logs_of_an_archive_count_only_against_the_limit_on_the_whole(tmp_path):
    wanted = subscription("db")
    with tarfile.open(path := tmp_path / "must-gather.tar.gz", "w:gz") as archive:
        for name, data in ("a.log", b"x" * 5 * SMALL), ("b.json", json.dumps(wanted).encode()):
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    assert resolver.load_objects(path, max_size=SMALL) == [wanted]


@pytest.mark.parametrize(
    ("start", "filling"),
    [
        (b'{"a":', b" "),
        (b"", b"---\n"),
        (b'{"kind": "List", "items": [', b"{}, "),
        (b"", tarfile.TarInfo("empty.log").tobuf()),
    ],
    ids=["spaces", "documents", "items", "members"],
)
def test_a_compression_bomb_is_refused_long_before_its_end(tmp_path, start, filling):
    piece = gzip.compress(filling * ((1 << 24) // len(filling)))
    (path := tmp_path / "bomb.gz").write_bytes(gzip.compress(start) + piece * 600)
    with pytest.raises(resolver.InputError, match="than the limit of"):
        resolver.load_objects(path)
