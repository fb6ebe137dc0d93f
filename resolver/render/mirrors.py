"""A mirror, for a person."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from resolver.common.phrases import count
from resolver.common.results import Mirror, MirroredBundle
from resolver.kube.kinds.context import Context
from resolver.render.screen import Screen
from resolver.render.tables import Table
from resolver.render.troubles import Troubles


def show_mirror(
    mirror: Mirror, lacking: Sequence[MirroredBundle] | None, clusters: Mapping[str, Context]
) -> None:
    """With ``lacking``, only those bundles are listed."""
    screen, listed = Screen(), mirror.bundles if lacking is None else lacking
    start = int(len({bundle.catalog for bundle in listed}) < 2)
    rows = [
        [(b.catalog, ""), (b.package, "bold"), (b.version or b.bundle, ""), (b.message, "")][start:]
        for b in listed
    ]
    if rows:
        Table(["CATALOG", "PACKAGE", "VERSION", "WHY"][start:], rows, heading="CATALOG").show(
            screen
        )
        screen.blank()
    for name in clusters:
        Troubles(screen).conflicts([one for one in mirror.conflicts if one.cluster == name])
    catalogs = {c.name: c for context in clusters.values() for c in context.catalogs.all}
    whole = sum(len(catalogs[p.catalog].packages[p.name].bundles) for p in mirror.packages)
    kept, packages = len(mirror.bundles), count(len(mirror.packages), "package")
    summary = (
        f"{kept} of the {count(whole, 'bundle')} of {packages}" if whole else "Nothing to keep"
    )
    summary += f", which saves {1 - kept / whole:.0%}" if whole else ""
    if lacking is not None:
        summary += f"; the earlier mirror lacks {len(lacking)}"
    if mirror.conflicts:
        summary += f"; {count(len(mirror.conflicts), 'conflict')}"
    screen.line((f"{summary}.", "bold"))
