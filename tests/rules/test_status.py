"""Status updates."""

from scenario import (
    EARLIER,
    apply,
    catalog,
    condition,
    deployed,
    extension,
    installed,
    machine,
    operator,
    os_image,
    package,
    resolve,
    subscription,
)

APP = catalog(package("app", "1.0.0 2.0.0"))
THEN = "2026-01-01T00:00:00Z"


def test_a_subscription_gets_a_condition_only_while_it_fails():
    assert resolve(APP, subscription("app")).updates == []
    wrong = subscription("app", channel="beta") | {
        "status": {"conditions": [condition("Theirs", "True")]}
    }
    result = resolve(APP, wrong)
    failed = {
        "type": "ResolutionFailed",
        "status": "True",
        "reason": "ConstraintsNotSatisfiable",
        "message": result.conflicts[0].message,
        "lastTransitionTime": THEN,
    }
    assert result.model_dump(mode="json")["updates"] == [
        {
            "op": "patch",
            "apiVersion": "operators.coreos.com/v1alpha1",
            "kind": "Subscription",
            "namespace": "operators",
            "name": "app",
            "patch": {
                "status": {"conditions": [condition("Theirs", "True"), failed], "lastUpdated": THEN}
            },
        }
    ]
    (written,) = apply([wrong], result.updates)
    assert resolve(APP, written).updates == []
    written["spec"]["channel"] = "stable"
    assert resolve(APP, written).updates[0].patch["status"]["conditions"] == [
        condition("Theirs", "True")
    ]


def test_an_operator_reports_its_image_until_it_fails():
    objects = [operator("app"), deployed("app", "1.0.0")]
    (update,) = resolve(APP, *objects).updates
    resolved = {
        "type": "Resolved",
        "status": "True",
        "reason": "Success",
        "message": "resolved to app.v2.0.0",
        "lastTransitionTime": THEN,
        "observedGeneration": 1,
    }
    assert update.patch == {
        "status": {"conditions": [resolved], "resolvedBundleResource": "example.com/app:2.0.0"}
    }
    objects = apply(objects, [update])
    objects[0]["spec"]["version"] = "9.x"
    status = resolve(APP, *objects).updates[0].patch["status"]
    assert status["resolvedBundleResource"] is None
    assert (status["conditions"][0]["status"], status["conditions"][0]["reason"]) == (
        "False",
        "ResolutionFailed",
    )


def test_the_time_changes_only_with_the_status():
    def since(status):
        request = extension("app", "1.0.0", conditions=[condition("Resolved", status)])
        return (
            resolve(APP, request).updates[0].patch["status"]["conditions"][0]["lastTransitionTime"]
        )

    assert (since("True"), since("False")) == (EARLIER, THEN)


def test_a_pin_is_no_hold():
    assert resolve(APP, installed("app", "1.0.0", pin="1.x")).updates == []


def test_a_message_is_cut_to_the_limit_of_the_api():
    fleet = [machine(f"m{number}", "os:2.0.0") for number in range(600)]
    (update,) = resolve([], os_image(osImage="os:1.0.0"), fleet).updates
    resolved, held = update.patch["status"]["conditions"]
    assert (resolved["status"], held["type"], held["reason"]) == (
        "True",
        "UpgradeHeld",
        "DowngradeRefused",
    )
    assert len(held["message"]) == 32768 and held["message"].endswith(" [truncated]")
