"""``upgrade`` against a real API server, and a model of OLM."""

import json
import os
import pty
import signal

import pytest
import yaml

import resolver
import scenario
from control_plane import eventually
from migrating import definition, inline, manifests, version
from olm_model import now
from scenario import ROOT, migrating, obj, package
from upgrading import BLOBS, said, subscription

BOTH = pytest.mark.parametrize("approval", ["Manual", "Automatic"])
FAST = ("--soak", "0", "--step-timeout", "40s")
ARGO = {"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "ops:x"}}}


@BOTH
def test_hop_by_hop_past_a_skip_range_and_beside_a_bystander(site, approval):
    site.namespace("a", approval, "db 1.0.0", "web 1.0.0")
    olm = site.start()
    if approval == "Manual":
        offered = site.let_olm_plan("a")["spec"]["clusterServiceVersionNames"]
        assert sorted(offered) == ["db.v1.3.0", "web.v1.1.0"]
    events = site.upgrade("db@1.2.0")
    olm.resync()
    assert olm.history == {"a": [["db.v1.1.0"], ["db.v1.2.0"]]}
    assert (events[0].type, events[-1].type, events[-1].message) == (
        "planned",
        "done",
        "Took 2 steps.",
    )
    assert said(events, "started") == ["starting db 1.0.0 -> 1.1.0", "starting db 1.1.0 -> 1.2.0"]
    guard = ["opresolve-guard.a"] if approval == "Automatic" else []
    assert site.csvs("a") == ["db.v1.2.0", *guard, "web.v1.0.0"]
    for one in site.all("subscriptions", "a"):
        assert one["spec"]["installPlanApproval"] == approval
        assert not one["metadata"].get("annotations")
    assert not site.leases()
    announced = {(one.verb, one.resource.partition(".")[0]) for one in events[0].plan.writes}
    assert {(e.edit.op, f"{e.edit.kind.lower()}s") for e in events if e.edit} <= announced


def test_a_subscription_that_waits_for_a_deleted_plan_is_freed(site):
    site.namespace("a", "Manual", "db 1.0.0")
    status = {"state": "UpgradePending", "currentCSV": "db.v1.3.0", "lastUpdated": now()}
    site.plane.patch(
        subscription("db", "a"), {"status": status | {"installPlanRef": {"name": "gone"}}}
    )
    olm = site.start()
    events = site.upgrade("db@1.1.0")
    assert "made Subscription db forget gone, which is gone" in said(events, "wrote")
    assert (events[-1].type, olm.history["a"]) == ("done", [["db.v1.1.0"]])


def test_the_lock_that_is_left_is_moved_by_the_next_run_and_can_be_lifted(site):
    site.namespace("a", "Automatic", "db 1.0.0", "web 1.0.0")
    olm = site.start()
    site.upgrade("db@1.1.0")
    before = site.versions()
    again = site.upgrade("db@1.1.0")
    assert [event.type for event in again] == ["planned", "locked", "done"]
    assert site.versions() == before
    [lock] = (event for event in site.upgrade("web") if event.type == "locked")
    assert "OLM would go on to db 1.3.0" in lock.message
    olm.resync()
    assert olm.history["a"] == [["db.v1.1.0"], ["web.v1.1.0"], ["web.v2.0.0"]]
    site.paste(lock.command)
    eventually(lambda: site.csvs("a") == ["db.v1.3.0", "web.v2.0.0"])


@BOTH
def test_a_coupled_step_and_a_new_dependency(site, approval):
    site.namespace("a", approval, "app 1.0.0", "lib 1.0.0", "web 1.0.0")
    olm = site.start()
    assert site.upgrade("app")[-1].type == "done"
    olm.resync()
    assert olm.history["a"] == [["app.v2.0.0", "lib.v2.0.0"], ["app.v3.0.0", "queue.v1.0.0"]]


def test_with_no_package_everything_gets_to_the_end_of_the_plan_and_no_guard_stays(site):
    site.namespace("a", "Automatic", "db 1.0.0", is_global=True)
    site.namespace("b", "Automatic", "web 1.0.0")
    olm = site.start()
    assert site.upgrade()[-1].type == "done"
    assert olm.history == {"a": [["db.v1.3.0"]], "b": [["web.v1.1.0"], ["web.v2.0.0"]]}
    assert (site.csvs("a"), site.csvs("b"), olm.most_at_once) == (["db.v1.3.0"], ["web.v2.0.0"], 1)


@BOTH
def test_a_change_of_channel(site, approval):
    site.namespace("a", approval, "db 1.1.0")
    olm = site.start()
    if approval == "Manual":
        site.let_olm_plan("a")
    assert site.upgrade("db@2.0.0", switch_channels="*")[-1].type == "done"
    olm.resync()
    assert olm.history["a"] == [["db.v1.2.0"], ["db.v2.0.0"]]
    assert site.plane.get(subscription("db", "a"))["spec"]["channel"] == "next"


def test_targets_and_least(site):
    site.namespace("a", "Manual", "db 1.0.0", "web 1.0.0")
    olm = site.start()
    policy = site.folder / "policy.yaml"
    policy.write_text("rules:\n- {target: {package: web, version: '>=1.1.0'}, because: a CVE}\n")
    done = site.run("upgrade", "--policy", policy, "--least", "--yes", "-o", "json", *FAST)
    events = list(map(json.loads, done.stdout.splitlines()))
    assert (done.returncode, events[0]["type"], events[-1]["type"]) == (0, "planned", "done")
    assert olm.history == {"a": [["web.v1.1.0"]]}


def test_a_migration_is_waited_for_while_another_namespace_moves(site):
    site.namespace("a", "Automatic", "web 1.1.0")
    site.namespace("b", "Manual", "web 1.1.0")
    olm = site.start(hold := migrating("web.v1.1.0", "a"))
    for event in site.events():
        if event.type == "healthy" and event.subject == "b":
            olm.resync()
            assert olm.history == {"b": [["web.v2.0.0"]]}
            site.plane.delete(hold)
    assert (event.type, olm.history["a"]) == ("done", [["web.v2.0.0"]])


def test_a_hold_that_lasts_times_out(site):
    site.namespace("a", "Manual", "web 1.0.0")
    olm = site.start(migrating("web.v1.0.0", "a"))
    done = site.run("upgrade", "--yes", "--step-timeout", "1s")
    assert (done.returncode, olm.history) == (3, {})
    assert "web 1.0.0 stays: NotUpgradeable" in done.stdout
    assert "Stopped: after 1s, web 1.0.0 is not ready to be upgraded" in done.stdout


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("crashing", 1, "Error (unhealthy): web 1.1.0 in namespace a is failing."),
        ("failing_plans", 1, "a Role is refused"),
        ("hanging", 3, "after 6s, web 1.1.0 is still installing"),
    ],
)
def test_a_failing_hop_stops_everything_and_stops_the_next_run_too(site, fault, status, words):
    site.namespace("a", "Automatic", "web 1.0.0")
    site.namespace("b", "Automatic", "web 1.0.0")
    olm = site.start()
    getattr(olm, fault).add("web.v1.1.0")
    limit = "6s" if fault == "hanging" else "60s"
    for _ in range(2):
        done = site.run("upgrade", "--yes", "--soak", "20s", "--step-timeout", limit)
        assert (done.returncode, words in done.stdout) == (status, True), done.stdout
    olm.resync()
    assert olm.history == {"a": [["web.v1.1.0"]]}


def test_it_goes_on_once_a_failed_hop_has_recovered(site):
    site.namespace("a", "Manual", "web 1.0.0")
    olm = site.start()
    olm.crashing.add("web.v1.1.0")
    assert site.upgrade(soak=20)[-1].type == "failed"
    olm.crashing.clear()
    olm.wait()
    events = site.upgrade()
    assert said(events, "started")[0] == "going on with web.v1.1.0, which an earlier run has begun"
    assert (events[-1].type, site.csvs("a")) == ("done", ["web.v2.0.0"])


def test_a_failed_hop_can_be_given_up_so_that_others_move(site):
    site.namespace("a", "Manual", "web 1.0.0", "db 1.2.0")
    olm = site.start()
    olm.crashing.add("web.v1.1.0")
    failed = site.upgrade("web", soak=20)[-1]
    assert site.upgrade("db", dry_run=True)[-1].type == failed.type == "failed"
    site.paste(failed.command)
    assert site.upgrade("db")[-1].type == "done"
    assert olm.history["a"] == [["web.v1.1.0"], ["db.v1.3.0"]]
    assert olm.faults.pop() == "['db.v1.3.0'] began before the hop before it was finished"


def test_a_goal_that_is_met_gets_a_lock_which_outlasts_a_lost_catalog(site):
    site.namespace("a", "Automatic", "web 1.0.0")
    site.extension("store", "1.1.0")
    assert len(said(site.upgrade("web@1.0.0", "store@1.1.0"), "locked")) == 2
    before = site.versions()
    blind = resolver.load_cluster(kubeconfig=site.plane.kubeconfig, fetch=False)
    assert list(resolver.upgrade(blind))[-1].type == "failed"
    assert site.versions() == before
    olm = site.start()  # only now, since OLM v1 leaves an open range's version at once
    olm.resync()
    assert olm.history == {}


def test_a_copy_with_the_name_of_the_hop_stops_it_before_any_write(site):
    site.namespace("a", "Manual", "web 1.0.0")
    _, csv = scenario.installed("web", "1.1.0", namespace="a")
    site.plane.create(scenario.merge(csv, {"metadata": {"labels": {"olm.copiedFrom": "b"}}}))
    events = site.upgrade()
    assert (said(events, "wrote"), events[-1].type) == ([], "failed")
    assert "has a copy of web.v1.1.0" in events[-1].message


def killed_after_each_write(site, *packages, **options):
    """Yields after each run, which has got as far as one write."""
    for _ in range(60):
        events = site.events(*packages, **options)
        last = next(event for event in events if event.type in ("wrote", "done", "failed"))
        events.close()
        if last.type != "wrote":
            assert last.type == "done", last
            return
        yield last
    raise AssertionError("it never ends")


@BOTH
def test_killed_between_any_two_writes_nothing_moves_further(site, approval):
    site.namespace("a", approval, "db 1.1.0", "web 1.0.0")
    olm = site.start()
    if approval == "Manual":
        site.let_olm_plan("a")
    begun = []
    for write in killed_after_each_write(site, "db@2.0.0", switch_channels="*"):
        begun += [write.bundles] if write.bundles and write.bundles not in begun else []
        olm.resync()
        assert olm.history["a"] in (begun, begun[:-1])
    assert olm.history["a"] == [["db.v1.2.0"], ["db.v2.0.0"]]
    assert ("opresolve-guard.a" in site.csvs("a")) == (approval == "Automatic")


def test_a_second_run_is_refused_and_a_killed_one_is_taken_over(site):
    site.namespace("a", "Automatic", "web 1.0.0")
    olm = site.start()
    first = site.spawn("upgrade", "--yes", "--soak", "10m", "-o", "json")
    next(line for line in first.stdout if json.loads(line)["type"] == "finished")
    second = site.run("upgrade", "--yes", *FAST)
    assert second.returncode == 1
    assert f"_{first.pid}_" in second.stdout
    assert "holds the Lease default/opresolve-upgrade" in second.stdout
    first.kill()
    olm.resync()
    assert olm.history["a"] == [["web.v1.1.0"]]
    assert site.run("upgrade", "--yes", *FAST).returncode == 0
    assert (site.csvs("a"), site.leases()) == (["web.v2.0.0"], [])


def test_a_run_that_is_told_to_end_lets_the_lease_go(site):
    site.namespace("a", "Manual", "web 1.0.0")
    site.start(migrating("web.v1.0.0", "a"))
    run = site.spawn("upgrade", "--yes")
    eventually(site.leases)
    run.send_signal(signal.SIGTERM)
    assert (run.wait(30), site.leases()) == (130, [])


def test_a_run_that_has_lost_the_lease_writes_no_more(site):
    site.namespace("a", "Manual", "web 1.0.0")
    olm = site.start()
    for event in site.events(soak=3):
        if event.type == "finished":
            [lease] = site.leases()
            lease |= {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}
            site.plane.patch(lease, {"spec": {"holderIdentity": "another"}})
    assert (
        event.message
        == "Another upgrade is running: another holds the Lease default/opresolve-upgrade."
    )
    assert (olm.history["a"], len(site.leases())) == ([["web.v1.1.0"]], 1)


@pytest.mark.parametrize(("bundle", "most"), [("web 1.1.0", 2), ("store 1.0.0", 1)])
def test_namespaces_move_together_unless_they_share_a_crd(site, bundle, most):
    for name in "abc":
        site.namespace(name, "Manual", bundle)
    site.start()
    running, counts = set(), []
    for event in site.events(
        bundle.split()[0] + "@>=1.1.0" * (most == 1), parallel=2, least=most == 1
    ):
        running ^= {event.subject} if event.type in ("started", "healthy") else set()
        counts.append(len(running))
    assert (event.message, max(counts)) == ("Took 3 steps.", most)


def test_a_plan_that_grows_is_shown_again(site):
    site.namespace("a", "Manual", "web 1.1.0")
    olm = site.start()
    events = site.events()
    next(event for event in events if event.type == "finished")
    site.namespace("b", "Manual", "lib 2.0.0")
    again = next(event for event in events if event.type in ("planned", "done"))
    events.close()
    assert [move.bundle for step in again.plan.steps for move in step] == ["lib.v2.1.0"]
    assert olm.history == {"a": [["web.v2.0.0"]]}


def test_nothing_is_written_unasked(site):
    site.namespace("a", "Manual", "web 1.0.0")
    before = site.versions()
    dry = site.run("upgrade", "--dry-run")
    assert dry.returncode == 0
    assert "2     web      1.1.0 -> 2.0.0" in dry.stdout
    assert "installplans            delete" in dry.stdout
    piped = site.run("upgrade")
    assert (piped.returncode, "--yes" in piped.stderr) == (2, True)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\n")
    declined = site.run("upgrade", stdin=terminal)
    assert (declined.returncode, "Go ahead? [y/N]" in declined.stderr) == (1, True)
    assert site.versions() == before
    site.start()
    os.write(keyboard, b"y\n")
    assert site.run("upgrade", "web@1.1.0", *FAST, stdin=terminal).returncode == 0
    os.close(keyboard)
    os.close(terminal)


def test_permissions_are_checked_before_the_first_write(site):
    site.namespace("a", "Manual", "web 1.0.0")
    before = site.versions()
    shipped = yaml.safe_load_all((ROOT / "deploy" / "rbac.yaml").read_text())
    role = next(one for one in shipped if one["kind"] == "ClusterRole")
    role["metadata"]["name"] = "planless"
    role["rules"] = [rule for rule in role["rules"] if rule["resources"] != ["installplans"]]
    site.plane.create(role)
    site.plane.kubectl("-n", "opresolve", "create", "serviceaccount", "planless")
    binding = ("--clusterrole=planless", "--serviceaccount=opresolve:planless")
    site.plane.kubectl("create", "clusterrolebinding", "planless", *binding)
    done = site.run("upgrade", "--yes", kubeconfig=site.plane.kubeconfig_of("planless"))
    assert (done.returncode, site.versions()) == (2, before)
    assert "create clusterserviceversions.operators.coreos.com in a" in done.stderr
    assert "list installplans.operators.coreos.com in a" in done.stderr


def test_the_spec_of_a_managed_subscription_is_not_edited(site):
    site.namespace("a", "Automatic", "db 1.1.0")
    site.plane.patch(subscription("db", "a"), ARGO)
    olm = site.start()
    events = site.upgrade("db@2.0.0", switch_channels="*")
    [skipped] = events[0].plan.skipped
    assert skipped.command == (
        '# in the Argo CD application ops, merge into the Subscription db: {"spec": {"channel": "next"}}'
    )
    assert events[-1].message == "Took 1 step; still open: 1 skipped step."
    site.plane.patch(subscription("db", "a"), {"spec": {"channel": "next"}})
    olm.resync()
    assert olm.history["a"] == [["db.v1.2.0"]]
    assert (site.upgrade("db@2.0.0")[-1].type, olm.history["a"][1:]) == ("done", [["db.v2.0.0"]])


def test_a_committed_lock_holds_olm_and_is_never_written(site):
    site.namespace("a", "Automatic", "db 1.0.0", "web 1.0.0")
    lock = site.run("plan", "--pin", "db=1.2.0", "--pin", "web=1.0.0", "-o", "lock").stdout
    olm = site.start(*yaml.safe_load_all(lock))
    refused = site.upgrade("db@1.3.0")
    assert "under the lock opresolve-lock.a" in refused[0].plan.conflicts[0].message
    events = site.upgrade()
    olm.resync()
    assert "opresolve-lock.a" not in {event.edit.name for event in events if event.edit}
    assert site.csvs("a") == ["db.v1.2.0", "opresolve-lock.a", "web.v1.0.0"]


def test_a_neighbour_that_has_installed_nothing_is_not_installed_on_the_side(site):
    site.namespace("a", "Manual", "web 1.0.0")
    spec = {"name": "db", "channel": "stable", "source": "main", "sourceNamespace": "olm"}
    olm = site.start(subscription("db", "a") | {"spec": spec})
    [skipped] = site.upgrade("web")[0].plan.skipped
    assert "OLM would install db in the same InstallPlan" in skipped.message
    assert site.upgrade("web@1.1.0", "db@1.1.0")[-1].type == "done"
    assert olm.history["a"] == [["db.v1.1.0", "web.v1.1.0"]]


def test_a_dependency_that_comes_by_itself_gets_a_subscription(site):
    site.namespace("a", "Manual", "web 2.0.0")
    olm = site.start()
    rule = resolver.Require("web", "queue", "1.0.0", because="it needs a broker")
    assert site.upgrade(rules=[rule])[-1].type == "done"
    assert (olm.history["a"], len(site.all("subscriptions", "a"))) == ([["queue.v1.0.0"]], 2)


def test_a_stage_of_a_platform_upgrade(site):
    limit = {"type": "olm.maxOpenShiftVersion", "value": "4.16"}
    blobs = package("web", "1.0.0 1.1.0 2.0.0", props={"1.0.0": [limit]})
    for minor in ("4.16", "4.17"):
        (site.folder / f"v{minor}.yaml").write_text(yaml.safe_dump_all(blobs))
    site.namespace("a", "Automatic", "web 1.0.0")
    [csv] = site.all("clusterserviceversions", "a")
    notes = {"operatorframework.io/properties": json.dumps({"properties": blobs[2]["properties"]})}
    site.plane.patch(csv, {"metadata": {"annotations": notes}})
    olm = site.start(blobs=blobs)
    flags = ("--openshift-version", "4.16", "-c", f"main={site.folder}/v{{version}}.yaml")
    done = site.run("upgrade", "--to", "4.17", "--yes", *flags, *FAST)
    olm.resync()
    assert (done.returncode, olm.history["a"]) == (0, [["web.v1.1.0"]])
    assert done.stdout.endswith(
        "Took 1 step. OpenShift can be upgraded to 4.17 now, once this succeeds:\n  kubectl wait "
        "--for=condition=Upgradeable clusteroperator/operator-lifecycle-manager --timeout=15m\n"
    )


# OLM v1


def wanted(site, extension):
    live = site.plane.get(extension)
    return live["spec"]["source"]["catalog"].get("version"), live["metadata"].get("annotations")


def test_an_extension_is_pinned_hop_by_hop_and_gets_its_range_back(site):
    extension = site.extension("db", "1.0.0", range="1.2.0", channels=["stable"])
    olm = site.start()
    assert site.upgrade()[-1].type == "done"
    assert olm.history["db"] == [["db.v1.1.0"], ["db.v1.2.0"]]
    assert wanted(site, extension) == ("1.2.0", None)


def test_an_extension_survives_a_kill_after_each_write(site):
    extension = site.extension("web", "1.0.0", range=">=2.0.0")
    olm = site.start()
    for write in killed_after_each_write(site):
        olm.wait()
        assert not write.bundles or olm.history["web"][-1] == write.bundles
    assert olm.history["web"] == [["web.v1.1.0"], ["web.v2.0.0"]]
    assert wanted(site, extension) == (">=2.0.0", None)


def test_an_extension_stays_pinned_where_its_range_would_take_it_further(site):
    extension = site.extension("db", "1.0.0", range=">=1.1.0", channels=["stable"])
    events = site.events("db@1.1.0")
    next(event for event in events if event.type == "wrote")
    olm = site.start()
    [lock] = (event for event in events if event.type == "locked")
    olm.wait()
    assert (olm.history["db"], wanted(site, extension)[0]) == ([["db.v1.1.0"]], "1.1.0")
    site.paste(lock.command)
    assert wanted(site, extension) == (">=1.1.0", None)


def test_an_unhealthy_extension_goes_no_further(site):
    site.extension("web", "1.0.0", range="2.0.0")
    olm = site.start()
    olm.crashing.add("web.v1.1.0")
    last = site.upgrade(soak=20)[-1]
    olm.wait()
    assert (last.type, olm.history["web"]) == ("failed", [["web.v1.1.0"]])
    assert [problem.code for problem in last.explanation.problems] == ["unhealthy", "guarded"]


def test_a_hop_that_loses_data_is_not_taken_even_if_it_is_forced(site):
    site.extension("store", "1.0.0", range="1.0.0", upgradeConstraintPolicy="SelfCertified")
    olm = site.start()
    events = site.upgrade("store@2.0.0")
    olm.wait()
    assert "it can lose data: OLM v1 deletes" in events[0].plan.skipped[0].message
    assert (events[-1].type, olm.history["store"]) == ("failed", [["store.v1.1.0"]])


def stopped_before(site, last):
    """The events of an upgrade that ends at 1.1.0, where 2.0.0 ships this CRD."""
    crds = {"1.0.0": definition(), "1.1.0": definition(), "2.0.0": last}
    props = {at: inline(manifests("store", at, crd)) for at, crd in crds.items()}
    blobs = package("store", " ".join(crds), props=props)
    site.catalog.write_text(yaml.safe_dump_all(blobs))
    site.extension("store", "1.0.0", range="1.0.0")
    olm = site.start(blobs=blobs)
    events = site.upgrade("store@2.0.0")
    olm.wait()
    assert (events[-1].type, olm.history["store"]) == ("failed", [["store.v1.1.0"]])
    return events


def test_a_hop_that_fails_the_crd_check_is_not_taken(site):
    events = stopped_before(site, definition("Widget", version(required=["size"])))
    assert "CRD check refuses store 2.0.0" in " ".join(said(events, "skipped"))


def test_a_hop_that_renames_a_crd_is_refused_in_the_plan(site):
    renamed = scenario.merge(definition(), {"metadata": {"name": "w.example.com"}})
    [skipped] = stopped_before(site, renamed)[0].plan.skipped
    assert "it can lose data: OLM v1 deletes the CRD widgets (example.com)" in skipped.message


def test_a_managed_extension_is_only_told_what_to_commit(site):
    site.plane.patch(site.extension("web", "1.0.0", range="1.0.0"), ARGO)
    before = site.versions()
    done = site.run("upgrade", "web@2.0.0", "--yes")
    assert (done.returncode, site.versions()) == (1, before)
    assert (
        'merge into the ClusterExtension web: {"spec": {"source": {"catalog": {"version": "1.1.0"'
        in done.stdout
    )


# The controller


@pytest.fixture
def permitted(plane):
    plane.kubectl("apply", "-f", ROOT / "deploy" / "upgrade-rbac.yaml")
    yield
    plane.kubectl("delete", "-f", ROOT / "deploy" / "upgrade-rbac.yaml")
    plane.kubectl("label", "namespace", "--all", "opresolve/upgrade-")
    plane.kubectl("delete", "events", "--all", "--all-namespaces")


def test_the_controller_upgrades_labelled_namespaces_and_records_events(
    site, permitted, controller, catalog_file
):
    catalog_file.write_text(yaml.safe_dump_all(BLOBS))
    policy = site.folder / "policy.yaml"
    policy.write_text("rules:\n- {target: {package: db, version: 1.1.0}, because: tested}\n")
    for name in "abc":
        site.namespace(name, "Manual", "web 1.0.0" if name == "c" else "db 1.0.0")
    olm = site.start()
    olm.crashing.add("web.v1.1.0")

    def label(name):
        site.plane.patch(
            obj("v1", "Namespace", name), {"metadata": {"labels": {"opresolve/upgrade": "true"}}}
        )

    def events(name):
        found = site.plane.request("GET", f"/api/v1/namespaces/{name}/events")["items"]
        return [(one["involvedObject"]["name"], one["type"], one["reason"]) for one in found]

    with controller("Subscription", "--upgrade", "--policy", policy, "--soak", "3s"):
        label("a")
        eventually(lambda: site.csvs("a") == ["db.v1.1.0"] and not site.leases())
        assert events("a") == [("db", "Normal", "HopStarted"), ("db", "Normal", "HopHealthy")]
        label("c")
        eventually(lambda: ("web", "Warning", "UpgradeFailed") in events("c"))
    assert olm.history == {"a": [["db.v1.1.0"]], "c": [["web.v1.1.0"]]}
    assert not events("b")
