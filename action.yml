name: opresolve
description: Check an operator catalog, or what a change to manifests would do to a cluster's operators
branding:
  icon: check-circle
  color: blue

inputs:
  command:
    description: check, for the catalog gate. For the GitOps gate, explain, plan or resolve.
    required: true
  catalog:
    description: For check, the catalogs to check. Otherwise those of -c, as [NAME=]SOURCE. One on each line.
  against:
    description: For check, the released catalog, none of whose users may be stranded
  add:
    description: For check, new bundles, one on each line. Only what they change is reported.
  apply:
    description: The manifests after the change, one file or folder on each line. The GitOps gate needs them.
  apply-base:
    description: The manifests before the change, one file or folder on each line
  objects:
    description: A snapshot, or Kubernetes objects, as for -f. One file or folder on each line.
  cluster:
    description: true, to read the cluster of the kubeconfig's current context
    default: "false"
  fail-on:
    description: Further codes or severities that fail the step, with commas between
  ignore:
    description: Codes to accept, as CODE[:PKG], with commas between
  args:
    description: Further arguments, one on each line, such as --timeout=5m. No shell reads them.
  extras:
    description: The extras to install, with commas between
    default: cluster,cel
  python-version:
    description: The Python to run it with. The job's own Python stays as it is.
    default: "3.12"

outputs:
  status:
    description: The exit status of the gate, which is 0 if it passed, 1 if it failed, 2 for bad input and 3 for a time-out
    value: ${{ steps.gate.outputs.status }}
  report:
    description: The path of a file with the job summary's Markdown, for a comment
    value: ${{ steps.gate.outputs.report }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    - id: install
      name: Install opresolve
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_EXTRAS: ${{ inputs.extras }}
    - id: gate
      name: Run the gate
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/gate.sh"
      env:
        OPRESOLVE: ${{ steps.install.outputs.program }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CATALOG: ${{ inputs.catalog }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_ADD: ${{ inputs.add }}
        INPUT_APPLY: ${{ inputs.apply }}
        INPUT_APPLY_BASE: ${{ inputs.apply-base }}
        INPUT_OBJECTS: ${{ inputs.objects }}
        INPUT_CLUSTER: ${{ inputs.cluster }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_IGNORE: ${{ inputs.ignore }}
        INPUT_ARGS: ${{ inputs.args }}
