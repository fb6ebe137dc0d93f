"""Subscriptions, their catalogs and their dependencies."""

import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest

import resolver
from scenario import (
    ROOT,
    catalog,
    catalog_source,
    csv,
    installed,
    needs,
    needs_api,
    obj,
    operator_group,
    outcome,
    package,
    prop,
    provides,
    resolve,
    subscription,
)

APP = package("app", "1.0.0 1.1.0 1.2.0")


@pytest.mark.parametrize(
    ("channel", "expected"),
    [
        ("1.0.0 1.1.0 1.2.0", "app.v1.1.0 upgrade"),
        ("1.0.0 1.1.0 1.2.0,range=<1.2.0", "app.v1.2.0 upgrade"),
        ("1.0.0 1.1.0 1.2.0,skips=1.0.0", "app.v1.2.0 upgrade"),
        ("1.0.0 1.1.0 1.2.0,range=<v1.2.0", "app.v1.1.0 upgrade"),
        ("1.1.0<1.0.0 1.2.0<,skips=1.1.0", "app.v1.0.0 Stranded"),
        ("1.0.0", "app.v1.0.0 UpToDate"),
        ("0.9.0,range=>=0.1.0", "app.v1.0.0 DowngradeRefused"),
        ("1.0.0+b,range=>=0.1.0", "app.v1.0.0 UpToDate"),
        ("0.9.0<1.0.0", "app.v0.9.0 downgrade"),
    ],
)
def test_one_edge_at_a_time(channel, expected):
    assert outcome(resolve(catalog(package("app", channel)), installed("app", "1.0.0"))) == [
        expected
    ]


def test_a_choice_that_olm_would_make_differently_gets_a_warning():
    assert resolve(
        catalog(package("app", "0.9.0,range=>=0.1.0")), installed("app", "1.0.0")
    ).warnings == [
        "For Subscription/operators/app, OLM would try app 0.9.0: its skipRange includes 1.0.0, but it is not higher."
    ]
    assert resolve(catalog(package("app", "0.9.0<1.0.0")), installed("app", "1.0.0")).warnings == [
        "app 0.9.0 is a downgrade from 1.0.0; it is taken because its replaces or skips names app.v1.0.0."
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"pin": "<1.1"}, "app.v1.0.0 Pinned"),
        ({"pin": "1.2.0"}, "app.v1.0.0 ResolutionFailed"),
        ({"force": True}, "app.v1.2.0 upgrade"),
        ({"force": True, "pin": "<1.2"}, "app.v1.1.0 upgrade"),
        ({"force": True, "pin": "1.0.0"}, "app.v1.0.0 Pinned"),
        ({"force": True, "channel": "old"}, "app.v0.5.0 downgrade"),
        ({"channel": "old"}, "app.v1.0.0 DowngradeRefused"),
    ],
)
def test_channel_and_range_always_apply(options, expected):
    both = catalog(package("app", "1.0.0 1.1.0 1.2.0", old="0.5.0"))
    assert outcome(resolve(both, installed("app", "1.0.0", **options))) == [expected]


def test_force_at_the_head_moves_nothing():
    assert outcome(resolve(catalog(APP), installed("app", "1.2.0", force=True))) == [
        "app.v1.2.0 UpToDate"
    ]


def test_requests_choose_in_order_of_name():
    one = package("one", "1.0.0 2.0.0", props={"2.0.0": [provides("Queue")]})
    two = package("two", "1.0.0 2.0.0", props={"2.0.0": [provides("Queue")]})
    result = resolve(
        catalog(one, two), subscription("one", name="z"), subscription("two", name="a")
    )
    assert outcome(result) == ["one.v1.0.0 install", "two.v2.0.0 install"]


def test_the_dependencies_of_orphans_choose_before_those_of_requests():
    wants = [needs("db", ">=1.0.0")]
    packages = (
        package("app", "1.0.0", every=[needs("mq", ">=1.0.0")]),
        *(
            package(name, "1.0.0 2.0.0", props={"2.0.0": [provides("Queue")]})
            for name in ("db", "mq")
        ),
    )
    result = resolve(catalog(*packages), subscription("app"), csv("zed", "1.0.0", *wants))
    assert outcome(result) == [
        "app.v1.0.0 install",
        "db.v2.0.0 install",
        "mq.v1.0.0 install",
        "zed.v1.0.0 Unmanaged",
    ]
    assert result.selections[1].required_by == ["zed.v1.0.0"]


def test_two_subscriptions_to_one_package():
    both = catalog(package("app", "1.0.0", fast="1.0.0"))
    second = subscription("app", name="again")
    assert outcome(resolve(both, subscription("app"), second)) == ["app.v1.0.0 install"]
    sharing = subscription("app", "1.0.0", name="again")
    assert outcome(resolve(both, installed("app", "1.0.0"), sharing)) == ["app.v1.0.0 UpToDate"]
    assert not resolve(both, installed("app", "1.0.0"), second).resolved
    (moved,) = resolve(
        catalog(package("app", "1.0.0 1.1.0")), installed("app", "1.0.0"), second
    ).selections
    assert (moved.action, moved.from_) == ("upgrade", "app.v1.0.0")
    other = subscription("app", "1.0.0", name="again", channel="fast")
    (conflict,) = resolve(both, installed("app", "1.0.0"), other).conflicts
    assert conflict.requests == ["Subscription/operators/again", "Subscription/operators/app"]


def test_an_absent_csv_counts_as_installed():
    result = resolve(catalog(APP), subscription("app", "1.0.0"))
    assert outcome(result) == ["app.v1.1.0 upgrade"]
    assert "pass --complete if it is really gone" in result.warnings[0]


def test_a_csv_without_properties_has_the_apis_of_its_spec():
    plain = csv("old", "1.0.0", owns=["widgets.example.com"])
    del plain["metadata"]["annotations"]
    result = resolve(
        catalog(package("app", "1.0.0", every=[needs_api("Widget")])), subscription("app"), plain
    )
    assert [(s.bundle, s.required_by) for s in result.selections] == [
        ("old.v1.0.0", ["app.v1.0.0"]),
        ("app.v1.0.0", []),
    ]


def test_a_catalog_has_the_priority_and_namespace_of_its_source():
    app = catalog(package("app", "1.0.0", every=[needs("db", ">=1.0.0")]))
    catalogs = [
        app,
        catalog(package("db", "1.0.0"), name="a"),
        catalog(package("db", "2.0.0"), name="b"),
    ]

    def db_from(*objects, **options):
        return resolve(catalogs, subscription("app"), *objects, **options).selections[1].catalog

    assert db_from() == "a"
    assert db_from(catalog_source("b", priority=1)) == "b"
    assert db_from(catalog_source("a"), catalog_source("b", "operators")) == "b"
    assert db_from(catalog_source("a", "elsewhere")) == "b"
    assert db_from(catalog_source("a", "elsewhere"), global_namespace="elsewhere") == "a"
    closed = operator_group()
    closed["metadata"]["annotations"] = {
        "olm.operatorframework.io/exclude-global-namespace-resolution": "true"
    }
    assert db_from(catalog_source("a"), closed) == "b"


def test_a_lone_unnamed_catalog_serves_every_source():
    result = resolve(
        resolver.load_catalog(APP),
        subscription("app", source="anything"),
        catalog_source("anything"),
    )
    assert outcome(result) == ["app.v1.2.0 install"]


def test_a_catalog_that_was_not_supplied_gets_no_fix():
    (conflict,) = resolve(
        catalog(APP), subscription("app", source="other"), catalog_source("other")
    ).conflicts
    assert conflict.message.endswith("its content was not supplied; add -c other=SOURCE")
    assert conflict.fixes == []


@pytest.mark.parametrize(
    ("targets", "mode"),
    [
        (None, "AllNamespaces"),
        (["operators"], "OwnNamespace"),
        (["x"], "SingleNamespace"),
        (["x", "y"], "MultiNamespace"),
    ],
)
def test_install_modes(targets, mode):
    def modes(supported):
        return [prop("csv.metadata", {"installModes": [{"type": mode, "supported": supported}]})]

    picky = catalog(
        package("app", "1.0.0 2.0.0", props={"1.0.0": modes(True), "2.0.0": modes(False)})
    )
    assert outcome(
        resolve(picky, subscription("app"), operator_group(targetNamespaces=targets))
    ) == ["app.v1.0.0 install"]
    assert outcome(resolve(picky, subscription("app"))) == ["app.v2.0.0 install"]


@pytest.mark.parametrize(
    ("limit", "fits", "misfits"),
    [
        (
            prop("csv.metadata", {"minKubeVersion": "1.30.0"}),
            {"kube_version": "v1.30.0-gke.1"},
            {"kube_version": "1.29"},
        ),
        (
            prop("maxOpenShiftVersion", "4.10"),
            {"openshift_version": "4.10.7"},
            {"openshift_version": "4.11"},
        ),
        (
            prop("maxOpenShiftVersion", "4.23"),
            {"openshift_version": "5.0"},
            {"openshift_version": "5.1"},
        ),
        (
            prop("bundle.mediatype", "plain+v0"),
            {"formats": ["plain+v0"]},
            {"formats": ["registry+v1"]},
        ),
    ],
)
def test_the_platform_rules_out_catalog_bundles_only(limit, fits, misfits):
    limited = catalog(package("app", "1.0.0 2.0.0", every=[limit]))
    assert outcome(resolve(limited, installed("app", "1.0.0", limit), **fits)) == [
        "app.v2.0.0 upgrade"
    ]
    assert outcome(resolve(limited, installed("app", "1.0.0", limit), **misfits)) == [
        "app.v1.0.0 Blocked"
    ]


@pytest.mark.parametrize(
    "broken",
    [
        package("bad", "1.0.0 2.0.0<"),
        package("bad", "1.0.0<2.0.0 2.0.0 3.0.0"),
        package("bad", "1.0.0", every=[needs("app", "^1")]),
        package("bad", "1.0.0", every=[prop("constraint", {"surprise": 1})]),
        package("bad", "1.0.0", every=[provides("Twice"), provides("Twice")]),
        package("bad", "1.0"),
    ],
)
def test_a_broken_package_fails_only_what_needs_it(broken):
    result = resolve(catalog(APP, broken), subscription("app"), subscription("bad"))
    assert outcome(result) == ["app.v1.2.0 install"]
    assert [conflict.requests for conflict in result.conflicts] == [["Subscription/operators/bad"]]


@pytest.mark.parametrize(
    "change",
    [
        {"spec": None},
        {"spec": []},
        {"spec": {"name": "app"}},
        {"spec": {"name": "app", "source": "main", "channel": 4.1}},
    ],
)
def test_a_wrong_object_fails_only_its_own_request(change):
    result = resolve(
        catalog(APP, package("db", "1.0.0")), subscription("app") | change, subscription("db")
    )
    assert outcome(result) == ["db.v1.0.0 install"]
    assert result.conflicts[0].facts[1].kind == "bad-field"


def test_what_a_failed_request_has_installed_still_binds_and_provides():
    own = [needs("db", "<2.0.0"), needs("gone", "1.0.0"), provides("Queue")]
    packages = package("db", "1.0.0 2.0.0"), package("web", "1.0.0", every=[needs_api("Queue")])
    result = resolve(
        catalog(*packages),
        installed("app", "1.0.0", *own),
        installed("db", "1.0.0"),
        subscription("web"),
    )
    assert outcome(result) == [
        "app.v1.0.0 ResolutionFailed",
        "db.v1.0.0 Blocked",
        "web.v1.0.0 install",
    ]


def test_other_kinds_and_repeats_are_ignored():
    knative = obj("messaging.knative.dev/v1", "Subscription", "events", "operators")
    result = resolve(catalog(APP), knative, subscription("app"), subscription("app"))
    assert (outcome(result), result.resolved, result.warnings) == (["app.v1.2.0 install"], True, [])


CEL = prop(
    "constraint",
    {
        "cel": {
            "rule": 'properties.exists(p, p.type == "olm.package" && p.value.packageName == "db" && semver_compare(p.value.version, "v2") < 0)'
        }
    },
)


@pytest.mark.skipif(not find_spec("cel_expr_python"), reason="needs the extra cel")
def test_cel():
    result = resolve(
        catalog(package("app", "1.0.0", every=[CEL]), package("db", "1.0.0 2.0.0")),
        subscription("app"),
    )
    assert outcome(result) == ["app.v1.0.0 install", "db.v1.0.0 install"]


def test_without_the_extra_a_cel_rule_rules_its_bundle_out():
    script = (
        "import sys; sys.modules['cel_expr_python'] = None\nfrom scenario import *\n"
        f"print(resolve(catalog(package('app', '1.0.0', every=[{CEL!r}])), subscription('app')).conflicts[0].message)"
    )
    shown = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT / "tests", text=True)
    assert shown.endswith(
        "app 1.0.0 has a CEL rule, which needs the cel extra: install operator-resolver[cel]\n"
    )


def test_threads_can_share_a_catalog_and_their_objects():
    from benchmarks import synthetic

    blobs = list(synthetic.blobs(40, 10, seed=1))
    clusters = [
        [subscription(synthetic.name_of(n)) for n in range(start, 40, 3)] for start in range(16)
    ]
    untouched = copy.deepcopy(clusters)
    alone = [resolve(catalog(blobs), *objects) for objects in clusters]
    shared, interval = catalog(blobs), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as threads:
            together = list(
                threads.map(lambda objects: resolve(shared, *objects, timeout=600), clusters * 3)
            )
    finally:
        sys.setswitchinterval(interval)
    assert together == alone * 3
    assert clusters == untouched


def test_options_are_checked():
    with pytest.raises(resolver.Timeout):
        resolve(catalog(APP), subscription("app"), timeout=0)
    with pytest.raises(resolver.InputError, match="kube_version: 'new' is not a version"):
        resolve(catalog(APP), kube_version="new")
    with pytest.raises(TypeError, match="there is no option 'kube'"):
        resolve(catalog(APP), kube="1.30")
    with pytest.raises(resolver.InputError, match="two catalogs are called 'main'"):
        resolve([catalog(APP), catalog(APP)])


def test_doubts_about_the_catalogs_are_warnings():
    assert resolve(catalog(APP), subscription("app"), catalog_source("other")).warnings == [
        "CatalogSource other was not supplied, so no dependency can come from it."
    ]
    result = resolve(
        resolver.load_catalog(APP), subscription("app"), subscription("db", source="other")
    )
    assert result.warnings == [
        "One unnamed catalog is used for all of main, other. If they differ, name each."
    ]


def test_a_need_that_is_met_today_stays_met_although_its_provider_is_broken():
    broken = [provides("Store"), needs("gone", "1.0.0")]
    stack = catalog(
        package("app", "1.0.0", every=[needs_api("Store")]),
        package("store", "1.0.0 2.0.0", props={"1.0.0": broken}),
    )
    objects = installed("app", "1.0.0", needs_api("Store")) + installed("store", "1.0.0", *broken)
    assert outcome(resolve(stack, objects)) == [
        "app.v1.0.0 ResolutionFailed",
        "store.v1.0.0 Blocked",
    ]
    assert resolver.plan([stack], objects).steps == []


def test_a_head_that_is_passed_over_is_named():
    app = catalog(package("app", "1.0.0 2.0.0", props={"2.0.0": [needs("gone", "1.0.0")]}))
    (selection,) = resolve(app, subscription("app")).selections
    assert selection.message == (
        "Subscription app asks for it; 2.0.0 is passed over: app 2.0.0 needs gone 1.0.0; "
        "there is no package gone in catalog main"
    )


def test_a_selection_has_the_version_that_it_replaces():
    moved, new = resolve(
        catalog(APP, package("db", "1.0.0")), installed("app", "1.0.0"), subscription("db")
    ).model_dump(mode="json")["selections"]
    assert (moved["fromVersion"], new["fromVersion"]) == ("1.0.0", None)
