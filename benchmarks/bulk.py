"""Large inputs, whose bulk has the shape that real ones have."""

import json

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
