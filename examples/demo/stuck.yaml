# An upgrade whose InstallPlan has failed.
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: db, namespace: operators}
spec: {name: db, channel: stable, source: main, sourceNamespace: olm}
status:
  state: UpgradePending
  installedCSV: db.v1.0.0
  currentCSV: db.v1.1.0
  installPlanRef: {name: install-7xk2p}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: db.v1.0.0, namespace: operators}
spec: {version: 1.0.0}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v2
kind: OperatorCondition
metadata: {name: db.v1.0.0, namespace: operators}
---
apiVersion: operators.coreos.com/v1alpha1
kind: InstallPlan
metadata: {name: install-7xk2p, namespace: operators}
spec: {approval: Automatic, approved: true, clusterServiceVersionNames: [db.v1.1.0]}
status:
  phase: Failed
  message: "error creating service db-metrics: exceeded quota: services"
