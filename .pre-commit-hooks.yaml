# Each hook judges all of its input, and runs on every commit: pre-commit would skip a hook for a
# commit that only deletes files, which can strand users or prune an operator.
- id: opresolve-check
  name: opresolve check
  description: Check that a catalog is valid, installable and upgradable
  entry: opresolve check
  args: [catalog]
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- id: opresolve-apply
  name: opresolve explain --apply
  description: Check what manifests would do to the operators of a cluster
  entry: opresolve explain
  args: [--filename=cluster.snapshot, --apply=manifests]
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
