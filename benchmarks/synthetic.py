"""Seeded catalogs of any size, in which channel heads often disagree.

Packages lie in five layers and depend on up to four packages of lower layers, by a window of
versions or by an API. Each package has a planted release at most five below its head, and the
planted releases accept one another, so every set of fresh Subscriptions has a solution. A window
slides with its dependent's version, so the heads' windows differ and a resolver must back off.
"""

from random import Random

LAYERS = 5
RELEASES_PER_API_VERSION = 5


def blobs(packages, releases, seed):
    """Yields the blobs one by one, so that a million bundles need not be held twice."""
    rng = Random(seed)
    planted = [max(0, releases - 1 - rng.randrange(6)) for _ in range(packages)]
    width = -(-packages // LAYERS)
    for index in range(packages):
        name, below = name_of(index), index // width * width
        targets = rng.sample(range(below), min(below, rng.randrange(5)))
        links = [
            (t, rng.random() < 0.4, rng.randint(1, 4), rng.randint(0, 2)) for t in sorted(targets)
        ]
        kinds = ["Cluster", "Backup", "Policy"][: rng.randint(2, 3)]
        yield {"schema": "olm.package", "name": name, "defaultChannel": "stable"}
        entries = [_entry(name, release, rng) for release in range(releases)]
        yield {"schema": "olm.channel", "package": name, "name": "stable", "entries": entries}
        for release in range(releases):
            version = _version(release)
            properties = [("olm.package", {"packageName": name, "version": version})]
            properties += [("olm.gvk", _api(index, kind, release)) for kind in kinds]
            for target, by_api, down, up in links:
                middle = sorted([0, planted[target] + release - planted[index], releases - 1])[1]
                window = f">={_version(max(0, middle - down))} <{_version(middle + up + 1)}"
                properties.append(
                    ("olm.gvk.required", _api(target, "Cluster", middle))
                    if by_api
                    else (
                        "olm.package.required",
                        {"packageName": name_of(target), "versionRange": window},
                    )
                )
            yield {
                "schema": "olm.bundle",
                "package": name,
                "name": f"{name}.v{version}",
                "image": f"example.com/{name}:{version}",
                "properties": [{"type": kind, "value": value} for kind, value in properties],
            }


def _entry(name, release, rng):
    entry = {"name": f"{name}.v{_version(release)}"}
    if release:
        entry["replaces"] = f"{name}.v{_version(release - 1)}"
    if release > 1 and rng.random() < 0.3:
        entry["skipRange"] = (
            f">={_version(max(0, release - rng.randint(2, 7)))} <{_version(release)}"
        )
    return entry


def _api(index, kind, release):
    version = f"v{release // RELEASES_PER_API_VERSION + 1}"
    return {"group": f"{name_of(index)}.example.com", "version": version, "kind": kind}


def name_of(index):
    return f"op-{index:05}"


def _version(release):
    return "{}.{}.0".format(*divmod(release + 10, 10))
