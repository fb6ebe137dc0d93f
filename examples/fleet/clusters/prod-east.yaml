# db has failed, and the channel of logging has ended.
apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata: {name: version}
status: {history: [{state: Completed, version: 4.17.9}]}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: backup, namespace: backup}
spec: {name: backup, channel: stable, source: main, sourceNamespace: olm}
status: {installedCSV: backup.v1.4.1}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: backup.v1.4.1
  namespace: backup
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "backup", "version": "1.4.1"}}]}'
spec: {version: 1.4.1}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: db, namespace: shop}
spec: {name: db, channel: stable, source: main, sourceNamespace: olm}
status: {installedCSV: db.v2.1.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: db.v2.1.0
  namespace: shop
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "db", "version": "2.1.0"}}]}'
spec: {version: 2.1.0}
status: {phase: Failed, reason: InstallCheckFailed, message: 'install timeout'}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: gateway, namespace: gateway}
spec: {name: gateway, channel: stable, source: main, sourceNamespace: olm}
status: {installedCSV: gateway.v1.2.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: gateway.v1.2.0
  namespace: gateway
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "gateway", "version": "1.2.0"}}]}'
spec: {version: 1.2.0}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: logging, namespace: logging}
spec: {name: logging, channel: stable-5.9, source: main, sourceNamespace: olm}
status: {installedCSV: logging.v5.9.4}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: logging.v5.9.4
  namespace: logging
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "logging", "version": "5.9.4"}}]}'
spec: {version: 5.9.4}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: search, namespace: search}
spec: {name: search, channel: stable, source: main, sourceNamespace: olm}
status: {installedCSV: search.v4.1.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: search.v4.1.0
  namespace: search
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "search", "version": "4.1.0"}}]}'
spec: {version: 4.1.0}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: shop, namespace: shop}
spec: {name: shop, channel: stable, source: main, sourceNamespace: olm}
status: {installedCSV: shop.v2.0.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: shop.v2.0.0
  namespace: shop
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "shop", "version": "2.0.0"}}, {"type": "olm.package.required", "value": {"packageName": "db", "versionRange": ">=2.1.0"}}]}'
spec: {version: 2.0.0}
status: {phase: Succeeded}
