"""An archive of the Insights Operator, in which most objects have no kind and none is a CSV."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from resolver.common.fields import Json
from resolver.common.phrases import count, join_names
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.objects import edits, objects
from resolver.kube.objects.file_content import FileContent, Unwrap
from resolver.kube.objects.management import NOTES
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import CATALOG_POD, CLUSTER_VERSION, CRD, CSV, OLM_V0, OLM_V1
from resolver.kube.objects.subscriptions import INSTALLED_CSV, PACKAGE, SUBSCRIPTION
from resolver.readers.documents.parsing import Document
from variables.model.catalog import Catalog
from variables.model.refs import Ref

OPERATORS_FILE = "olm_operators.json"

_OURS = {
    "version.json": CLUSTER_VERSION,
    "subscriptions": SUBSCRIPTION,
    "crd": CRD,
    "pod": CATALOG_POD,
}
"""By the file or the folder in ``config``."""
_OF_OTHER_KINDS = re.compile(
    r"config/(apiserver|authentication|featuregate|image|infrastructure|ingress|network|oauth|proxy"
    r"|clusteroperator|clusterrolebinding|configmaps|\w+webhookconfigurations|node|pdbs|secrets"
    r"|persistentvolumes|securitycontextconstraint|storage|hostsubnet|machine\w+)[./].*"
    r"|(cluster-scoped-resources/rbac[^/]+|conditional/namespaces/[^/]+/(pods|imagestreams))/.*"
)
_ONLY_IN_OURS = {"sourceNamespace", "sourceType", "installModes", "clusterServiceVersionNames"}

_SPEC, _NOTES = objects.mapping("spec"), objects.mapping(NOTES)
_NAME, _VERSION = objects.text("name"), objects.text("version")
_STATUS_KEYS = ("phase", "reason", "message", "lastTransitionTime")
_CONDITIONS = objects.mappings("csv_conditions")
_CSV_ENDING = objects.text(NOTES, "csvEnding")
"""What follows the first dot in the name of a Subscription's CSV. The archive has no more of it."""


def settle(contents: Sequence[FileContent], place: str, unwrap: Unwrap) -> list[CodedWarning]:
    """Give the objects of each archive among the files their kinds and their statuses."""
    warnings: list[CodedWarning] = []
    for config in sorted({one.folder for one in contents if _is_in_config(one)}):
        listed = (entry for one in contents if one.folder == config for entry in one.operators)
        archive = _Archive(place, config, listed)
        for content in contents:
            if (path := content.path) and path.is_relative_to(config.parent):
                kindless, content.kindless = content.kindless, []
                for document in filter(None, (archive.with_kind(path, one) for one in kindless)):
                    unwrap(document, content)
                content.objects = [
                    o for obj in content.objects for o in archive.completed(path, obj)
                ]
        warnings += archive.warnings()
    return warnings


def is_from_an_archive(subscription: KubeObject) -> bool:
    return _CSV_ENDING.path[-1] in _NOTES.or_default(subscription.data)


def _is_in_config(content: FileContent) -> bool:
    """Whether the file shows that its folder is the ``config`` of an archive."""
    names = [one.value["metadata"]["name"] for one in content.kindless]
    is_version = content.path and (content.path.name, names) == ("version.json", ["version"])
    return bool(is_version or content.operators)


class _Archive:
    def __init__(self, place: str, config: PurePosixPath, operators: Iterable[Json]) -> None:
        """``operators`` are the entries of its list of operators."""
        self._place = place
        self._config = config
        self._unknown: list[str] = []
        self._subscribed: set[str] = set()
        self._with_csv: set[str] = set()
        # During an upgrade an operator is listed twice, and the CSV that takes over counts.
        ranked = sorted(operators, key=lambda one: _phase(one) not in ("Replacing", "Deleting"))
        self._installed = {_NAME.or_default(o): o for o in ranked if _VERSION.or_default(o)}

    def with_kind(self, path: PurePosixPath, document: Document) -> Document | None:
        """The object with the kind that its path implies. None if that is not one of ours."""
        may_be_ours = _looks_like_olm(document.value)
        inner = str(path.relative_to(self._config.parent))
        if path.is_relative_to(self._config):
            parts = path.relative_to(self._config).parts
            resource = _OURS.get(parts[0])
            if resource and (resource is SUBSCRIPTION or not may_be_ours):
                implied = resource.type_meta
                return document.child(document.value | implied)
            inner = "/".join(("config", *parts))
        if may_be_ours or not _OF_OTHER_KINDS.fullmatch(inner):
            self._unknown.append(str(path))
        return None

    def completed(self, path: PurePosixPath, obj: KubeObject) -> list[KubeObject]:
        """A Subscription gets its status from the list, and its CSV if that has not succeeded."""
        if obj.ref.kind != SUBSCRIPTION.kind:
            return [obj]
        package = PACKAGE.or_default(obj.data)
        self._subscribed.add(name := f"{package}.{obj.ref.namespace}")
        is_stripped = path.is_relative_to(self._config) and "status" not in obj.data
        if not is_stripped:
            return [obj]
        if name not in self._installed:
            return [KubeObject(obj.ref, edits.merge(obj.data, _CSV_ENDING.patch("")))]
        ending, status = _VERSION.of(self._installed[name]), _status(self._installed[name])
        change = INSTALLED_CSV.patch(f"{package}.{ending}") | _CSV_ENDING.patch(ending)
        csv = _stand_in(CSV.ref(obj.ref.namespace, f"{package}.{ending}"), ending, status)
        own = KubeObject(obj.ref, edits.merge(obj.data, change))
        self._with_csv.add(name)
        return [own] if status["phase"] == "Succeeded" else [own, csv]

    def warnings(self) -> Iterator[CodedWarning]:
        """Call it once every object has been seen."""
        start = f"The Insights archive in {self._place}"
        yield warning(
            "objects-missing",
            f"{start} has no CSVs, InstallPlans, OperatorGroups or CatalogSources, so most holds "
            "and problems do not show, and only a catalog tells what blocks an upgrade of "
            f"OpenShift. What {OPERATORS_FILE} does not list counts as not installed. A "
            "must-gather or --cluster has it all.",
        )
        if alone := sorted(self._installed.keys() - self._subscribed):
            text = f"has no Subscription for these, so they were not checked: {join_names(alone)}."
            yield warning("objects-missing", f"{start} {text}")
        for name, one in self._installed.items():
            if (phase := _phase(one)) != "Succeeded" and name not in self._with_csv:
                text = f"says that the CSV of {name} is {phase}, which the answer leaves out."
                yield warning("objects-missing", f"{start} {text}")
        if files := sorted(set(self._unknown)):
            text = f"has objects without a kind in {count(len(files), 'file')}, which were skipped"
            advice = "If one is of OLM, add its kind and apiVersion."
            yield warning("input-skipped", f"{start} {text}: {join_names(files)}. {advice}")


def _looks_like_olm(data: Json) -> bool:
    has_group = str(data.get("apiVersion")).startswith((OLM_V0, OLM_V1))
    return has_group or not _ONLY_IN_OURS.isdisjoint(_SPEC.or_default(data))


def _status(operator: Json) -> Json:
    """The status of an operator's CSV, which is its last condition."""
    last = next(reversed(_CONDITIONS.or_default(operator)), {})
    said = {key: str(last[key]) for key in _STATUS_KEYS if last.get(key)}
    return {"phase": "Succeeded"} | said


def _phase(operator: Json) -> str:
    return str(_status(operator)["phase"])


def with_csvs(items: Sequence[KubeObject], catalogs: Sequence[Catalog]) -> tuple[KubeObject, ...]:
    """A CSV need not be named after its package, so catalogs complete the archive's names.

    A bundle that none lists gets a CSV with its version, which a skipRange may cover.
    """
    changed: dict[Ref, KubeObject | None] = {}
    noted = [obj for obj in items if NOTES in obj.data]
    statuses = {
        obj.ref: obj.data["status"]
        for obj in noted
        if _CSV_ENDING.or_default(obj.data) and obj.ref.kind == CSV.kind
    }
    for obj in (obj for obj in noted if obj.ref.kind == SUBSCRIPTION.kind):
        package, ending = PACKAGE.or_default(obj.data), _CSV_ENDING.or_default(obj.data)
        names = [n for c in catalogs if package in c.packages for n in c.packages[package].bundles]
        if not (ending and names):
            continue
        listed = next((name for name in names if name.partition(".")[2] == ending), None)
        name = listed or f"{names[0].partition('.')[0]}.{ending}"
        changed[obj.ref] = KubeObject(obj.ref, edits.merge(obj.data, INSTALLED_CSV.patch(name)))
        before = CSV.ref(obj.ref.namespace, INSTALLED_CSV.or_default(obj.data))
        changed[before], status = None, statuses.get(before, {"phase": "Succeeded"})
        if not listed or status["phase"] != "Succeeded":
            csv = _stand_in(CSV.ref(obj.ref.namespace, name), ending, status)
            changed[csv.ref] = csv
    if not changed:
        return tuple(items)
    kept = [obj for obj in items if not (obj.ref in changed and NOTES in obj.data)]
    given = {obj.ref for obj in kept if obj.ref.kind == CSV.kind}
    return (*kept, *(obj for ref, obj in changed.items() if obj and ref not in given))


def _stand_in(csv: Ref, ending: str, status: Json) -> KubeObject:
    data: Json = CSV.type_meta | _CSV_ENDING.patch(ending)
    data["metadata"] = {"name": csv.name, "namespace": csv.namespace}
    return KubeObject(csv, data | {"spec": {"version": ending.removeprefix("v")}, "status": status})
