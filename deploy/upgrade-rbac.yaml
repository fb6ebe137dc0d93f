# What `controller --upgrade` needs besides rbac.yaml. Whoever may create a Subscription can have
# OLM install any operator of a catalog, with all of its permissions. To narrow that, bind the first
# role with a RoleBinding in each labelled namespace instead; ClusterExtensions are then refused.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opresolve-upgrade
rules:
  - apiGroups: [operators.coreos.com]
    resources: [clusterserviceversions] # only its own guard
    verbs: [create, patch, delete]
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions] # an annotation, a channel, and a dependency that comes by itself
    verbs: [create, patch]
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions/status] # only if OLM still waits for a plan that was deleted
    verbs: [patch]
  - apiGroups: [operators.coreos.com]
    resources: [installplans]
    verbs: [patch, delete]
  - apiGroups: [olm.operatorframework.io]
    resources: [clusterextensions]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opresolve-upgrade
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: opresolve-upgrade
subjects:
  - kind: ServiceAccount
    name: opresolve
    namespace: opresolve
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opresolve-upgrade-reader
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opresolve-upgrade-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: opresolve-upgrade-reader
subjects:
  - kind: ServiceAccount
    name: opresolve
    namespace: opresolve
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: opresolve-upgrade-lease
  namespace: default
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [opresolve-upgrade]
    verbs: [get, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: opresolve-upgrade-lease
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: opresolve-upgrade-lease
subjects:
  - kind: ServiceAccount
    name: opresolve
    namespace: opresolve
