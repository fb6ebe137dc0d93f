name: Operators
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.base_ref }}
          path: base
      - id: gate
        uses: OWNER/operator-resolver@REF
        with:
          command: explain
          objects: prod.snapshot
          apply: manifests/
          apply-base: base/manifests/
          args: --timeout=5m
      - if: ${{ !cancelled() && steps.gate.outputs.status == '1' }}
        run: gh pr comment "$NUMBER" --body-file "$REPORT"
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
          REPORT: ${{ steps.gate.outputs.report }}
