"""One namespace: its Subscriptions, and the CSVs that none of them claims."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from resolver import fields
from resolver.errors import FieldError
from resolver.fields import Json
from resolver.kinds import faults, installed, operator_groups
from resolver.kinds.context import Context
from resolver.kinds.csvs import Csvs
from variables.bundles import Bundle, Entry
from variables.requests import Ranking, Ref, Request
from variables.scope import Scope

Listed = list[tuple[Ref, Json]]


class Namespace:
    def __init__(self, context: Context, name: str, csvs: Listed, groups: Listed) -> None:
        self._context = context
        self._name = name
        self._csvs = Csvs(context.inventory, csvs)
        self._policy = operator_groups.policy(groups)
        shared = context.settings.global_namespaces if self._policy.global_catalogs else ()
        self._places = (name, *shared)
        self._visible = context.catalogs.visible(name, self._policy.global_catalogs)
        self._claims: defaultdict[str, list[str]] = defaultdict(list)  # CSV -> packages
        self._csv_of_package: dict[str, str] = {}
        self._entries: dict[str, Entry] = {}

    def scope(self, subscriptions: Listed) -> Scope:
        for _, obj in subscriptions:
            self._note_claim(obj)
        requests = [
            faults.translate(ref, Ranking.CHANNEL, partial(self._subscription, ref, obj))
            for ref, obj in subscriptions
        ]
        requests += (
            faults.translate(self._csvs.refs[name], Ranking.ORPHAN, partial(self._orphan, name))
            for name in self._csvs.standing()
            if name not in self._entries
        )
        self._context.warnings.update(self._doubts(requests))
        self._context.retire.update(self._csvs.retired())
        settings = self._context.settings
        platform = replace(settings.platform, install_modes=self._policy.install_modes)
        return Scope(self._name, tuple(requests), self._visible, platform, settings.successors)

    def _doubts(self, requests: list[Request]) -> Iterator[str]:
        """Where the catalogs that were given may not be those that the cluster has."""
        catalogs, named = self._context.catalogs, {r.source_name for r in requests} - {""}
        if catalogs.lone and len(named) > 1:
            names = ", ".join(sorted(named))
            yield f"The one catalog stands in for all of {names}. If they differ, name each."
        for name in set(catalogs.not_supplied(self._places)) - named:
            yield f"CatalogSource {name} was not supplied, so no dependency can come from it."

    def _note_claim(self, obj: Json) -> None:
        try:
            if "status" in obj and (name := fields.text(obj, "status", "installedCSV")):
                csv, package = self._csvs.current(name), fields.text(obj, "spec", "name")
                self._claims[csv].append(package)
                self._csv_of_package.setdefault(package, csv)
        except FieldError:
            pass  # reported when the Subscription itself is read

    def _subscription(self, ref: Ref, obj: Json, parts: Json) -> None:
        spec = obj.get("spec")
        known: Json = spec if isinstance(spec, dict) else {}
        package = parts["package"] = str(known.get("name") or "")
        # Subscriptions to one package share one selection, so a new one joins what is installed.
        csv = fields.text(obj, "status", "installedCSV") or self._csv_of_package.get(package)
        if csv:
            self._read_installed(ref, self._csvs.current(csv), known, parts)
        fields.text(obj, "spec", "name", required=True)
        if channel := fields.text(obj, "spec", "channel"):
            parts["channels"] = (channel,)
        parts["start"] = fields.text(obj, "spec", "startingCSV")
        if obj["metadata"].get("annotations"):
            parts["force"] = faults.forced_by_annotation(ref, obj, self._context.warnings)
            parts["range"] = faults.range_at(
                obj, "metadata", "annotations", faults.VERSION_ANNOTATION
            )
        catalogs = self._context.catalogs
        name = parts["source_name"] = fields.text(obj, "spec", "source", required=not catalogs.lone)
        home = fields.text(obj, "spec", "sourceNamespace")
        parts["sources"] = (catalogs.named(name, home, self._visible, self._places),)
        if self._policy.fault:
            parts["fault"] = self._policy.fault.reason

    def _read_installed(self, ref: Ref, name: str, spec: Json, parts: Json) -> None:
        present = name in self._csvs.refs
        if name not in self._entries:
            self._entries[name] = self._entry(name, parts["package"], spec)
        parts["installed"] = self._entries[name]
        if present:
            parts["owns"] = self._csvs.objects_of(name)
            parts["holds"] = self._csvs.holds(name, self._policy.fail_forward)
        else:
            self._context.warnings.add(
                f"{ref} names the installed CSV {name}, which is not among the objects. It counts "
                "as installed and healthy; if it is really gone, OLM would install the head."
            )

    def _entry(self, name: str, package: str, spec: Json) -> Entry:
        catalogs = sorted(self._context.catalogs.all, key=lambda c: c.name != spec.get("source"))
        listed = installed.listing(catalogs, package, name, [str(spec.get("channel"))])
        packages = set(self._claims.get(name, ()))
        if name in self._csvs.refs:
            inferred = package if packages == {package} else ""
            bundle = self._csvs.bundle(name, inferred, listed.bundle.image if listed else "")
        else:
            bundle = listed.bundle if listed else Bundle(name, package)
        slots = tuple(sorted(packages - {bundle.package, ""}))
        return replace(listed or Entry(bundle, installed=True), bundle=bundle, slots=slots)

    def _orphan(self, name: str, parts: Json) -> None:
        bundle = self._csvs.bundle(name, "", "")
        listed = installed.listing(self._context.catalogs.all, bundle.package, name)
        if listed:
            bundle = replace(bundle, image=listed.bundle.image)
        parts["package"] = bundle.package
        parts["installed"] = replace(listed or Entry(bundle, installed=True), bundle=bundle)
        parts["owns"] = self._csvs.objects_of(name)[1:]
        parts["holds"] = self._csvs.holds(name, self._policy.fail_forward)
