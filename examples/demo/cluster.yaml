# shop, db and search are installed, search is migrating, and mail has just been requested.
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: shop, namespace: operators}
spec:
  name: shop
  source: main
  sourceNamespace: olm
  channel: stable
status: {installedCSV: shop.v1.0.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: shop.v1.0.0
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "shop", "version": "1.0.0"}}, {"type": "olm.package.required", "value": {"packageName": "db", "versionRange":
      "<2.0.0"}}]}'
  namespace: operators
spec: {version: 1.0.0}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: db, namespace: operators}
spec:
  name: db
  source: main
  sourceNamespace: olm
  channel: stable
status: {installedCSV: db.v1.0.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: db.v1.0.0
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "db", "version": "1.0.0"}}, {"type": "olm.gvk", "value": {"group": "example.com", "version": "v1",
      "kind": "Database"}}]}'
  namespace: operators
spec: {version: 1.0.0}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: search, namespace: operators}
spec:
  name: search
  source: main
  sourceNamespace: olm
  channel: stable
status: {installedCSV: search.v1.0.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: search.v1.0.0
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "search", "version": "1.0.0"}}]}'
  namespace: operators
spec: {version: 1.0.0}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v2
kind: OperatorCondition
metadata: {name: search.v1.0.0, namespace: operators}
spec:
  conditions:
  - type: Upgradeable
    status: 'False'
    reason: Migrating
    message: rebuilding 3 of 9 indexes
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: mail, namespace: operators}
spec:
  name: mail
  source: main
  sourceNamespace: olm
  channel: stable
