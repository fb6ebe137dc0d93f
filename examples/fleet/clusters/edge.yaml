# No edge leads on from gateway, and backup has lost its Subscription.
apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata: {name: version}
status: {history: [{state: Completed, version: 4.17.9}]}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: backup.v1.5.0
  namespace: backup
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "backup", "version": "1.5.0"}}]}'
spec: {version: 1.5.0}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: db, namespace: shop}
spec: {name: db, channel: stable, source: main, sourceNamespace: olm}
status: {installedCSV: db.v2.0.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: db.v2.0.0
  namespace: shop
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "db", "version": "2.0.0"}}]}'
spec: {version: 2.0.0}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: gateway, namespace: gateway}
spec: {name: gateway, channel: stable, source: main, sourceNamespace: olm}
status: {installedCSV: gateway.v1.1.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: gateway.v1.1.0
  namespace: gateway
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "gateway", "version": "1.1.0"}}]}'
spec: {version: 1.1.0}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: logging, namespace: logging}
spec: {name: logging, channel: stable-6.0, source: main, sourceNamespace: olm}
status: {installedCSV: logging.v6.0.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: logging.v6.0.0
  namespace: logging
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "logging", "version": "6.0.0"}}]}'
spec: {version: 6.0.0}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: shop, namespace: shop}
spec: {name: shop, channel: stable, source: main, sourceNamespace: olm}
status: {installedCSV: shop.v1.0.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: shop.v1.0.0
  namespace: shop
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "shop", "version": "1.0.0"}}, {"type": "olm.package.required", "value": {"packageName": "db", "versionRange": "<3.0.0"}}]}'
spec: {version: 1.0.0}
status: {phase: Succeeded}
