# The controller reads requests and their evidence, and patches the status of requests.
# Keep only the status rules for the kinds that you pass to --kinds.
apiVersion: v1
kind: Namespace
metadata:
  name: opresolve
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: opresolve
  namespace: opresolve
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opresolve
rules:
  - apiGroups: [operators.coreos.com]
    resources:
      [subscriptions, clusterserviceversions, catalogsources, operatorgroups, operatorconditions]
    verbs: [list, watch]
  - apiGroups: [olm.operatorframework.io]
    resources: [clusterextensions, clustercatalogs]
    verbs: [list, watch]
  - apiGroups: [operators.operatorframework.io]
    resources: [operators]
    verbs: [list, watch]
  - apiGroups: [core.rukpak.io]
    resources: [bundledeployments, bundles]
    verbs: [list, watch]
  - apiGroups: [elemental.cattle.io]
    resources: [managedosimages, managedosversions, machineinventories]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]

  # These show further problems in /metrics.
  - apiGroups: [operators.coreos.com]
    resources: [installplans]
    verbs: [list]
  - apiGroups: [config.openshift.io]
    resources: [clusterversions]
    verbs: [list]

  # These find the cluster's catalogs. With -c or --no-fetch, leave them out.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["https:catalogd-service:443"]
    verbs: [get]
  - apiGroups: [config.openshift.io]
    resources: [imagedigestmirrorsets, imagetagmirrorsets]
    verbs: [list]
  - apiGroups: [operator.openshift.io]
    resources: [imagecontentsourcepolicies]
    verbs: [list]

  - apiGroups: [operators.coreos.com]
    resources: [subscriptions/status]
    verbs: [patch]
  - apiGroups: [olm.operatorframework.io]
    resources: [clusterextensions/status]
    verbs: [patch]
  - apiGroups: [operators.operatorframework.io]
    resources: [operators/status]
    verbs: [patch]
  - apiGroups: [core.rukpak.io]
    resources: [bundledeployments/status]
    verbs: [patch]
  - apiGroups: [elemental.cattle.io]
    resources: [managedosimages/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opresolve
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: opresolve
subjects:
  - kind: ServiceAccount
    name: opresolve
    namespace: opresolve
