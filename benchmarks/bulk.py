"""Large inputs, whose bulk has the shape that real ones have."""

import json
from base64 import b64encode

import yaml

from benchmarks import synthetic

_BUNDLE_BYTES = 17_000  # as in the community catalog


def words(rng, count):
    return " ".join(f"w{rng.getrandbits(12):x}" for _ in range(count))


def descriptors(rng, count):
    return [
        {
            "path": words(rng, 1),
            "displayName": words(rng, 3),
            "description": words(rng, 14),
            "x-descriptors": [words(rng, 4)],
        }
        for _ in range(count)
    ]


def described_catalog(megabytes, rng):
    """JSON lines, in which each bundle has an ``olm.csv.metadata`` of its own."""
    parts = [descriptors(rng, 60) for _ in range(100)]
    for blob in synthetic.blobs(megabytes * 10**6 // _BUNDLE_BYTES // 20, 20, 0):
        if blob["schema"] == "olm.bundle":
            metadata = {
                "description": words(rng, 950),
                "crdDescriptions": {"owned": [{"specDescriptors": rng.choice(parts)}]},
                "installModes": [{"type": "AllNamespaces", "supported": True}],
            }
            blob["properties"].append({"type": "olm.csv.metadata", "value": metadata})
        yield json.dumps(blob).encode() + b"\n"


def csv(name, rng):
    """About 50 KB as YAML, most of it in many small values."""
    owned = [
        {
            "name": f"kind{n}s.{name}.example.com",
            "kind": f"Kind{n}",
            "version": "v1",
            "specDescriptors": descriptors(rng, 30),
        }
        for n in range(4)
    ]
    rules = [{"resources": words(rng, 6).split(), "verbs": ["get", "list"]} for _ in range(40)]
    return {
        "apiVersion": "operators.coreos.com/v1alpha1",
        "kind": "ClusterServiceVersion",
        "metadata": {"name": f"{name}.v1.0.0", "annotations": {"alm-examples": words(rng, 900)}},
        "spec": {
            "customresourcedefinitions": {"owned": owned},
            "description": "\n".join(words(rng, 12) for _ in range(90)),
            "install": {"spec": {"permissions": [{"rules": rules}]}},
            "version": "1.0.0",
        },
        "status": {"phase": "Succeeded"},
    }


def dump(objects, copies, form, rng):
    """The text of a List as kubectl writes it, with the copies of 20 CSVs before the objects."""
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    head, item, tail = {
        "yaml": (
            "apiVersion: v1\nitems:\n",
            lambda obj: yaml.dump([obj], Dumper=dumper),
            "kind: List\n",
        ),
        "json": (
            '{"apiVersion": "v1", "items": [\n',
            lambda obj: json.dumps(obj, indent=1) + ",\n",
            '{}], "kind": "List"}\n',
        ),
    }[form]
    texts = []
    for number in range(20):
        copy = csv(f"copied{number}", rng)
        copy["metadata"] |= {"namespace": "NAMESPACE", "labels": {"olm.copiedFrom": "global"}}
        copy["status"]["reason"] = "Copied"
        texts.append(item(copy))
    yield head
    for number in range(copies):
        yield texts[number % 20].replace("NAMESPACE", f"team-{number // 20}")
    yield from map(item, objects)
    yield tail


def log(megabytes, rng):
    lines = (
        f"2026-01-01T00:00:{n % 60:02}Z info {words(rng, 4)} reconciled in {n} ms\n"
        for n in range(20_000)
    )
    return ("".join(lines).encode() * megabytes)[: megabytes * 10**6]


def catalog_with_manifests(megabytes, form, rng):
    """Each bundle has its CSV and its CRDs inline, as in the catalogs of older clusters."""
    manifests = [
        json.dumps(csv("inline", rng)),
        *(
            json.dumps({"kind": "CustomResourceDefinition", "spec": descriptors(rng, 400)})
            for _ in range(4)
        ),
    ]
    inline = [
        {"type": "olm.bundle.object", "value": {"data": b64encode(text.encode()).decode()}}
        for text in manifests
    ]
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    for blob in synthetic.blobs(1 + megabytes * 10**6 // len(json.dumps(inline)) // 20, 20, 0):
        if blob["schema"] == "olm.bundle":
            blob["properties"] += inline
        yield (
            json.dumps(blob) + "\n" if form == "json" else "---\n" + yaml.dump(blob, Dumper=dumper)
        )
