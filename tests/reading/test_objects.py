"""Kubernetes objects, as kubectl, GitOps repositories and must-gather leave them."""

import json

import pytest
import yaml

import resolver
from scenario import OLM, catalog, installed, obj, outcome, package, resolve, subscription

OBJECTS = installed("app", "1.0.0")
APP = catalog(package("app", "1.0.0 2.0.0"))


def typed_list(one):
    return {
        "apiVersion": OLM,
        "kind": one["kind"] + "List",
        "items": [{k: v for k, v in one.items() if k not in ("apiVersion", "kind")}],
    }


@pytest.mark.parametrize(
    "text",
    [
        yaml.safe_dump_all(OBJECTS * 2),
        yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": OBJECTS}),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": OBJECTS}, indent=4),
        json.dumps(OBJECTS),
        "".join(json.dumps(typed_list(one)) for one in OBJECTS),
        yaml.safe_dump_all(
            [
                obj("messaging.knative.dev/v1", "Subscription", "app"),
                *OBJECTS,
                obj("v1", "Secret", "s"),
            ]
        ),
    ],
)
def test_forms(text, tmp_path):
    (tmp_path / "objects").write_text(text)
    assert resolver.load_objects(tmp_path / "objects") == OBJECTS


def test_a_tree(tmp_path):
    files = {
        "namespaces/operators/subscriptions.yaml": yaml.safe_dump(typed_list(OBJECTS[0])),
        "namespaces/operators/csvs/app.txt": yaml.safe_dump(OBJECTS[1]),
        "namespaces/operators/pods/current.log": "{ not json",
        "timestamp": "2026-01-01 00:00:00 +0000 UTC m=+0.1",
        "kustomization.yaml": "resources: [a.yaml]",
        "secrets.yaml": "password: !vault abc",
        "chart/Chart.yaml": "apiVersion: v2",
        "chart/templates/a.yaml": "{{- if .Values.a }}",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert outcome(resolve(APP, resolver.load_objects(tmp_path, tmp_path))) == [
        "app.v2.0.0 upgrade"
    ]


def test_yaml_is_read_as_kubernetes_reads_it(tmp_path):
    (tmp_path / "a.yaml").write_text(
        f"apiVersion: {OLM}\nkind: Subscription\nmetadata: &m {{name: a}}\n"
        "spec: {<<: *m, time: 2025-06-01T00:00:00Z, sign: =, clock: 1:30, flag: yes, count: 3}"
    )
    assert resolver.load_objects(tmp_path)[0]["spec"] == {
        "name": "a",
        "time": "2025-06-01T00:00:00Z",
        "sign": "=",
        "clock": "1:30",
        "flag": True,
        "count": 3,
    }


def test_of_differing_copies_the_fullest_counts():
    for objects in ([subscription("app"), *OBJECTS], [*OBJECTS, subscription("app")]):
        result = resolve(APP, objects)
        assert (
            outcome(result) == ["app.v2.0.0 upgrade"] and "differing copies" in result.warnings[0]
        )


def test_an_empty_file_gets_a_warning(tmp_path, caplog):
    (tmp_path / "a.yaml").write_text("# nothing\n")
    assert resolver.load_objects(tmp_path / "a.yaml") == []
    assert caplog.messages == [f"warning: '{tmp_path / 'a.yaml'}' has no objects in it."]
