"""The kubectl lines of ``platform -o wide``, pasted against a real API server and a model of OLM."""

import re

import pytest
import yaml

import resolver
from control_plane import eventually
from scenario import needs, package, prop
from upgrading import subscription

OLD = [prop("maxOpenShiftVersion", "4.16")]
BLOBS = [
    *package(
        "db",
        "1.0.0 1.0.1",
        next="1.0.0 2.0.0 2.1.0 2.2.0",
        props={
            "1.0.0": OLD,
            "1.0.1": OLD,
            "2.0.0": OLD,
            **{v: [needs("queue", "1.0.0")] for v in ("2.1.0", "2.2.0")},
        },
    ),
    *package("web", "1.0.0", next="1.0.0 2.0.0 2.1.0", props={"1.0.0": OLD}),
    *package("lib", "1.0.0 2.0.0"),
    *package("queue", "1.0.0"),
]


def tasks_of(runbook):
    """The commands of each numbered task."""
    tasks = re.split(r"^ +\d+\. ", runbook, flags=re.MULTILINE)[1:]
    found = (re.findall(r"^ {7}(\S.*)$", task, re.MULTILINE) for task in tasks)
    return ["\n".join(lines) for lines in found if lines and "clusteroperator" not in lines[0]]


@pytest.mark.parametrize("approval", ["Manual", "Automatic"])
def test_each_step_moves_just_what_it_says(site, approval):
    """There is a stale plan, two changes of channel, a bystander, and a late dependency."""
    site.catalog.write_text(yaml.safe_dump_all(BLOBS))
    site.namespace("a", "Manual", "db 1.0.0", "web 1.0.0", "lib 1.0.0", blobs=BLOBS)
    olm = site.start(blobs=BLOBS)
    site.let_olm_plan("a")
    for name in ("db", "web", "lib"):
        site.plane.patch(subscription(name, "a"), {"spec": {"installPlanApproval": approval}})
    plan = resolver.plan_platform(site.cluster(), to="4.17", openshift_version="4.16")
    *tasks, last = tasks_of(resolver.format_result(plan, "wide"))
    for task in tasks:
        site.paste(task.replace("sleep 5", "sleep 1"))
        olm.resync()
    assert olm.history["a"] == [["db.v2.0.0", "web.v2.0.0"], ["db.v2.1.0", "queue.v1.0.0"]]
    site.paste(last)
    assert "opresolve-guard.a" not in site.csvs("a")
    if approval == "Automatic":
        eventually(lambda: olm.history["a"][2:] == [["db.v2.2.0", "lib.v2.0.0", "web.v2.1.0"]])
