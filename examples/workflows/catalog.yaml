name: Catalog
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.base_ref }}
          path: released
      - uses: OWNER/operator-resolver@REF
        with:
          command: check
          catalog: catalogs/
          against: released/catalogs/
