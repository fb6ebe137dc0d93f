dependencies:
- type: olm.package
  value: {packageName: db, version: '>=2.0.0'}
