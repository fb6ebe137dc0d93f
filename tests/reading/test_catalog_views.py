"""What callers can read of a catalog."""

import pickle

import pytest

import resolver
from scenario import catalog, installed, needs, needs_api, package, provides, resolve

PROPERTIES = [provides("Shop"), needs("db", ">=1.0.0"), needs_api("Queue")]
BLOBS = package(
    "app",
    "1.0.0 1.1.0 2.0.0<1.0.0,skips=1.1.0,range=<2.0.0",
    forked="1.0.0 2.0.0<",
    every=PROPERTIES,
)


def test_packages_channels_entries_and_bundles():
    app = catalog(BLOBS).packages["app"]
    assert (app.name, app.default_channel, list(app.channels)) == (
        "app",
        "stable",
        ["stable", "forked"],
    )
    assert list(app.bundles) == ["app.v1.0.0", "app.v1.1.0", "app.v2.0.0"]
    stable = app.channels["stable"]
    assert (stable.name, stable.head, app.channels["forked"].head) == ("stable", "app.v2.0.0", None)
    entry = stable.entries["app.v2.0.0"]
    assert (entry.replaces, entry.skips, entry.skip_range) == (
        "app.v1.0.0",
        ("app.v1.1.0",),
        "<2.0.0",
    )
    bundle = entry.bundle
    assert bundle is app.bundles["app.v2.0.0"]
    assert (bundle.image, bundle.apis) == (
        "example.com/app:2.0.0",
        (("example.com", "v1", "Shop"),),
    )
    of_package, of_api = bundle.requirements
    assert (of_package.package, of_package.range, of_api.api.kind) == ("db", ">=1.0.0", "Queue")


def test_nothing_can_be_changed():
    main = catalog(BLOBS)
    app = main.packages["app"]
    stable = app.channels["stable"]
    entry = stable.entries["app.v1.0.0"]
    for mapping in (main.packages, app.channels, app.bundles, stable.entries):
        with pytest.raises(TypeError):
            mapping["new"] = None
    for owner, field in (
        (main, "packages"),
        (app, "name"),
        (stable, "head"),
        (entry, "replaces"),
        (entry.bundle, "image"),
    ):
        with pytest.raises(AttributeError):
            setattr(owner, field, None)


def test_resolving_leaves_no_trace():
    main = catalog(BLOBS)
    before = pickle.dumps(main)
    resolve(main, installed("app", "1.0.0"))
    assert pickle.dumps(main) == before
    entry = main.packages["app"].channels["stable"].entries["app.v1.0.0"]
    assert type(entry) is resolver.Entry and not hasattr(entry, "holds")
