apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata: {name: main, namespace: olm}
spec:
  sourceType: grpc
  image: example.com/index:v1
  updateStrategy:
    registryPoll: {interval: 30m}
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata: {name: default, namespace: operators}
spec: {}
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata: {name: caches, namespace: caches}
spec:
  targetNamespaces: [caches]
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: blog, namespace: operators}
spec: {name: blog, source: main, sourceNamespace: olm, channel: stable}
status: {installedCSV: blog.v1.0.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: blog.v1.0.0, namespace: operators}
spec:
  version: 1.0.0
  installModes:
  - {type: AllNamespaces, supported: true}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: db, namespace: operators}
spec: {name: db, source: main, sourceNamespace: olm, channel: stable}
status: {installedCSV: db.v1.0.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: db.v1.0.0, namespace: operators}
spec:
  version: 1.0.0
  installModes:
  - {type: AllNamespaces, supported: true}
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
metadata: {name: shop.v1.0.0, namespace: operators}
spec:
  version: 1.0.0
  installModes:
  - {type: AllNamespaces, supported: true}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: cache, namespace: caches}
spec:
  name: cache
  source: main
  sourceNamespace: olm
  channel: stable
  installPlanApproval: Manual
  config:
    env:
    - {name: LOG_LEVEL, value: debug}
status: {installedCSV: cache.v1.0.0}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: cache.v1.0.0, namespace: caches}
spec:
  version: 1.0.0
  installModes:
  - {type: OwnNamespace, supported: true}
  - {type: AllNamespaces, supported: true}
status: {phase: Succeeded}
