"""Healthy installs and upgrades, state by state: as they happen, and frozen for a day."""

import json
from datetime import timedelta

import pytest

import resolver
from running import (
    JUST_NOW,
    codes,
    crd,
    deleted,
    edits_of,
    errors,
    install_plan,
    olm_fails,
    only,
    run_by_olm,
    running,
    serving,
    with_metadata,
    with_status,
)
from scenario import (
    EARLIER,
    NOW,
    catalog,
    cluster_catalog,
    condition,
    csv,
    extension,
    flat,
    migrating,
    needs_api,
    operator_group,
    package,
    provides,
    resolve,
    subscription,
    workload,
)

MAIN = catalog(
    package("app", "1.0.0 1.1.0", every=[needs_api("Table")]),
    package("db", "1.0.0", every=[provides("Table")]),
    package("web", "1.0.0 1.1.0"),
)
A_DAY_LATER = NOW + timedelta(days=1)
GOES_ON, RESTS = True, False


def said(kind, status, reason, message="", at=JUST_NOW, **more):
    return condition(kind, status, reason, message, lastTransitionTime=at, **more)


def new(one, **status):
    one = with_metadata(one, creationTimestamp=JUST_NOW, uid="1", resourceVersion="1")
    return with_status(one, **status) if status else one


def connected(at):
    return with_status(serving(), connectionState={"lastConnect": at})


def life_on_v0():
    """OLM installs app with its dependency, and then upgrades it."""
    group = operator_group(targetNamespaces=["operators"])
    base = [connected(EARLIER), with_status(group, namespaces=["operators"])]

    def phase(one, name):
        return new(one, phase=name, lastTransitionTime=JUST_NOW)

    def plan(number, name):
        bundles = ["app.v1.0.0", "db.v1.0.0"] if number == 1 else ["app.v1.1.0"]
        one = install_plan(f"install-{number}", *bundles, phase=name, generation=number)
        return new(one) if name != "Complete" else one

    def app(at, current, number, *conditions):
        one = run_by_olm("app", at, current, f"install-{number}", conditions, **start)
        return with_status(one, lastUpdated=JUST_NOW)

    start = {"startingCSV": "app.v1.0.0"}
    old, db = csv("app", "1.0.0", needs_api("Table")), csv("db", "1.0.0", provides("Table"))
    next_ = csv("app", "1.1.0", needs_api("Table"), replaces="1.0.0")
    asked = new(subscription("app", **start))
    unpacking = said("BundleUnpacking", "True", "UnpackingInProgress")
    generated = with_metadata(
        new(subscription("db", startingCSV="db.v1.0.0")),
        annotations={"olm.generated-by": "install-1"},
    )
    yield "asked", GOES_ON, [*base, asked]
    yield "seen", GOES_ON, [*base, with_status(asked, catalogHealth=[{}], lastUpdated=JUST_NOW)]
    yield (
        "unpacking",
        GOES_ON,
        [*base, with_status(asked, catalogHealth=[{}], conditions=[unpacking])],
    )
    yield "plan without status", GOES_ON, [*base, asked, plan(1, "Installing") | {"status": {}}]
    yield "planned", GOES_ON, [*base, asked, plan(1, "Installing")]
    base.append(app(None, "1.0.0", 1))
    yield "half made", GOES_ON, [*base, plan(1, "Installing"), phase(db, "Pending"), generated]
    for name in ("Pending", "InstallReady", "Installing", "Succeeded"):
        made = [plan(1, "Complete"), phase(old, name), phase(db, name), generated]
        yield f"first {name}", GOES_ON, [*base, *made]

    base = [connected(JUST_NOW), base[1], plan(1, "Complete"), crd("Table", "v1")]
    base += [run_by_olm("db", "1.0.0"), db]
    yield "upgrade due", GOES_ON, [*base, run_by_olm("app", "1.0.0", plan="install-1"), old]
    yield "upgrade unpacking", GOES_ON, [*base, app("1.0.0", "1.0.0", 1, unpacking), old]
    waits = said("InstallPlanPending", "True", "RequiresApproval")
    yield (
        "waiting",
        RESTS,
        [*base, app("1.0.0", "1.1.0", 2, waits), old, plan(2, "RequiresApproval")],
    )
    yield "upgrade planned", GOES_ON, [*base, app("1.0.0", "1.1.0", 2), old, plan(2, "Installing")]
    base.append(plan(2, "Complete"))
    moving, replacing = app("1.0.0", "1.1.0", 2, *olm_fails()), with_status(old, phase="Replacing")
    held = [app("1.0.0", "1.1.0", 2), old, phase(next_, "Pending"), migrating("app.v1.0.0")]
    yield "migrating", RESTS, [*base, *held]
    for name in ("Pending", "InstallReady", "Installing", "Succeeded"):
        yield f"hand-over {name}", GOES_ON, [*base, moving, replacing, phase(next_, name)]
    leaving = deleted(with_status(old, phase="Deleting"), "example.com/cleanup", at=JUST_NOW)
    base.append(phase(next_, "Succeeded"))
    yield "leaving", GOES_ON, [*base, app("1.0.0", "1.1.0", 2), leaving]
    yield "status lags", GOES_ON, [*base, moving]
    left_over = olm_fails("constraints not satisfiable: @existing/operators//app.v1.0.0 and more")
    yield "left-over condition", RESTS, [*base, app("1.1.0", "1.1.0", 2, *left_over)]
    yield "done", RESTS, [*base, app("1.1.0", "1.1.0", 2)]


def unpacked(at):
    status = {"lastUnpacked": at, "conditions": [condition("Serving", "True", "Available")]}
    return cluster_catalog("main", status=status)


def life_on_v1():
    """Helm applies a bundle in one go, and Boxcutter rolls a revision out."""

    def web(at, reason, *revisions, generation=1, since=EARLIER, **wanted):
        conditions = [said("Progressing", "True", reason, at=since, observedGeneration=1)]
        conditions += [condition("Installed", "True", "Succeeded")] if at else []
        one = with_status(extension("web", at, **wanted), conditions=conditions)
        one = with_status(one, activeRevisions=list(revisions) or None)
        return with_metadata(one, generation=generation, creationTimestamp=since)

    def revision(number):
        return {"name": f"web-{number}", "conditions": [said("Progressing", "True", "RollingOut")]}

    def starting(owner):
        one = workload(owner, "ReplicaSetUpdated", available=False)
        conditions = [c | {"lastTransitionTime": JUST_NOW} for c in one["status"]["conditions"]]
        return with_status(one, conditions=conditions)

    old, fresh, pinned = unpacked(EARLIER), unpacked(JUST_NOW), {"version": "1.0.0"}
    yield "asked", GOES_ON, [old, new(extension("web", **pinned))]
    yield "rolling in", GOES_ON, [old, web(None, "RollingOut", revision(1), since=JUST_NOW)]
    installed = web("1.0.0", "Succeeded", **pinned)
    yield "pod starting", GOES_ON, [old, installed, starting(installed)]
    yield "pinned", RESTS, [old, installed, workload(installed)]
    edited = web("1.0.0", "Succeeded", generation=2)
    yield "pin lifted", GOES_ON, [old, with_metadata(edited, managedFields=[{"time": JUST_NOW}])]
    yield "upgrade due", GOES_ON, [fresh, web("1.0.0", "Succeeded")]
    for reason in ("RollingOut", "Retrying"):
        yield reason, GOES_ON, [fresh, web("1.0.0", reason, {"name": "web-1"}, revision(2))]
    upgraded = web("1.1.0", "Succeeded")
    yield "new pod starting", GOES_ON, [fresh, upgraded, starting(upgraded)]
    yield "done", RESTS, [fresh, upgraded, workload(upgraded)]


STATES = [
    pytest.param(objects, goes_on, id=f"{olm} {name}")
    for olm, life in (("v0", life_on_v0), ("v1", life_on_v1))
    for name, goes_on, objects in life()
]


@pytest.fixture
def as_taken(tmp_path):
    """The objects in a snapshot, with the catalog as the cluster's own."""

    def load(objects, now):
        path = tmp_path / "snapshot.json"
        given = resolver.load_cluster(objects, catalogs=MAIN, complete=True, now=NOW)
        resolver.snapshot(given, path)
        saved = json.loads(path.read_text())
        is_v1 = objects[0]["kind"] == "ClusterCatalog"
        saved["catalogs"][0]["source"] = (
            "ClusterCatalog/main" if is_v1 else "CatalogSource/olm/main"
        )
        saved["catalogs"][0]["isAsServed"] = True
        path.write_text(json.dumps(saved))
        return resolver.resolve(resolver.load_cluster(path, now=now))

    return load


@pytest.mark.parametrize(("objects", "goes_on"), STATES)
def test_no_state_of_a_healthy_life_is_an_error(objects, goes_on, as_taken):
    assert "stalled error" not in codes(resolver.resolve([MAIN], objects, complete=True))
    for result in (resolve(MAIN, objects, complete=True), as_taken(objects, NOW)):
        assert result.conflicts == []
        assert [one.message for one in result.problems if one.severity != "notice"] == []


@pytest.mark.parametrize(("objects", "goes_on"), STATES)
def test_a_state_that_olm_should_leave_is_an_error_after_a_day(objects, goes_on, as_taken):
    assert bool(errors(as_taken(objects, A_DAY_LATER))) == goes_on


@pytest.mark.parametrize(("objects", "goes_on"), STATES)
def test_a_catalog_that_was_given_cannot_date_a_step(objects, goes_on, request):
    result = resolver.resolve([MAIN], objects, complete=True, now=A_DAY_LATER)
    if "upgrade due" in request.node.name:
        assert codes(result) == ["stalled warning"]
        assert "the input cannot show since when" in result.problems[0].message
    else:
        assert bool(errors(result)) == goes_on


UNDER_WAY = [
    run_by_olm("web", "1.0.0", "1.1.0", "install-a"),
    csv("web", "1.0.0"),
    with_status(install_plan("install-a", "web.v1.1.0", phase="Installing"), startTime=EARLIER),
]


def test_a_stall_quotes_the_latest_evidence():
    plan = with_status(UNDER_WAY[2], message="retrying: the server is busy")
    assert only(resolve(MAIN, UNDER_WAY[:2], plan), "stalled").message == (
        "OLM has made no progress with InstallPlan operators/install-a for 214 days, since "
        "2025-06-01T00:00:00Z.\n"
        '  its phase is Installing: "retrying: the server is busy"\n'
        "  it is to install web.v1.1.0 for Subscription web\n"
        "  no cause is known; read the log of catalog-operator"
    )


@pytest.mark.parametrize(
    ("newest", "problems"), [("00:19:59", []), ("00:20:00", ["stalled error"])]
)
def test_the_present_of_a_dump_is_its_newest_timestamp(newest, problems, tmp_path):
    dump = resolver.load_cluster([*UNDER_WAY, connected(f"2025-06-01T{newest}Z")], catalogs=MAIN)
    resolver.snapshot(dump, tmp_path / "saved")
    for result in map(resolver.resolve, (dump, resolver.load_cluster(tmp_path / "saved"))):
        assert codes(result) == problems
        assert ("undated-dump" in [one.code for one in result.warning_details]) == (not problems)


def test_a_time_in_the_future_is_not_the_present_of_a_dump():
    own = with_status(UNDER_WAY[1], certsRotateAt="2027-01-01T00:00:00Z")
    assert errors(resolver.resolve([MAIN], [UNDER_WAY[0], own, UNDER_WAY[2]])) == []


def test_objects_without_timestamps_get_a_warning():
    plan = install_plan("install-a", "web.v1.1.0", phase="Installing")
    problem = only(resolve(MAIN, UNDER_WAY[:2], plan), "stalled")
    assert (problem.severity, "have no timestamps" in problem.message) == ("warning", True)


def test_a_plan_that_was_approved_just_now_is_no_error():
    waited = condition("InstallPlanPending", "True", "RequiresApproval")
    own = run_by_olm("web", "1.0.0", "1.1.0", "install-a", [waited])
    plan = with_status(with_metadata(UNDER_WAY[2], creationTimestamp=EARLIER), startTime=None)
    assert codes(resolve(MAIN, own, UNDER_WAY[1], plan)) == ["stalled warning"]
    edited = with_metadata(plan, managedFields=[{"time": JUST_NOW}])
    assert codes(resolve(MAIN, own, UNDER_WAY[1], edited)) == []


def test_a_newer_catalog_gives_one_warning_for_all_namespaces():
    objects = flat(running("web", "1.0.0", namespace=name) for name in "abc")
    problem = only(resolve(MAIN, objects), "stalled")
    assert (problem.severity, len(problem.requests), problem.fixes) == ("warning", 3, [])


def test_what_olm_has_not_seen_does_not_stall():
    assert codes(resolve(MAIN, subscription("web"))) == []
    cluster = resolver.load_cluster(running("web", "1.0.0"), catalogs=MAIN, now=NOW)
    assert codes(resolver.resolve(cluster, successors="semver")) == []


def test_a_left_over_condition_is_an_error_only_if_a_step_has_waited_behind_it():
    stale = olm_fails("constraints not satisfiable: @existing/operators//web.v0.9.0 and more")
    assert codes(resolve(MAIN, running("web", "1.1.0", conditions=stale))) == [
        "stale-condition notice"
    ]
    (problem,) = resolve(MAIN, running("web", "1.0.0", conditions=stale)).problems
    assert (problem.code, problem.severity) == ("stalled", "error")
    assert list(map(edits_of, problem.fixes)) == [["patch Subscription web"]]


def test_a_present_before_the_objects_hides_no_stall_in_silence():
    result = resolver.resolve([MAIN], UNDER_WAY, now=NOW - timedelta(days=300))
    assert any("Correct --now" in text for text in result.warnings)


@pytest.mark.parametrize(
    ("phase", "held", "expected"),
    [
        ("Pending", "web.v1.0.0", []),
        ("Pending", "web.v1.1.0", ["stalled"]),
        ("Installing", "web.v1.0.0", ["stalled"]),
        ("Installing", "web.v1.1.0", ["stalled"]),
    ],
)
def test_only_the_outgoing_csv_s_migration_excuses_a_wait(phase, held, expected):
    taking_over = csv("web", "1.1.0", phase=phase, replaces="1.0.0")
    csvs = [csv("web", "1.0.0", phase="Replacing"), taking_over]
    assert errors(resolve(MAIN, run_by_olm("web", "1.1.0"), csvs, migrating(held))) == expected


def test_a_deployment_that_was_just_edited_is_no_error():
    own = extension("web", "1.1.0", conditions=[condition("Progressing", "True", "Succeeded")])
    edited = with_metadata(workload(own), generation=2)
    assert codes(resolve(MAIN, own, edited)) == ["stalled warning"]
    dated = with_metadata(edited, managedFields=[{"time": EARLIER}])
    assert codes(resolve(MAIN, own, dated)) == ["stalled error"]


def test_one_more_failure_of_a_rollout_is_no_progress():
    own = extension("web", "1.0.0", conditions=[condition("Progressing", "True", "Retrying")])
    own = with_status(own, activeRevisions=[{"name": "web-1"}, {"name": "web-2"}])
    writes = [{"time": EARLIER}, {"time": JUST_NOW, "subresource": "status"}]
    assert errors(resolve(MAIN, with_metadata(own, managedFields=writes))) == ["stalled"]
