PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-cluster tools bench bench-controller bench-upgrade bench-fleet clean

demo: .venv/.core ## Resolve the small example in examples/demo
	$(BIN)/opresolve resolve -c examples/demo/catalog.yaml -f examples/demo/cluster.yaml

test: .venv/.dev ## Run the tests on every core; those that need what is absent are skipped
	$(BIN)/pytest -q -n auto --dist loadgroup $(ARGS)

lint: .venv/.dev ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-cluster: .venv/.dev .cluster/bin/kube-apiserver .cluster/bin/docker-registry .cluster/bin/promtool ## Run the tests that need an API server, a registry or Prometheus
	REQUIRE_CLUSTER=1 $(BIN)/pytest -q tests/cluster $(ARGS)

tools: .tools/bin/actionlint ## Get actionlint and kubectl, for the tests of the action and of completion

bench: .venv/.bench ## Measure beside libsolv and resolvelib; ARGS="--catalog PATH" takes your own
	$(BIN)/python -m benchmarks $(ARGS)

bench-controller: .venv/.dev .cluster/bin/kube-apiserver ## Measure the controller with 500 requests
	PYTHONPATH=tests $(BIN)/python -m benchmarks.controller $(ARGS)

bench-upgrade: .venv/.dev .cluster/bin/kube-apiserver ## Measure a hop of an upgrade
	PYTHONPATH=tests $(BIN)/python -m benchmarks.upgrade

bench-fleet: .venv/.bench ## Measure status with 100, 1,000 and 5,000 clusters
	$(BIN)/python -m benchmarks --fleet $(ARGS)

clean:
	rm -rf .venv .cluster .tools benchmarks/results

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; choose one with make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev,cluster]'
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[cel]' \
		|| echo "CEL has no build for this platform; its tests will be skipped."
	@touch $@

.venv/.bench: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[bench]'
	@touch $@

.cluster/bin/kube-apiserver:
	@command -v micromamba >/dev/null || { echo "This needs micromamba, to get etcd and kube-apiserver from conda-forge."; exit 1; }
	micromamba create --yes --quiet --prefix $(CURDIR)/.cluster --override-channels --channel conda-forge \
		etcd kubernetes-server kubernetes-client openssl

.tools/bin/actionlint:
	@command -v micromamba >/dev/null || { echo "This needs micromamba, to get actionlint and kubectl from conda-forge."; exit 1; }
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools --override-channels --channel conda-forge \
		actionlint kubernetes-client

# The package is only unpacked, because installing it starts a registry on every interface.
.cluster/bin/docker-registry: | .cluster/bin/kube-apiserver
	@command -v apt-get >/dev/null || { echo "This needs Debian's package docker-registry."; exit 1; }
	rm -rf .cluster/registry && mkdir .cluster/registry
	cd .cluster/registry && apt-get download -qq docker-registry && dpkg -x docker-registry_*.deb .
	cp .cluster/registry/usr/bin/docker-registry $@

# The same goes for Prometheus.
.cluster/bin/promtool: | .cluster/bin/kube-apiserver
	@command -v apt-get >/dev/null || { echo "This needs Debian's package prometheus."; exit 1; }
	rm -rf .cluster/prometheus && mkdir .cluster/prometheus
	cd .cluster/prometheus && apt-get download -qq $$(apt-cache pkgnames promtool | grep -x promtool || echo prometheus) && dpkg -x *.deb .
	cp .cluster/prometheus/usr/bin/promtool $@
