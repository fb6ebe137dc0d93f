import os
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from control_plane import PROGRAMS, ControlPlane, RunningController
from scenario import SHARED, package
from upgrading import Site

LEFTOVERS = (
    "subscriptions,clusterserviceversions,operatorconditions,clusterextensions,operators,"
    "bundledeployments,bundles,managedosimages,operatorgroups,catalogsources,installplans,"
    "clustercatalogs,deployments,pods,nodes,imagedigestmirrorsets"
)
GUARDS = 'jsonpath={range .items[?(@.metadata.finalizers)]}{.metadata.name} -n {.metadata.namespace}{"\\n"}{end}'
NO_FINALIZERS = '{"metadata":{"finalizers":null}}'


@pytest.hookimpl(tryfirst=True)  # xdist reads the marks in its own hook
def pytest_collection_modifyitems(items):
    """Under ``make test``, one worker runs these tests in order, against one API server."""
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.xdist_group("cluster"))


@pytest.fixture(scope="session")
def shared_plane(tmp_path_factory):
    missing = [name for name, path in PROGRAMS.items() if not path]
    missing += [name for name in ("kubernetes",) if not find_spec(name)]
    reason = f"needs {', '.join(missing)}; `make test-cluster` gets them" if missing else ""
    if not (SHARED / "crds").is_dir():
        reason = "needs upstream's CRDs; set OPRESOLVE_SHARED to the folder that has crds/"
    if reason:
        (pytest.fail if missing and os.environ.get("REQUIRE_CLUSTER") else pytest.skip)(reason)
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane:
        plane.install(SHARED / "crds")
        yield plane


@pytest.fixture
def plane(shared_plane):
    yield shared_plane
    shared_plane.kubectl(
        "delete", LEFTOVERS, "--all", "--all-namespaces", "--wait=false", "--force"
    )


@pytest.fixture
def site(plane, tmp_path):
    with Site(plane, tmp_path) as site:
        yield site
    for name in plane.kubectl("get", "csv", "-A", "-o", GUARDS).splitlines():
        plane.kubectl("patch", "csv", *name.split(), "--type=merge", "-p", NO_FINALIZERS)
    plane.kubectl("delete", "leases,events", "--all", "--namespace=default")
    assert not (hasattr(site, "olm") and site.olm.faults)


@pytest.fixture
def catalog_file(tmp_path):
    path = tmp_path / "catalog.yaml"
    path.write_text(
        yaml.safe_dump_all(package("app", "0.1.0 0.2.0 0.3.0") + package("db", "1.0.0"))
    )
    return path


@pytest.fixture
def controller(plane, catalog_file, tmp_path):
    def start(kinds, *more, **options):
        return RunningController(
            plane,
            tmp_path / "log",
            "--kinds",
            kinds,
            "-c",
            f"main={catalog_file}",
            "--resync",
            "0",
            *more,
            **options,
        )

    return start
