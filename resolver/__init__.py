"""Dependency and upgrade resolution for Kubernetes operators.

The names in ``__all__`` are the public interface. Each is imported when it is first used, so
that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from constraints import Timeout
    from resolver.api.approvals import approvals
    from resolver.api.check.gate import check
    from resolver.api.diff import diff
    from resolver.api.fleet.result import status
    from resolver.api.graph import Drawing, graph
    from resolver.api.inputs.cluster import Cluster
    from resolver.api.inputs.image_sets.trials import filter_catalog
    from resolver.api.inputs.loading import load_cluster
    from resolver.api.inputs.policies import load_policy
    from resolver.api.inputs.snapshots import snapshot
    from resolver.api.inputs.sources import load_catalog, load_objects, parse_range
    from resolver.api.listing import list_packages
    from resolver.api.migration.result import crd_changes, migration
    from resolver.api.mirror.result import mirror
    from resolver.api.plan.result import plan
    from resolver.api.platform.result import blockers, plan_platform
    from resolver.api.resolve import annotate_crd, resolve
    from resolver.api.upgrade.result import upgrade
    from resolver.api.why import why
    from resolver.common import __version__ as __version__
    from resolver.common.codes import Code, Reason, Severity, State
    from resolver.common.errors import InputError
    from resolver.common.migrations import (
        CrdChange,
        Migration,
        MigrationReason,
        MigrationStep,
        OperatorMigration,
    )
    from resolver.common.results import (
        Answer,
        AnswerChange,
        Approval,
        Approvals,
        Blocker,
        Conflict,
        Difference,
        Edit,
        Fact,
        Finding,
        Fix,
        Gate,
        Judgement,
        Listing,
        ManifestFinding,
        Mirror,
        Move,
        Plan,
        PlatformPlan,
        Problem,
        Report,
        Result,
        Saved,
        Selection,
        Skipped,
        Stage,
        StepApproval,
        Unfinished,
        UpgradeEvent,
        UpgradePlan,
        Wait,
        WarningDetail,
        Write,
    )
    from resolver.common.statuses import ClusterStatus, OperatorStatus, Status, StatusChange
    from resolver.render.output import format_result
    from variables.model.bundles import Api, Bundle, Entry, Requirement
    from variables.model.catalog import Catalog, Channel, Package
    from variables.model.policy import Avoid, Exclusive, Forbid, Require, Target
    from variables.model.upgrade_graph import legacy_successors, semver_successors

__all__ = [
    "Answer", "AnswerChange", "Api", "Approval", "Approvals", "Avoid", "Blocker", "Bundle",
    "Catalog", "Channel", "Cluster", "ClusterStatus", "Code", "Conflict", "CrdChange", "Difference",
    "Drawing", "Edit", "Entry", "Exclusive", "Fact", "Finding", "Fix", "Forbid", "Gate",
    "InputError", "Judgement", "Listing", "ManifestFinding", "Migration", "MigrationReason",
    "MigrationStep", "Mirror", "Move", "OperatorMigration", "OperatorStatus", "Package", "Plan",
    "PlatformPlan", "Problem", "Reason", "Report", "Require", "Requirement", "Result", "Saved",
    "Selection", "Severity", "Skipped", "Stage", "State", "Status", "StatusChange", "StepApproval",
    "Target", "Timeout", "Unfinished", "UpgradeEvent", "UpgradePlan", "Wait", "WarningDetail",
    "Write", "annotate_crd", "approvals", "blockers", "check", "crd_changes", "diff",
    "filter_catalog", "format_result", "graph", "legacy_successors", "list_packages",
    "load_catalog", "load_cluster", "load_objects", "load_policy", "migration", "mirror",
    "parse_range", "plan", "plan_platform", "resolve", "semver_successors", "snapshot", "status",
    "upgrade", "why",
]  # fmt: skip

# Any other name is a model of a result.
_HOMES = {
    "resolver.common": "__version__",
    "constraints": "Timeout",
    "resolver.api.approvals": "approvals",
    "resolver.api.check.gate": "check",
    "resolver.api.diff": "diff",
    "resolver.api.fleet.result": "status",
    "resolver.api.graph": "Drawing graph",
    "resolver.api.inputs.cluster": "Cluster",
    "resolver.api.inputs.image_sets.trials": "filter_catalog",
    "resolver.api.inputs.loading": "load_cluster",
    "resolver.api.inputs.policies": "load_policy",
    "resolver.api.inputs.snapshots": "snapshot",
    "resolver.api.inputs.sources": "load_catalog load_objects parse_range",
    "resolver.api.listing": "list_packages",
    "resolver.api.migration.result": "crd_changes migration",
    "resolver.common.migrations": (
        "CrdChange Migration MigrationReason MigrationStep OperatorMigration"
    ),
    "resolver.api.mirror.result": "mirror",
    "resolver.api.plan.result": "plan",
    "resolver.api.platform.result": "blockers plan_platform",
    "resolver.api.resolve": "annotate_crd resolve",
    "resolver.api.upgrade.result": "upgrade",
    "resolver.api.why": "why",
    "resolver.common.codes": "Code Reason Severity State",
    "resolver.common.statuses": "ClusterStatus OperatorStatus Status StatusChange",
    "resolver.common.errors": "InputError",
    "resolver.render.output": "format_result",
    "variables.model.bundles": "Api Bundle Entry Requirement",
    "variables.model.catalog": "Catalog Channel Package",
    "variables.model.policy": "Avoid Exclusive Forbid Require Target",
    "variables.model.upgrade_graph": "legacy_successors semver_successors",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __dir__():
            raise AttributeError(f"module 'resolver' has no attribute {name!r}")
        homes = (home for home, names in _HOMES.items() if name in names.split())
        module = import_module(next(homes, "resolver.common.results"))
        value = globals()[name] = getattr(module, name)
        return value

    def __dir__():
        return [*__all__, "__version__"]
