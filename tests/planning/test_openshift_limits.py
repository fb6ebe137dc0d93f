"""``explain`` and ``platform`` judge a maxOpenShiftVersion alike, and as OLM does."""

import pytest

import resolver
from running import cluster_version, codes, running
from scenario import catalog, extension, package, prop, resolve, rukpak_bundle, selecting

ON_4_18 = cluster_version(("Completed", "4.18.3"))


def blocks(main, objects):
    plan = resolver.plan_platform(dict.fromkeys(["4.18", "4.19"], (main,)), [*objects, ON_4_18])
    verdicts = {
        bool(plan.blockers),
        not plan.resolved,
        codes(resolve(main, objects, ON_4_18)) == ["blocks-platform warning"],
    }
    (verdict,) = verdicts
    return verdict


@pytest.mark.parametrize(
    ("values", "in_v0", "in_v1"),
    [
        ([], False, False),
        (["4.19"], False, False),
        (["4.18"], True, True),
        (["4.20.0"], False, True),
        (["v4.20"], False, True),
        (["5"], False, True),
        (["4.20.5"], True, True),
        (["4.20.0-rc.1"], True, True),
        ([""], True, True),
        (["soon"], True, True),
        (["4.20", "4.20"], True, True),
        ([4.19], False, False),
        ([4.2], True, False),  # a catalog has lost the zero that OLM v1 reads in the bundle
    ],
)
def test_which_limits_block(values, in_v0, in_v1):
    limits = [prop("maxOpenShiftVersion", value) for value in values]
    main = catalog(package("app", "1.0.0", every=limits))
    assert blocks(main, running("app", "1.0.0", *limits)) == in_v0
    assert blocks(main, [extension("app", "1.0.0")]) == in_v1


def test_a_number_in_a_csv_is_read_from_its_text():
    own, csv = running("app", "1.0.0", prop("maxOpenShiftVersion", 4.2))
    notes = csv["metadata"]["annotations"]
    notes |= {key: text.replace("4.2", "4.20") for key, text in notes.items()}
    assert not blocks(catalog(package("app", "1.0.0")), [own, csv])


@pytest.mark.parametrize(
    "objects",
    [
        [selecting("web", active="web-a")],
        [selecting("web", active="web-a"), rukpak_bundle("web-a", "web")],
        [selecting("web")],
    ],
)
def test_a_bundle_deployment_is_left_where_it_is(objects):
    main = catalog(package("app", "1.0.0"))
    plan = resolver.plan_platform(dict.fromkeys(["4.18", "4.19"], (main,)), objects)
    assert (
        "BundleDeployment/web follows no channel of a catalog, so the plan leaves it where it is."
    ) in plan.warnings
