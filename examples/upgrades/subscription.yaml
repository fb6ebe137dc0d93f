# db 1.1.0 is taking over from 1.0.0, and has come up.
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: db, namespace: operators}
spec:
  name: db
  source: main
  sourceNamespace: olm
  channel: stable
status: {installedCSV: db.v1.1.0}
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
status: {phase: Replacing}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: db.v1.1.0
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "db", "version": "1.1.0"}}, {"type": "olm.gvk", "value": {"group": "example.com", "version": "v1",
      "kind": "Database"}}]}'
  namespace: operators
spec: {version: 1.1.0, replaces: db.v1.0.0}
status: {phase: Succeeded}
