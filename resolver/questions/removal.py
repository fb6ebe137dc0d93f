"""What would break if a package were removed."""

from __future__ import annotations

from resolver.questions.verdicts import IfRemoved
from variables.model.bundles import Entry
from variables.solving.rules import Need
from variables.solving.standing import Standing


def if_removed(standing: Standing, package: str) -> IfRemoved:
    """It counts what is installed today, and what the next step installs."""
    present = dict.fromkeys([*standing.scope.installed, *standing.entries])
    rules = standing.solution.rules
    needs = [need for entry in present for need in rules.needs(entry)]

    def is_met_only_by(need: Need, gone: set[str]) -> bool:
        providers = {entry.bundle.package for entry in need.candidates if entry in present}
        return bool(providers) and providers <= gone

    gone, broken = {package}, dict[str, Need]()
    while more := [n for n in needs if _name(n.owner) not in gone and is_met_only_by(n, gone)]:
        for need in more:
            broken.setdefault(_name(need.owner), need)
        gone.update(broken)
    return IfRemoved(package, list(broken.values()))


def _name(entry: Entry) -> str:
    return entry.bundle.package or entry.bundle.name
