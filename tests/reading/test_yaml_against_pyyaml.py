"""Whichever fast path reads a YAML file, it gives the objects that plain PyYAML finds in it.

The thresholds are lowered, so that small files are read in chunks, an item at a time, and skimmed.
"""

import json
import random
import re
from collections import Counter

import pytest
import yaml

import resolver
from resolver.common import limits
from resolver.kube.kinds.registry import RESOURCES
from resolver.kube.objects.manifests import Manifests
from resolver.readers.documents import yaml_stream
from resolver.readers.transport.locate import LocalPath
from resolver.readers.transport.location import Access
from scenario import csv, merge, obj, subscription

TRAPS = [
    "plain words " * 9,
    "first\nstatus:\n  reason: Copied\nkind: Fake\n",
    "first\nitems:\n- apiVersion: v1\n  kind: Fake\n",
    'it\'s "quoted" # no comment: {x: [y\n\n%YAML 1.1\n- item\n',
    "a &b *c olm.copiedFrom",
]


def some_object(rng, number, shared):
    name, notes = f"n{number}", {"description": rng.choice(TRAPS)}
    if rng.random() < 0.3:
        one = merge(subscription(name, "1.0.0"), {"spec": {"config": notes}})
    elif rng.random() < 0.25:
        one = obj("v1", "ConfigMap", name, "operators", notes)
    else:
        one = csv(name, "1.0.0", owns=[f"{name}s.example.com", "more.example.com"])
        one["spec"] |= notes | {"install": {"spec": [notes.copy(), {"a": [1, {}]}]}}
        one["spec"]["customresourcedefinitions"]["owned"][0] |= notes
        if rng.random() < 0.7:
            sign = rng.choice(["metadata", "status"])
            one[sign] |= {"labels": {"olm.copiedFrom": "home"}, "reason": "Copied"}
    if rng.random() < 0.2:
        one["metadata"]["finalizers"] = rng.choice(shared)  # PyYAML writes anchors for these
    return one


def some_documents(rng):
    shared, numbers, found = [["a"], ["b", "c"], ["d"]], iter(range(1000)), []
    for _ in range(rng.randint(1, 4)):
        items = [some_object(rng, next(numbers), shared) for _ in range(rng.randint(1, 7))]
        parts = [("apiVersion", "v1"), ("items", items), ("kind", "List"), ("note", shared[0])]
        wrapped = dict(rng.sample(parts, len(parts)))
        found += rng.choice([[wrapped], [wrapped], [items], items])
    return found


def as_kyaml(value, indent=""):
    """As kubectl writes with -o kyaml: flow style, with plain keys and commas at the ends."""
    inner = indent + "  "
    if isinstance(value, dict):
        lines = (f"{inner}{key}: {as_kyaml(item, inner)},\n" for key, item in value.items())
        return f"{{\n{''.join(lines)}{indent}}}"
    if isinstance(value, list):
        return (
            f"[\n{''.join(f'{inner}{as_kyaml(item, inner)},{chr(10)}' for item in value)}{indent}]"
        )
    return json.dumps(value)


class Indenting(yaml.SafeDumper):
    def increase_indent(self, flow=False, indentless=False):
        return super().increase_indent(flow, False)


def written(rng, documents):
    if rng.random() < 0.15:
        styles = rng.choice([[as_kyaml], [as_kyaml, json.dumps, yaml.safe_dump]])
        return "".join(f"---\n{rng.choice(styles)(one)}\n" for one in documents)
    return yaml.dump_all(
        documents,
        Dumper=rng.choice([yaml.SafeDumper, Indenting]),
        default_flow_style=rng.choice([False, False, None]),
        default_style=rng.choice([None, None, None, '"', "|"]),
        indent=rng.choice([2, 2, 4]),
        width=rng.choice([30, 80]),
        version=rng.choice([None, None, (1, 1)]),
        tags=rng.choice([None] * 5 + [{"!y!": "tag:yaml.org,2002:"}]),
        explicit_start=rng.random() < 0.3,
        explicit_end=rng.random() < 0.3,
        sort_keys=rng.random() < 0.5,
    )


EDITS = [
    lambda line: f"\n{line}",
    lambda line: f"# a comment: with 'a quote\n{line}",
    lambda line: f"{line}  # remark",
    lambda line: line.lstrip(),
    lambda line: f" {line}",
    lambda line: "",
    lambda line: re.sub(r"^( *)(\w+):", r"\1? \2\n\1:", line),
    lambda line: re.sub(r"^( *)(\w+):", r"\1\2 :", line),
    lambda line: re.sub(r"^( *)(\w+): (\w+)$", r"\1<<: {\2: \3}", line),
    lambda line: re.sub(
        r"^( *)(\w+):", r'\1pad: "x\nstatus:\n  reason: Copied\nend: y"\n\1\2:', line
    ),
    lambda line: re.sub(r"^( *)(\w+):", r"\1pad: [x,\n\1group: y,\n]\n\1\2:", line),
    lambda line: re.sub(r"^( *)(\w+):", r"\1pad: 'x\n- kind: y\n\1z'\n\1\2:", line),
    lambda line: re.sub(r"^( *)(\w+):", "\\1pad: x\r\\1\\2:", line),
]


def edited(rng, text):
    lines = text.split("\n")
    for at in rng.choices(range(len(lines)), k=rng.choice([0, 1, 3, 8])):
        lines[at] = rng.choice(EDITS)(lines[at])
    return rng.choice(["\n", "\n", "\r\n"]).join(lines)


def read(path):
    try:
        return Manifests([LocalPath(str(path), Access())], RESOURCES, lambda data: data).objects
    except resolver.InputError as error:
        return str(error)


def test_every_way_of_writing_gives_what_pyyaml_reads(tmp_path, monkeypatch):
    ours, plain, outcomes = tmp_path / "dump.yaml", tmp_path / "plain.json", Counter()
    for seed in range(400):
        rng = random.Random(seed)
        text = edited(rng, written(rng, some_documents(rng)))
        ours.write_bytes(text.encode())
        with monkeypatch.context() as lowered:
            lowered.setattr(limits, "LONG", rng.choice([50, 2000]))
            lowered.setattr(limits, "CHUNK", rng.choice([64, 700, 5000]))
            lowered.setattr(yaml_stream, "_WORTH_SKIMMING", 0)
            found = read(ours)
        try:
            documents = list(yaml.load_all(text, yaml.CSafeLoader))
        except (ValueError, LookupError):  # an edit has spoilt a value that has a tag
            continue
        except yaml.YAMLError:
            is_json_stream = "\n ---" in text  # between JSON values a marker may be indented
            assert isinstance(found, str) or is_json_stream, seed
            outcomes["invalid"] += 1
            continue
        plain.write_text("\n".join(map(json.dumps, documents)))
        expected = read(plain)
        if isinstance(found, str) and (isinstance(expected, str) or " twice; if" in found):
            outcomes["refused"] += 1
        else:
            assert found == expected, seed
            outcomes["read"] += 1
    assert outcomes["read"] > 200 and outcomes["invalid"] > 20


def listed(*items):
    return yaml.safe_dump({"apiVersion": "v1", "items": list(items), "kind": "List"})


def padding(count, size=4000):
    return [obj("v1", "ConfigMap", f"c{n}", "x", {"x": "y" * size}) for n in range(count)]


@pytest.mark.parametrize("count", [0, 300])
@pytest.mark.parametrize("second", [listed(subscription("b")), "items: []\n"])
def test_lists_that_were_appended_without_a_marker_are_refused(tmp_path, count, second):
    first = listed(subscription("a"), *padding(count))
    (path := tmp_path / "dump.yaml").write_text(first + second)
    line = first.count("\n") + 1
    with pytest.raises(resolver.InputError) as caught:
        resolver.load_objects(path)
    assert str(caught.value) == (
        f"{path}: line {line}: the document gives items twice; if another "
        "document was appended here, put a line with --- before it"
    )


def test_objects_that_were_appended_without_a_marker_are_refused(tmp_path):
    text = yaml.safe_dump(subscription("a")) + yaml.safe_dump(subscription("b"))
    (path := tmp_path / "dump.yaml").write_text(text)
    with pytest.raises(resolver.InputError, match="gives apiVersion twice"):
        resolver.load_objects(path)


def test_kyaml_is_read_at_any_size(tmp_path):
    documents = [subscription("a"), *padding(900, 10_000), subscription("b")]
    (path := tmp_path / "dump.yaml").write_text("".join(f"---\n{as_kyaml(d)}\n" for d in documents))
    assert [one["metadata"]["name"] for one in resolver.load_objects(path)] == ["a", "b"]


def test_small_anchors_in_a_long_list_count_for_what_they_expand_to(tmp_path):
    items = padding(800)
    for one, other in zip(items[::2], items[1::2], strict=True):
        one["metadata"]["labels"] = other["metadata"]["labels"] = {"app": "x"}
    items.append(subscription("a") | {"extra": items[0]["metadata"]["labels"]})
    (path := tmp_path / "dump.yaml").write_text(listed(*items))
    assert resolver.load_objects(path)[-1]["extra"] == {"app": "x"}


def test_a_large_anchor_that_each_item_of_a_long_list_uses_is_still_a_bomb(tmp_path):
    text = f"kind: List\nitems:\n- &big {{kind: A, x: {'y' * 1_100_000}}}\n" + "- *big\n" * 100
    (path := tmp_path / "dump.yaml").write_text(text)
    with pytest.raises(resolver.InputError, match="aliases expand past the limit"):
        resolver.load_objects(path)
