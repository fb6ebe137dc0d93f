"""The steps that move one operator. Until the CSV goes, each can fail and leave it as it was."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from resolver.api.migration.bundle_objects import BundleObjects
from resolver.api.migration.catalogs import CatalogMove
from resolver.api.migration.extension import carries_config, config_patch, installer_name
from resolver.api.migration.operators import Operator
from resolver.common.fields import Json
from resolver.common.migrations import MigrationStep
from resolver.common.phrases import join_names
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects.cluster_version import UID
from resolver.kube.objects.kubectl import TIMEOUT, chained, commented_out, compact, shell_line
from resolver.kube.objects.management import HELM_NAMESPACE, HELM_RELEASE, manager_of
from resolver.kube.objects.objects import LONGEST_LABEL
from resolver.kube.objects.resources import (
    CLUSTER_CATALOG,
    CRD,
    CSV,
    INSTALL_PLAN,
    OBJECT_SET,
    OLM_V1,
    OPERATOR_CONDITION,
    OPERATOR_GROUP,
)
from resolver.kube.objects.subscriptions import SUBSCRIPTION
from variables.model.bundles import Bundle
from variables.model.manifests import BundleManifests

_ON_OLM_V1 = "Seen to work on OLM v1, without a kubelet."
_ON_A_SERVER = "Seen to work on an API server, but not with OLM running."
_NOW = "--timeout=0s"
_LABELLED_KINDS = (
    "customresourcedefinitions,deployments,serviceaccounts,services,configmaps,secrets,roles,"
    "rolebindings,clusterroles,clusterrolebindings"
)
_SET_BY_OTHERS = (
    "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "ownerReferences",
    "annotations", "labels", "finalizers",
)  # fmt: skip


class Runbook:
    def __init__(
        self, operator: Operator, bundle: Bundle, catalog: CatalogMove, extension: Json, folder: str
    ) -> None:
        self._operator, self._bundle, self._catalog = operator, bundle, catalog
        self._extension = extension
        self._name: str = extension["metadata"]["name"]
        self._folder = re.sub(r"[^\w.-]", "-", folder, flags=re.ASCII)
        self._marker = f"{self._folder}/backup-complete"
        self._manifests = operator.manifests(bundle) or BundleManifests()
        self._objects = BundleObjects(bundle, self._manifests, operator.context.inventory.crd_names)
        self._kubectl = partial(operator.context.kubectl.command, None)
        self._local = partial(operator.context.kubectl.command, operator.namespace)
        self._csv = CSV.named(bundle.name)
        self._subscriptions = [SUBSCRIPTION.named(obj.ref.name) for obj in operator.subscriptions]

    def steps(self, pin_stays_because: str) -> list[MigrationStep]:
        return [
            self._back_up(),
            self._try_manifests(),
            self._give_an_account(),
            self._serve_the_catalog(),
            self._leave_v0(),
            self._object_set() if self._operator.has_boxcutter else self._mark_for_helm(),
            self._create_the_extension(),
            self._remove_leftovers(),
            self._lift_the_pin(pin_stays_because),
        ]

    def _back_up(self) -> MigrationStep:
        """kubectl writes an empty list even if it fails, so only the marker shows a backup."""
        lines = [
            *self._is_this_cluster(),
            f"test ! -e {self._marker}",
            shell_line(["mkdir", "-p", self._folder]),
            shell_line(["chmod", "700", self._folder]),
            self._saving("olm-v0", *self._subscriptions, self._csv),
            self._saving("operator-groups", OPERATOR_GROUP.qualified_name),
            *self._saving_the_bundle("bundle"),
        ]
        what, stop = "the CRDs and every custom resource", ""
        if kinds := ",".join(self._objects.custom_resources):
            lines.append(self._saving("custom-resources", kinds, "--all-namespaces"))
        else:
            what = "and the bundle's objects"
            if not self._manifests.is_whole:
                stop = "No CRD of it is known, so this saves no custom resource. Save any by hand."
        return _step(
            f"Back up the Subscription, the CSV, the OperatorGroup, {what}, to the folder "
            f"{self._folder}. It can hold secrets. Run this again if it fails; it does not "
            "overwrite a backup that is complete.",
            [*lines, f"touch {self._marker}"],
            "each saved object is listed",
            [self._local("get", "-o", "name", *self._files("olm-v0", *self._saved("bundle")))],
            _ON_A_SERVER,
            stop,
        )

    def _try_manifests(self) -> MigrationStep:
        files = {"extension": self._extension_line()}
        if manifest := self._catalog.manifest:
            files = {"catalog": _printing(manifest)} | files
        checks = [self._dry_run()]
        if self._operator.has_boxcutter:
            runtime, files["object-set"] = "Boxcutter", self._object_set_line()
        else:
            runtime, crd = "Helm", CRD.named(OBJECT_SET.qualified_name)
            checks.append(_finds_nothing(self._kubectl("get", crd, "--ignore-not-found")))
        return _step(
            "Write the new objects to files, and try them without creating any. These steps are "
            f"for the {runtime} runtime of OLM v1.",
            [f"{line} > {self._file(name)}" for name, line in files.items()],
            f"the server accepts every field, and OLM v1 has the {runtime} runtime",
            checks,
            _ON_A_SERVER,
        )

    def _give_an_account(self) -> MigrationStep:
        """OpenShift's OLM v1 installs with the extension's own account, as upstream's did."""
        name, home = installer_name(self._name), self._operator.namespace
        binding = ("--clusterrole=cluster-admin", f"--serviceaccount={home}:{name}")
        lines = [
            self._local("create", "serviceaccount", name),
            self._kubectl("create", "clusterrolebinding", name, *binding),
        ]
        whose = f"--as=system:serviceaccount:{home}:{name}"
        checks = [self._kubectl("auth", "can-i", "create", "clusterroles", whose)]
        summary = f"Create the ServiceAccount {name}, with which OLM v1 installs the bundle."
        if not self._operator.olm.minor:
            path = "jsonpath={.spec.versions[*].schema.openAPIV3Schema.properties.spec.required}"
            required = self._kubectl("get", CRD.named(CLUSTER_EXTENSION.qualified_name), "-o", path)
            test = f"{required} | grep -q serviceAccount"
            lines, checks = (
                [f"if {test}; then {' && '.join(some)}; fi"] for some in (lines, checks)
            )
            summary += " Upstream OLM needs none from v1.11.0, and then this step does nothing."
        return _step(
            summary,
            lines,
            "the account may create what the bundle holds",
            checks,
            "Seen on OpenShift's OLM v1 that it needs the account. " + _ON_A_SERVER,
            f"This binds cluster-admin, which anyone who can run a pod in {home} can then use. A "
            "narrower role has to hold every right that the operator has.",
        )

    def _serve_the_catalog(self) -> MigrationStep:
        name, image, manifest = self._catalog.name, self._catalog.image, self._catalog.manifest
        catalog, lines, stop = CLUSTER_CATALOG.named(name), [], ""
        summary = f"The cluster has the ClusterCatalog {name} already."
        if manifest:
            summary = f"Create the ClusterCatalog {name}, unless an earlier move has."
            create = self._kubectl("create", *self._files("catalog"))
            exists = self._kubectl("get", catalog, "--ignore-not-found")
            lines = [f"if {_finds_nothing(exists)}; then {create}; fi"]
        elif not image:
            summary = f"Create the ClusterCatalog {name}, with the image of the CatalogSource."
            stop = "No command can be given, because that image is not known."
        has_image = self._kubectl(*_awaiting(catalog, "{.spec.source.image.ref}", image, _NOW))
        return _step(
            summary,
            lines,
            f"it is Serving. It also has to list {self._bundle.name}: run opresolve migrate on "
            "the cluster again, which now reads it, and go on only if that is not blocked",
            [has_image, self._serving(TIMEOUT)] if image else [self._serving(TIMEOUT)],
            _ON_OLM_V1,
            stop,
        )

    def _leave_v0(self) -> MigrationStep:
        operator, first = self._operator, self._subscriptions[0]
        plan = operator.request and operator.state.current_plans.get(operator.request)
        waiting = [INSTALL_PLAN.named(plan.obj.ref.name)] if plan and plan.is_waiting else []
        is_up = self._local(*_awaiting(self._csv, "{.status.phase}", "Succeeded", _NOW))
        lines = [
            f"test -e {self._marker}",
            *self._is_this_cluster(),
            self._dry_run(),
            self._serving(_NOW),
            self._local(*_awaiting(first, "{.status.installedCSV}", self._bundle.name, _NOW)),
            is_up,
            self._local(
                "delete", SUBSCRIPTION.qualified_name, *(o.ref.name for o in operator.subscriptions)
            ),
            *(self._local("delete", "--ignore-not-found", one) for one in waiting),
            is_up,
            self._local("delete", CSV.qualified_name, self._bundle.name, "--cascade=orphan"),
        ]
        managers = filter(None, (manager_of(obj.data) for obj in operator.subscriptions))
        stops = [
            f"First stop {one.source} from managing the Subscription, without pruning."
            for one in managers
        ]
        if converted := join_names(sorted(self._manifests.converted)):
            stops.append(
                f"Nothing converts {converted} during the move, so stop whatever writes them."
            )
        is_gone = self._local("get", self._csv, *self._subscriptions, "--ignore-not-found")
        return _step(
            "Delete the Subscription and then the CSV, unless an upgrade has begun. Every custom "
            "resource stays, and so do the Deployments. The operator loses its ClusterRoles and "
            "its webhooks until OLM v1 has installed it, so go straight on.",
            lines,
            "the Subscription and the CSV are gone",
            [_finds_nothing(is_gone)],
            "Seen to work on OLM v1, with objects of OLM v0 that were written by hand.",
            " ".join(stops),
        )

    def _mark_for_helm(self) -> MigrationStep:
        files, home = self._files(*self._saved("left")), self._operator.namespace
        marks = (f"{HELM_RELEASE}={self._name}", f"{HELM_NAMESPACE}={home}")
        path = "{.metadata.annotations." + HELM_RELEASE.replace(".", r"\.") + "}"
        lines = [
            *self._deleting_certificates(),
            *self._saving_the_bundle("left"),
            self._local("label", "--overwrite", *files, "app.kubernetes.io/managed-by=Helm"),
            self._local("annotate", "--overwrite", *files, *marks),
        ]
        return _step(
            "Hand over what is left, by marking it for the Helm release that OLM v1 will make.",
            lines,
            "each object has the marks",
            [self._local("wait", *files, f"--for=jsonpath={path}={self._name}", _NOW)],
            "Seen to work on OLM v1: a CRD, a custom resource and a Deployment survived. It relies "
            "on Helm, and OLM does not promise it." + self._about_certificates(),
            ""
            if self._manifests.is_whole
            else "The bundle's objects were not seen, so these are found by OLM v0's label. If "
            "OLM v1 later says that another already exists, give it the same marks.",
        )

    def _object_set(self) -> MigrationStep:
        lines = [self._kubectl("create", *self._files("object-set"))]
        created = OBJECT_SET.named(f"{self._name}-1")
        return _step(
            "Hand over what is left, as the first ClusterObjectSet of the extension.",
            [*self._deleting_certificates(), *lines],
            "OLM v1 has taken the objects over",
            [self._kubectl("wait", created, "--for=condition=Available", TIMEOUT)],
            "A ClusterObjectSet like this was seen to work on OLM v1. These commands have not been "
            "tried with OLM running." + self._about_certificates(),
        )

    def _create_the_extension(self) -> MigrationStep:
        extension, version = CLUSTER_EXTENSION.named(self._name), self._bundle.version
        progress = '{.status.conditions[?(@.type=="Progressing")].reason}'
        checks = [
            self._kubectl("wait", extension, "--for=condition=Installed", TIMEOUT),
            self._kubectl(*_awaiting(extension, progress, "Succeeded", TIMEOUT)),
            *(
                self._kubectl(
                    *_awaiting(CRD.named(name), "{.spec.conversion.strategy}", "Webhook", TIMEOUT)
                )
                for name in sorted(self._manifests.converted)
            ),
            *(self._local("rollout", "status", one, TIMEOUT) for one in self._objects.deployments),
        ]
        kept = ""
        if self._objects.custom_resources:
            kept = ", and every custom resource is still there"
            saved = self._files("operator-groups", "custom-resources")
            checks.append(self._kubectl("get", "-o", "name", *saved))
        return _step(
            f"Create the ClusterExtension {self._name}, pinned to {version}. Without the pin it "
            "would be a fresh install of the highest version.",
            [self._kubectl("create", *self._files("extension"))],
            f"it is Installed and the operator is up{kept}",
            checks,
            _ON_OLM_V1,
            "From now on, never remove this ClusterExtension, even if it fails: its CRDs and every "
            "custom resource would go with it. If it is stuck, opresolve explain says why.",
        )

    def _remove_leftovers(self) -> MigrationStep:
        not_adopted = f"!{OLM_V1}/owner-name,app.kubernetes.io/managed-by!=Helm"
        selector = ("roles,rolebindings", "-l", f"olm.owner={self._bundle.name},{not_adopted}")
        lines = [
            self._local("delete", "--ignore-not-found", OPERATOR_CONDITION.named(self._bundle.name))
        ]
        checks = [
            self._local("rollout", "status", one, TIMEOUT) for one in self._objects.deployments
        ]
        if re.fullmatch(r"[\w.-]{1,63}", self._bundle.name, re.ASCII):
            lines.append(self._local("delete", *selector))
            checks.insert(0, _finds_nothing(self._local("get", *selector, "-o", "name")))
        return _step(
            "Remove what OLM v0 has left: its OperatorCondition, Roles and RoleBindings. The "
            "OperatorGroup and the CatalogSource stay, since other operators may use them.",
            lines,
            "they are gone, and the operator is still up",
            checks,
            _ON_A_SERVER,
        )

    def _lift_the_pin(self, stays_because: str) -> MigrationStep:
        field = KINDS[CLUSTER_EXTENSION.kind].range
        assert field
        extension, patch = CLUSTER_EXTENSION.named(self._name), compact(field.patch(None))
        line = self._kubectl("patch", extension, "--type=merge", "-p", patch)
        connection = self._operator.context.invocation.connection
        explain = ["opresolve", "explain", self._operator.name, "--cluster", *connection]
        one_by_one = "opresolve upgrade takes one healthy hop at a time, to the version you name."
        if stays_because:
            summary = f"Keep the pin, since {stays_because}. Under a pin, {one_by_one}"
        else:
            summary = (
                "Remove the pin if OLM v1 is to upgrade by itself. It then takes all hops at once, "
                f"with no health check. With the pin left, {one_by_one}"
            )
        return _step(
            summary,
            commented_out([line]) if stays_because else [line],
            "nothing is stuck",
            [shell_line(explain)],
            _ON_OLM_V1,
        )

    def _is_this_cluster(self) -> Iterator[str]:
        """The clusters of a fleet have the same names for their objects, but not the same uids."""
        if uid := UID.or_default(self._operator.csv and self._operator.csv.data):
            yield self._local(*_awaiting(self._csv, "{.metadata.uid}", uid, _NOW))

    def _saved(self, prefix: str) -> list[str]:
        """The files of ``_saving_the_bundle``."""
        if not self._objects.to_hand_over:
            return [f"{prefix}-labelled"]
        return [prefix] if self._manifests.is_whole else [prefix, f"{prefix}-labelled"]

    def _saving_the_bundle(self, prefix: str) -> Iterator[str]:
        name = f"{self._operator.name}.{self._operator.namespace}"[:LONGEST_LABEL].rstrip("._-")
        by_label = (_LABELLED_KINDS, "-l", f"operators.coreos.com/{name}")
        for file in self._saved(prefix):
            wanted = (
                ("--ignore-not-found", *self._objects.to_hand_over) if file == prefix else by_label
            )
            yield self._saving(file, *wanted)

    def _deleting_certificates(self) -> Iterator[str]:
        if secrets := self._objects.certificates:
            yield self._local("delete", "--ignore-not-found", *secrets)

    def _about_certificates(self) -> str:
        text = " Deleting OLM v0's certificates, so that new ones are issued, has not been tried."
        return text if self._objects.certificates else ""

    def _extension_line(self) -> str:
        """The ``config`` goes from the live Subscription to the file, and is never printed."""
        line = _printing(self._extension)
        if not carries_config(self._operator):
            return line
        before, after = compact(config_patch("CONFIG")).split('"CONFIG"')
        live = self._local("get", self._subscriptions[0], "-o", "jsonpath={.spec.config}")
        merging = self._kubectl("patch", "--local", "-f", "-", "--type=merge", "-o", "json", "-p")
        config = f'{shell_line([before])}"$({live})"{shell_line([after])}'
        without_selector = shell_line([compact(config_patch({"selector": None}))])
        return f"{line} | {merging} {config} | {merging} {without_selector}"

    def _object_set_line(self) -> str:
        """The saved objects, without the server's fields and without the data of any Secret."""
        bundle = self._bundle
        notes = {"package-name": self._operator.name, "bundle-name": bundle.name}
        notes |= {"bundle-version": str(bundle.version), "bundle-reference": bundle.image}
        owner = {"owner-kind": CLUSTER_EXTENSION.kind, "owner-name": self._name}
        metadata: Json = {"name": f"{self._name}-1"}
        for key, values in (("labels", owner), ("annotations", notes)):
            metadata[key] = {f"{OLM_V1}/{name}": value for name, value in values.items()}
        spec: Json = {
            "revision": 1,
            "lifecycleState": "Active",
            "collisionProtection": "IfNoController",
        }
        spec["phases"] = [{"name": "adopted", "objects": ["OBJECTS"]}]
        before, after = compact(OBJECT_SET.type_meta | {"metadata": metadata, "spec": spec}).rsplit(
            '"OBJECTS"', 1
        )
        bare = {"metadata": dict.fromkeys(_SET_BY_OTHERS), "status": None, "data": None}
        each = 'jsonpath={"{\\"object\\":"}{@}{"},"}'
        flags = (*self._files("bundle"), "--type=merge", "-p", compact(bare), "-o", each)
        objects = f"{self._kubectl('patch', '--local', *flags)} | sed 's/,$//'"
        return f'printf %s {shell_line([before])} "$({objects})" {shell_line([after])}'

    def _dry_run(self) -> str:
        """Without strict validation, the server drops a ``spec.config`` that its CRD lacks."""
        files = self._files("extension")
        if self._operator.has_boxcutter:
            files += self._files("object-set")
        flags = ("--dry-run=server", "--validate=strict")
        return self._kubectl("create", *flags, *files)

    def _serving(self, timeout: str) -> str:
        catalog = CLUSTER_CATALOG.named(self._catalog.name)
        return self._kubectl("wait", catalog, "--for=condition=Serving", timeout)

    def _saving(self, file: str, *wanted: str) -> str:
        return f"{self._local('get', *wanted, '-o', 'yaml')} > {self._file(file)}"

    def _file(self, name: str) -> str:
        return f"{self._folder}/{name}.yaml"

    def _files(self, *names: str) -> list[str]:
        return [word for name in names for word in ("-f", self._file(name))]


def _awaiting(target: str, path: str, value: str, timeout: str) -> list[str]:
    return ["wait", target, f"--for=jsonpath={path}={value}", timeout]


def _finds_nothing(command: str) -> str:
    """A command that fails prints nothing either, so its status counts too."""
    return f'{{ found="$({command})" && test -z "$found"; }}'


def _printing(manifest: Json) -> str:
    return shell_line(["printf", "%s", compact(manifest)])


def _step(
    summary: str,
    lines: Sequence[str],
    check: str,
    checks: Iterable[str],
    evidence: str,
    warning: str = "",
) -> MigrationStep:
    return MigrationStep(
        summary=summary,
        warning=warning,
        command="\n".join(chained(lines)),
        check=check,
        check_command="\n".join(chained(list(checks))),
        evidence=evidence,
    )
