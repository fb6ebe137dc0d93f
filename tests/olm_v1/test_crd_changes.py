import copy
import random

import pytest

import resolver
from migrating import definition, version
from scenario import merge

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
BY_WEBHOOK = {"conversion": {"strategy": "Webhook"}}


def with_field(schema):
    return definition("Widget", version(fields={"size": schema}))


def changes(old, new):
    return [(one.kind, one.version, one.path) for one in resolver.crd_changes(old, new)]


@pytest.mark.parametrize(
    ("old", "new", "kind", "words"),
    [
        (TEXT, NUMBER, "type", "changes type from string to integer"),
        ({}, {"nullable": True}, "nullable", "gets nullable true"),
        ({"nullable": True}, {}, "nullable", "loses nullable true"),
        ({}, {"default": 0}, "default", "gets default 0"),
        ({"default": 1}, {"default": True}, "default", "changes default from 1 to true"),
        ({"default": "a"}, {}, "default", 'loses default "a"'),
        ({"pattern": "^a"}, {}, "pattern", "loses pattern ^a"),
        ({}, {"enum": ["a", "b"]}, "enum", 'now allows only "a" or "b"'),
        ({"enum": ["a", "b"]}, {"enum": ["a", "c"]}, "enum", 'no longer allows "b"'),
        ({"enum": ["a"]}, {}, "enum", "loses its enum"),
        ({"required": ["a"]}, {"required": ["b", "a"]}, "required", "now requires b"),
        ({}, {"minimum": 0}, "minimum", "gets minimum 0"),
        ({"maxItems": 5}, {"maxItems": 4}, "maxItems", "changes maxItems from 5 to 4"),
        ({"minLength": 1}, {"minLength": 2}, "minLength", "changes minLength from 1 to 2"),
        ({}, {"oneOf": [{"required": ["a"]}]}, "oneOf", "has other alternatives in oneOf"),
        ({}, {"format": "int32"}, "unhandled", "gets format int32"),
        (
            {"x-kubernetes-validations": [{"rule": "self > 1"}]},
            {},
            "unhandled",
            "loses x-kubernetes-validations",
        ),
    ],
)
def test_a_field_changes_unsafely(old, new, kind, words):
    [change] = resolver.crd_changes(with_field(TEXT | old), with_field(TEXT | new))
    assert (change.kind, change.version, change.path) == (kind, "v1", "^.spec.size")
    assert change.message == f"in v1, spec.size {words}"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"description": "a"}, {"description": "b"}),
        ({"enum": ["a"]}, {"enum": ["b", "a"]}),
        ({"required": ["a", "b"]}, {"required": ["b"]}),
        ({"maximum": 3, "minimum": 2}, {"maximum": 4}),
        ({"default": 1}, {"default": 1.0}),
        ({"default": {"a": 1, "b": 2}}, {"default": {"b": 2, "a": 1}}),
        ({}, {"nullable": False, "required": [], "unknown-to-the-server": 1}),
        ({}, {"properties": {"new": {"required": ["a"], "default": {}, "format": "x"}}}),
    ],
)
def test_a_field_changes_safely(old, new):
    assert changes(with_field(TEXT | old), with_field(TEXT | new)) == []


def test_a_removed_field_has_lost_its_type_too():
    old = with_field({"type": "array", "items": {"type": "object", "properties": {"a": TEXT}}})
    new = with_field({"type": "array", "items": {"type": "object"}})
    assert changes(old, new) == [
        ("existingFieldRemoval", "v1", "^.spec.size.items.a"),
        ("type", "v1", "^.spec.size.items.a"),
    ]


def test_a_field_may_have_the_name_of_a_keyword():
    old, new = (
        with_field({"properties": {"description": one, "type": TEXT}}) for one in (TEXT, NUMBER)
    )
    assert changes(old, new) == [("type", "v1", "^.spec.size.description")]


def test_the_scope_and_the_stored_versions_have_to_stay():
    old = definition("Widget", *(version(n, storage=n == "v2") for n in ("v0", "v1", "v2")))
    old["status"] = {"storedVersions": ["v1"]}
    assert changes(old, definition("Widget", version("v3"), scope="Cluster")) == [
        ("scope", "", ""),
        ("storedVersionRemoval", "v1", ""),
        ("storedVersionRemoval", "v2", ""),
    ]


def test_served_versions_are_compared_unless_a_webhook_converts():
    old = definition("Widget", version("v1alpha1"))
    both = [version("v1", {"size": TEXT}), version("v1alpha1", storage=False)]
    new = definition("Widget", *both)
    assert changes(old, new) == [("type", "v1alpha1 -> v1", "^.spec.size")]
    assert changes(old, definition("Widget", *both, **BY_WEBHOOK)) == []
    assert changes(old, definition("Widget", both[0], both[1] | {"served": False})) == []
    assert changes(new, definition("Widget", *both, version("v0", served=False))) == []


def test_a_crd_of_v1beta1_has_one_schema_for_every_version():
    old = definition() | {"apiVersion": "apiextensions.k8s.io/v1beta1"}
    old["spec"] |= {"version": "v1", "validation": old["spec"].pop("versions")[0]["schema"]}
    assert changes(old, definition()) == []
    assert changes(old, with_field(TEXT)) == [("type", "v1", "^.spec.size")]


def test_the_crds_of_a_loaded_cluster_keep_their_schemas():
    cluster = resolver.load_cluster([definition()], catalogs=[])
    [pruned] = cluster.objects
    assert changes(pruned, with_field(TEXT)) == [("type", "v1", "^.spec.size")]


def test_a_message_holds_no_control_character():
    old, new = (definition("Widget", version(fields={"\x1b[2J": one})) for one in (TEXT, NUMBER))
    assert "\x1b" not in resolver.crd_changes(old, new)[0].message


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ("widgets.yaml", "in the new CRD"),
        ({"kind": "Deployment"}, "kind is 'Deployment', and not CustomResourceDefinition"),
        ({}, "spec"),
        (merge(definition(), {"spec": {"versions": "v1"}}), "Expected `array`.*versions"),
    ],
)
def test_what_is_no_crd_is_never_safe(bad, words):
    with pytest.raises(resolver.InputError, match=words):
        resolver.crd_changes(definition(), bad)


def test_a_schema_that_is_too_deep():
    deep = TEXT
    for _ in range(2000):
        deep = {"properties": {"a": deep}}
    with pytest.raises(resolver.InputError, match="nested too deeply"):
        resolver.crd_changes(definition(), with_field(deep))


def random_schema(chance, depth=0):
    if depth < 2 and chance.random() < 0.6:
        fields = {name: random_schema(chance, depth + 1) for name in "ab" if chance.random() < 0.9}
        required = [name for name in fields if chance.random() < 0.2]
        return {"type": "object", "properties": fields, "required": required}
    rules = {"minimum": 1, "maximum": 2, "enum": [1, 2]}
    return NUMBER | {key: rule for key, rule in rules.items() if chance.random() < 0.4}


def mutated(chance, schema):
    schema = copy.deepcopy(schema)
    at = schema
    while at.get("properties") and chance.random() < 0.8:
        at = chance.choice(list(at["properties"].values()))
    if "properties" not in at:
        key = chance.choice(["minimum", "maximum", "enum"])
        at[key] = chance.sample(range(4), 3) if key == "enum" else chance.randrange(4)
    elif chance.random() < 0.3:
        at["properties"].pop(chance.choice("ab"), None)
    else:
        at["required"] = [name for name in at["properties"] if chance.random() < 0.4]
    return schema


def values(schema):
    """Every value that the schema accepts and keeps whole, with numbers from -1 to 4."""
    if "properties" not in schema:
        bounded = range(schema.get("minimum", -1), schema.get("maximum", 4) + 1)
        return {number for number in bounded if number in schema.get("enum", bounded)}
    found = {()}
    for name, field in sorted(schema["properties"].items()):
        more = {(*start, (name, one)) for start in found for one in values(field)}
        found = more if name in schema["required"] else more | found
    return found


def test_no_change_that_invalidates_a_custom_resource_is_safe():
    verdicts = set()
    for seed in range(300):
        chance = random.Random(seed)
        old = random_schema(chance)
        new = mutated(chance, old)
        is_safe = not changes(with_field(old), with_field(new))
        assert values(old) <= values(new) or not is_safe, seed
        assert is_safe or old != new, seed
        verdicts.add((is_safe, old == new))
    assert verdicts == {(True, True), (True, False), (False, False)}
