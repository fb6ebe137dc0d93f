dependencies:
- type: olm.package
  value: {packageName: db, version: '>=1.0.0'}
