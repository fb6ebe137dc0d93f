# search 1.0.0 was applied, but it is failing.
apiVersion: operators.operatorframework.io/v1alpha1
kind: Operator
metadata: {name: search}
spec: {packageName: search}
---
apiVersion: core.rukpak.io/v1alpha1
kind: BundleDeployment
metadata: {name: search}
spec:
  provisionerClassName: core-rukpak-io-plain
  template:
    spec:
      provisionerClassName: core-rukpak-io-plain
      source:
        type: image
        image: {ref: 'example.com/search:1.0.0'}
status:
  observedGeneration: 1
  conditions:
  - {type: Installed, status: 'True', reason: InstallationSucceeded}
  - type: Healthy
    status: 'False'
    reason: Unhealthy
    message: manager is crash looping
