"""Small random platform upgrades, and the search of every cluster state, as an oracle."""

import heapq
from itertools import combinations, count, pairwise, product

import resolver
from scenario import bundle, csv, extension, flat, installed, lifecycle, prop
from worlds import Release, consistent

MINORS = ["4.16", "4.17", "4.18"]


class Upgrade:
    """A state has, for each package, None or (release, channel). An orphan has no channel."""

    def __init__(self, rng, kind):
        self.kind, self.releases, self.limits, self.homes = kind, {}, {}, {}
        for name in "abc":
            self.releases[name] = [self._release(rng, name, n) for n in range(rng.randint(2, 4))]
        self.channels = [self._channels(rng, stage) for stage in range(len(MINORS))]
        self.today, self.orphans = {}, set()
        self.supported = {}
        """For some releases: the versions of OpenShift that they are declared for."""
        roles = ["installed"] * 4 + ["absent"] + ["orphan"] * (kind == "Subscription")
        for name, releases in self.releases.items():
            role = "installed" if name == "a" else rng.choice(roles)
            self.today[name] = None if role == "absent" else (releases[0], "one")
            self.orphans |= {name} if role == "orphan" else set()

    def _release(self, rng, name, minor):
        wants = []
        while rng.random() < (0.35 if minor else 0.1):
            low, other = max(0, minor - rng.randint(0, 2)), rng.choice("abc".replace(name, ""))
            wants.append("X" if rng.random() < 0.3 else (other, low, low + rng.randint(0, 2)))
        apis = ["X"] if name != "a" and rng.random() < 0.3 else []
        release = Release(name, minor, apis, wants, minor - 1 if minor else None)
        release.skips_from = rng.randrange(minor - 1) if minor > 1 and rng.random() < 0.4 else None
        self.limits[release] = rng.choice([16, 17]) if minor < 2 and rng.random() < 0.3 else None
        return release

    def _channels(self, rng, stage):
        found = {}
        for name, releases in self.releases.items():
            first = rng.randint(0, min(stage, len(releases) - 1))
            cut = self.homes.setdefault(name, rng.randint(1, len(releases)))
            runs = {
                "one": releases[first:cut],
                "two": releases[max(first, cut - rng.randint(0, 1)) :],
            }
            found[name] = {channel: run for channel, run in runs.items() if run}
        return found

    def properties(self, release):
        limit = self.limits[release]
        return [
            *release.properties,
            *([prop("maxOpenShiftVersion", f"4.{limit}")] if limit else []),
        ]

    def catalogs(self):
        return {
            minor: [resolver.load_catalog(self._blobs(channels), "main")]
            for minor, channels in zip(MINORS, self.channels, strict=True)
        }

    def _blobs(self, channels):
        for name, runs in channels.items():
            yield {"schema": "olm.package", "name": name, "defaultChannel": list(runs)[-1]}
            for channel, run in runs.items():
                entries = [_entry(release) for release in run]
                yield {
                    "schema": "olm.channel",
                    "package": name,
                    "name": channel,
                    "entries": entries,
                }
            listed = dict.fromkeys(release for run in runs.values() for release in run)
            yield from (bundle(name, r.version, *self.properties(r)) for r in listed)
            own = {
                f"v1_{r.minor}": " ".join(v) for r, v in self.supported.items() if r.package == name
            }
            yield from lifecycle(name, **own) if own else ()

    def is_unsupported(self, stage, release):
        return not {*MINORS[stage : stage + 2]} <= {*self.supported.get(release, MINORS)}

    def objects(self):
        found = []
        for name, (release, channel) in ((n, at) for n, at in self.today.items() if at):
            if name in self.orphans:
                found.append(csv(name, release.version, *self.properties(release)))
            elif self.kind == "ClusterExtension":
                found.append(extension(name, release.version, channels=[channel]))
            else:
                found += installed(
                    name, release.version, *self.properties(release), channel=channel
                )
        return flat(found)

    def moves(self, stage, name, at):
        """Where one package can be after a step, each with its changes and moves."""
        yield at, (0, 0)
        for channel, run in () if name in self.orphans else self.channels[stage][name].items():
            for release in run:
                fits = (self.limits[release] or 99) >= 16 + stage
                if fits and (at is None or release.succeeds(at[0])):
                    yield (release, channel), (int(bool(at) and channel != at[1]), 1)

    def endings(self, stage, name, at):
        """How one package can stand when the stage ends, each with its changes."""
        is_last = stage == len(MINORS) - 1
        if at and not is_last and (self.limits[at[0]] or 99) <= 16 + stage:
            return
        if at is None or name in self.orphans:
            yield at, (0, 0)
            return
        for channel, run in self.channels[stage][name].items():
            if not is_last or at[0] in run:
                yield (at[0], channel), (int(channel != at[1]), 0)

    def least(self):
        """The fewest changes, and then moves. None if there is no way."""
        found = self.best()
        return found and found[1:]

    def best(self):
        """The fewest stages that a release ends unsupported, and then as ``least``."""
        order, seen = count(), set()
        queue = [((0, 0, 0), next(order), 0, tuple(self.today.values()))]
        while queue:
            cost, _, stage, state = heapq.heappop(queue)
            if stage == len(MINORS):
                return cost
            if (stage, state) in seen:
                continue
            seen.add((stage, state))
            for options, following in ((self.moves, stage), (self.endings, stage + 1)):
                each = (options(stage, *pair) for pair in zip(self.today, state, strict=True))
                for together in product(*each):
                    after, costs = zip(*together, strict=True)
                    if consistent([at[0] for at in after if at]):
                        ending = (at[0] for at in after if at and following > stage)
                        risks = sum(self.is_unsupported(stage, release) for release in ending)
                        more = (risks, *map(sum, zip(*costs, strict=True)))
                        total = tuple(map(sum, zip(cost, more, strict=True)))
                        heapq.heappush(queue, (total, next(order), following, after))
        return None

    def quickest(self, goal):
        """On the first catalog alone: the fewest steps to these bundles, and then changes."""
        level, steps = {tuple(self.today.values()): 0}, 0
        while True:
            ends = (state for state in level if {at[0].name for at in state} == goal)
            if found := [level[state] for state in ends if consistent([at[0] for at in state])]:
                return steps, min(found)
            following = {}
            for state, changes in level.items():
                each = (self.moves(0, *pair) for pair in zip(self.today, state, strict=True))
                for together in product(*each):
                    after, costs = zip(*together, strict=True)
                    if consistent([at[0] for at in after]):
                        total = changes + sum(cost[0] for cost in costs)
                        following[after] = min(total, following.get(after, total))
            level, steps = following, steps + 1


def listings(stage, kept):
    """Each way to list the kept releases so that every channel is one chain."""
    runs = {(p, c): run for p, some in stage.items() for c, run in some.items()}
    chains = []
    for run in runs.values():
        own = [release for release in run if release in kept]
        subsets = (some for n in range(len(own) + 1) for some in combinations(own, n))
        valid = [s for s in subsets if all(new.succeeds(old) for old, new in pairwise(s))]
        chains.append([s for s in valid if not any(set(s) < set(other) for other in valid)])
    return [dict(zip(runs, choice, strict=True)) for choice in product(*chains)]


def _entry(release):
    entry = {"name": release.name}
    if release.replaces is not None:
        entry["replaces"] = f"{release.package}.v1.{release.replaces}.0"
    if release.skips_from is not None:
        entry["skipRange"] = f">=1.{release.skips_from}.0 <{release.version}"
    return entry
