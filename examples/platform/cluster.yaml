# OpenShift 4.16, with db and shop at 1.0.0.
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: db, namespace: operators}
spec: {name: db, source: main, sourceNamespace: olm, channel: stable-1}
status: {installedCSV: db.v1.0.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: db.v1.0.0
  annotations: {operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName":
      "db", "version": "1.0.0"}}, {"type": "olm.maxOpenShiftVersion", "value": "4.16"}]}'}
  namespace: operators
spec: {version: 1.0.0}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: shop, namespace: operators}
spec: {name: shop, source: main, sourceNamespace: olm, channel: stable}
status: {installedCSV: shop.v1.0.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: shop.v1.0.0
  annotations: {operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName":
      "shop", "version": "1.0.0"}}, {"type": "olm.package.required", "value": {"packageName": "db", "versionRange":
      "<2.0.0"}}]}'}
  namespace: operators
spec: {version: 1.0.0}
status: {phase: Succeeded}
---
apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata: {name: version}
status:
  history:
  - {state: Completed, version: 4.16.9}
