"""``status`` and ``/metrics`` against a real API server, and the alerts under promtool."""

import base64
import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
import yaml

from control_plane import ROOT, SEARCH_PATH, RunningController, eventually, free_port
from running import install_plan, serving
from scenario import installed, operator_group

PROMTOOL = shutil.which("promtool", path=SEARCH_PATH)


def opresolve(*arguments, **environment):
    command = [sys.executable, "-m", "resolver", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_contexts_by_glob_and_one_that_is_down(plane, catalog_file, tmp_path):
    plane.create(operator_group(), *installed("app", "0.1.0"))
    config = yaml.safe_load(Path(plane.kubeconfig).read_text())
    [context], [server] = config["contexts"], config["clusters"]
    own = server["cluster"]
    if path := own.pop("certificate-authority", None):  # inline data becomes a temporary file
        own["certificate-authority-data"] = base64.b64encode(Path(path).read_bytes()).decode()
    down = {"name": "down", "cluster": {"server": f"https://127.0.0.1:{free_port()}"}}
    config["clusters"].append(down)
    config["contexts"] += [context | {"name": name} for name in ("prod-a", "prod-b", "test")]
    config["contexts"].append(
        {"name": "prod-c", "context": context["context"] | {"cluster": "down"}}
    )
    (path := tmp_path / "config").write_text(yaml.safe_dump(config))
    (scratch := tmp_path / "scratch").mkdir()
    given = ("--kubeconfig", path, "-c", f"main={catalog_file}", "--no-fetch", "-o", "json")

    done = opresolve(
        "status", "--context", "prod-*", "--timeout=20", "-j2", *given, TMPDIR=str(scratch)
    )
    result = json.loads(done.stdout)
    assert [(r["cluster"], r["target"]) for r in result["operators"]] == [
        ("prod-a", "0.3.0"),
        ("prod-b", "0.3.0"),
    ]
    assert "cannot reach the API server" in result["clusters"][2]["error"]
    assert (done.returncode, list(scratch.iterdir())) == (1, [])
    current = json.loads(opresolve("status", "--cluster", *given).stdout)["clusters"]
    assert [one["name"] for one in current] == [config["current-context"]]
    assert "no context matches" in opresolve("status", "--context", "dev-*", *given).stderr
    assert json.loads(opresolve("mirror", "--context", "prod-[ab]", *given).stdout)["kept"] == 2


def test_the_controller_serves_the_metrics_of_status(plane, catalog_file, tmp_path):
    plane.create(operator_group(), *installed("app", "0.1.0", installPlanApproval="Manual"))
    plane.create(serving(), install_plan("install-a", "app.v0.2.0"))
    port, catalog = free_port(), ("-c", f"main={catalog_file}")

    def samples(text):
        return [line for line in text.splitlines() if line.startswith("opresolve_operator")]

    def scraped():
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
        except OSError:
            return ""

    flags = ("--watch", "Subscription", "--liveness", port, *catalog)
    with RunningController(plane, tmp_path / "log", *flags):
        text = eventually(scraped)
        done = opresolve("status", "--kubeconfig", plane.kubeconfig, *catalog, "-o", "prometheus")
        name = yaml.safe_load(Path(plane.kubeconfig).read_text())["current-context"]
        assert samples(text) == samples(done.stdout.replace(f'cluster="{name}"', 'cluster=""'))
        assert 'code="approval-needed"' in text, text
        assert "not-permitted" not in text
        plane.patch(installed("app", "0.1.0")[1], {"status": {"phase": "Failed"}})
        eventually(lambda: 'package="app",state="stuck"} 1.0' in scraped())


@pytest.mark.skipif(
    not (PROMTOOL or os.environ.get("REQUIRE_CLUSTER")),
    reason="needs promtool; `make test-cluster` gets it",
)
def test_the_alerts_fire_on_the_metrics_of_the_example_fleet(tmp_path):
    example = ROOT / "examples" / "fleet"
    flags = ("--fleet", example / "clusters", "-f", "gone=nowhere", "-c", example / "catalog.yaml")
    flags += ("--policy", example / "policy.yaml", "--now", "2026-12-01T00:00:00Z")
    text = opresolve("status", *flags, "-o", "prometheus").stdout
    subprocess.run([PROMTOOL, "check", "metrics"], input=text, text=True, check=True)
    rules = yaml.safe_load((ROOT / "deploy" / "alerts.yaml").read_text())["spec"]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    pairs = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    firing = {
        "OperatorStuck": 1,
        "OperatorNotUpgraded": 2,
        "OperatorForbidden": 2,
        "OperatorUnsupported": 1,
        "OperatorSupportEnding": 1,
        "OperatorClusterNotChecked": 1,
    }
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": f"{float(v):.0f}+0x70"} for name, v in pairs],
        "promql_expr_test": [
            {
                "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                "eval_time": "65m",
                "exp_samples": [
                    {"labels": f'{{alertname="{name}"}}', "value": n} for name, n in firing.items()
                ],
            }
        ],
    }
    (tmp_path / "test.yaml").write_text(
        yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": [case]})
    )
    subprocess.run([PROMTOOL, "test", "rules", tmp_path / "test.yaml"], check=True)
