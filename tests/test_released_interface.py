"""What has been released. A later release may add to it; the changelog names what it takes away."""

import inspect
import json
import pickle
import re
import subprocess
import sys

import pytest

import constraints
import resolver
from scenario import (
    ROOT,
    catalog,
    extension,
    flat,
    installed,
    migrating,
    needs,
    needs_api,
    package,
    prop,
    provides,
    resolve,
    subscription,
)

DEMO = ROOT / "examples" / "demo"

# A parameter that ends in "=" has a default, and those after "*" are given by keyword.
SIGNATURES = {
    "resolver.annotate_crd": "crd csv objects",
    "resolver.check": "catalog against= * timeout=",
    "resolver.load_catalog": "source name= * max_size= cache=",
    "resolver.load_objects": "*paths max_size=",
    "resolver.parse_range": "text dialect=",
    "resolver.plan": "catalogs objects **options",
    "resolver.resolve": "catalogs objects **options",
    "resolver.why": "catalogs objects package version= **options",
    "constraints.AtMost": "n *ids reason=",
    "constraints.Conflict": "*ids reason=",
    "constraints.Dependency": "*ids reason=",
    "constraints.Mandatory": "* reason=",
    "constraints.Or": "id negate_subject= negate_other= * reason=",
    "constraints.Prohibited": "* reason=",
    "constraints.Variable": "id constraints=",
    "constraints.solve": "variables * timeout=",
}
ERRORS = {
    "resolver.InputError": ValueError,
    "resolver.Timeout": TimeoutError,
    "constraints.DuplicateIdentifier": ValueError,
    "constraints.NotSatisfiable": Exception,
    "constraints.Timeout": TimeoutError,
    "constraints.UnknownIdentifier": ValueError,
}
KEYS = {
    "Answer": "package version resolved message",
    "Conflict": "requests message facts fixes",
    "Edit": "op apiVersion kind namespace name patch",
    "Fact": "kind depth subject details",
    "Finding": "severity code package channel bundle message",
    "Fix": "summary edits command",
    "Plan": "resolved steps selections conflicts warnings",
    "Report": "findings",
    "Result": "resolved selections conflicts updates warnings",
    "Selection": "namespace package bundle version catalog channel image format action reason from request requiredBy message machine",
}
ATTRIBUTES = {"from": "from_", "requiredBy": "required_by", "apiVersion": "api_version"}

READING = "--ca-file --token-file --max-size --no-cache --timeout"
RULES = f"-c --catalog --successors --kube-version --openshift-version --formats --global-namespace --context {READING}"
OBJECTS = f"-f --filename --cluster -n --namespace --pin --force --now -o --output {RULES}"
FLAGS = {
    "resolve": OBJECTS,
    "explain": OBJECTS,
    "why": OBJECTS,
    "plan": OBJECTS,
    "graph": f"--channel --all {OBJECTS}",
    "check": f"--against -o --output {READING}",
    "controller": f"--kinds --dry-run --reload-interval --liveness {RULES}",
}


def exported(name):
    home, _, member = name.partition(".")
    module = {"resolver": resolver, "constraints": constraints}[home]
    assert member in module.__all__
    return getattr(module, member)


def opresolve(*arguments):
    command = [sys.executable, "-m", "resolver", *arguments]
    return subprocess.run(command, cwd=DEMO, capture_output=True, text=True)


@pytest.mark.parametrize(("name", "released"), SIGNATURES.items())
def test_arguments(name, released):
    now = inspect.signature(exported(name)).parameters
    positional = [p.name for p in now.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    by_position = re.split(r"\*", released)[0].replace("=", "").split()
    assert positional[: len(by_position)] == by_position
    words = [word for word in released.split() if word != "*"]
    assert {word.strip("*=") for word in words} <= now.keys()
    required = {
        p.name for p in now.values() if p.default is p.empty and p.kind is not p.VAR_KEYWORD
    }
    assert required <= {word.lstrip("*") for word in words if not word.endswith("=")}


@pytest.mark.parametrize(("name", "parent"), ERRORS.items())
def test_errors(name, parent):
    assert issubclass(exported(name), parent)


@pytest.mark.parametrize(("name", "released"), KEYS.items())
def test_keys_and_attributes(name, released):
    fields = exported(f"resolver.{name}").model_fields
    keys = {attribute: field.alias or attribute for attribute, field in fields.items()}
    assert {ATTRIBUTES.get(key, key): key for key in released.split()}.items() <= keys.items()
    # JSON that the release wrote still validates, so a new key needs a default.
    assert {keys[a] for a, field in fields.items() if field.is_required()} <= set(released.split())


def test_options_and_what_a_successor_function_sees():
    seen = []

    def successors(current, candidates):
        seen.extend([current, *candidates])
        return candidates

    main = catalog(package("app", "1.9.0 1.10.0"))
    options = {"kube_version": "1.30", "openshift_version": "4.19", "formats": ["registry+v1"]}
    options |= {"global_namespace": "olm", "timeout": 60, "successors": successors}
    assert resolve(main, installed("app", "1.9.0"), **options).resolved
    old, new = seen[:2]
    assert isinstance(old, exported("resolver.Bundle")) and old.version < new.version
    assert (new.name, new.package, new.version) == ("app.v1.10.0", "app", "1.10.0")
    assert isinstance(main, exported("resolver.Catalog")) and main.name == "main"
    assert resolve(pickle.loads(pickle.dumps(main)), subscription("app")).resolved


@pytest.mark.parametrize(("command", "released"), FLAGS.items())
def test_flags(command, released):
    offered = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", opresolve(command, "--help").stdout)
    assert set(released.split()) <= set(offered)


@pytest.mark.parametrize(
    ("arguments", "status", "model"),
    [
        ("resolve -c catalog.yaml -f cluster.yaml", 0, "Result"),
        ("resolve -c catalog.yaml -f conflict.yaml", 1, "Result"),
        ("explain -c catalog.yaml -f conflict.yaml", 1, "Result"),
        ("why db -c catalog.yaml -f cluster.yaml", 0, "Answer"),
        ("why shop -c catalog.yaml -f conflict.yaml", 1, "Answer"),
        ("plan -c catalog.yaml -f cluster.yaml", 0, "Plan"),
        ("plan db@9 -c catalog.yaml", 1, "Plan"),
        ("check catalog.yaml", 0, "Report"),
        ("resolve db -c absent.yaml", 2, None),
        ("resolve --unheard-of", 2, None),
        ("resolve db -c catalog.yaml --timeout 0", 3, None),
    ],
)
def test_exit_statuses_and_json(arguments, status, model):
    done = opresolve(*arguments.split(), "-o", "json")
    assert done.returncode == status
    if model:
        assert set(KEYS[model].split()) <= json.loads(done.stdout).keys()


def test_kinds_of_fact_and_their_details():
    main = catalog(
        package("app", "1.0.0 1.1.0 1.2.0"),
        package("api", "1.0.0", every=[needs_api("Gone")]),
        package("db", "1.0.0 2.0.0"),
        package("new", "1.0.0", every=[needs("db", "2.0.0")]),
        package("old", "1.0.0", every=[needs("db", "1.0.0")]),
        package("late", "1.0.0", every=[prop("csv.metadata", {"minKubeVersion": "1.31.0"})]),
        *(package(name, "1.0.0", every=[provides("Queue")]) for name in ("bus", "mq")),
    )
    clusters = [
        [subscription("apq")],
        [subscription("app", channel="beta")],
        [subscription("app", startingCSV="app.v0.1.0")],
        [subscription("app", source="mian")],
        [subscription("app", pin="9")],
        [subscription("app", pin="~>~")],
        [installed("app", "1.0.0", pin="1.2.0")],
        [installed("app", "1.1.0", pin="1.0.0")],
        [installed("app", "1.0.0", pin="1.1.0"), migrating("app.v1.0.0")],
        [extension("app", "0.1.0")],
        [subscription("api")],
        [subscription("late")],
        [subscription("new"), subscription("old")],
        [subscription("bus"), subscription("mq")],
    ]
    found = {}
    for objects in clusters:
        for conflict in resolve(main, *flat(objects), kube_version="1.30").conflicts:
            found |= {fact.kind: set(fact.details) for fact in conflict.facts}
    for kind, released in {
        "bad-field": "object path problem",
        "catalog-unknown": "catalog known",
        "channel-unknown": "package channels known similar elsewhere",
        "downgrade": "versions",
        "held": "hold evidence message",
        "kube-version": "bundles versions needs has",
        "no-edge": "versions channels route successors",
        "no-version": "range start channels versions skipped elsewhere",
        "not-in-channel": "channels versions",
        "one-provider": "providers",
        "one-version": "",
        "package-unknown": "package catalogs similar elsewhere",
        "request": "package channels range start installed versions catalog",
        "requires": "bundles versions needs providers failureMessages",
        "start-unknown": "start channels versions elsewhere",
        "unsatisfied": "target catalogs apiVersions",
    }.items():
        assert set(released.split()) <= found[kind], kind
