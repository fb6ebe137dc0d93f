# search is migrating, and an upgrade of gateway waits for approval.
apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata: {name: version}
status: {history: [{state: Completed, version: 4.18.3}]}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: backup, namespace: backup}
spec: {name: backup, channel: stable, source: main, sourceNamespace: olm}
status: {installedCSV: backup.v1.5.0}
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
status: {installedCSV: db.v3.0.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: db.v3.0.0
  namespace: shop
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "db", "version": "3.0.0"}}]}'
spec: {version: 3.0.0}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: gateway, namespace: gateway}
spec: {name: gateway, channel: stable, source: main, sourceNamespace: olm, installPlanApproval: Manual}
status: {installedCSV: gateway.v1.2.1}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: gateway.v1.2.1
  namespace: gateway
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "gateway", "version": "1.2.1"}}]}'
spec: {version: 1.2.1}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: InstallPlan
metadata: {name: install-7xk2p, namespace: gateway}
spec: {approval: Manual, approved: false, clusterServiceVersionNames: [gateway.v1.3.0]}
status: {phase: RequiresApproval}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: logging, namespace: logging}
spec: {name: logging, channel: stable-6.0, source: main, sourceNamespace: olm}
status: {installedCSV: logging.v6.0.1}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: logging.v6.0.1
  namespace: logging
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "logging", "version": "6.0.1"}}]}'
spec: {version: 6.0.1}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: search, namespace: search}
spec: {name: search, channel: stable, source: main, sourceNamespace: olm}
status: {installedCSV: search.v4.0.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: search.v4.0.0
  namespace: search
  annotations:
    operatorframework.io/properties: '{"properties": [{"type": "olm.package", "value": {"packageName": "search", "version": "4.0.0"}}]}'
spec: {version: 4.0.0}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v2
kind: OperatorCondition
metadata: {name: search.v4.0.0, namespace: search}
spec:
  conditions:
  - {type: Upgradeable, status: 'False', reason: Migrating, message: moving shards}
status:
  conditions:
  - {type: Upgradeable, status: 'False', reason: Migrating, message: moving shards}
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
