# Three Bundles match. The active one is succeeded by web-b, and that by web-c.
apiVersion: core.rukpak.io/v1alpha1
kind: BundleDeployment
metadata: {name: web}
spec:
  provisionerClassName: core-rukpak-io-plain
  selector:
    matchLabels: {app: web}
status:
  observedGeneration: 1
  activeBundle: web-a
  conditions:
  - {type: Installed, status: 'True', reason: InstallationSucceeded}
---
apiVersion: core.rukpak.io/v1alpha1
kind: Bundle
metadata:
  name: web-a
  labels: {app: web}
  annotations: {opresolve/version: 1.0.0}
  creationTimestamp: '2025-03-01T00:00:00Z'
spec:
  provisionerClassName: core-rukpak-io-plain
  source:
    type: image
    image: {ref: 'example.com/loose:web-a'}
status: {phase: Unpacked}
---
apiVersion: core.rukpak.io/v1alpha1
kind: Bundle
metadata:
  name: web-b
  labels: {app: web}
  annotations: {opresolve/version: 1.1.0}
  creationTimestamp: '2025-03-01T00:00:00Z'
spec:
  provisionerClassName: core-rukpak-io-plain
  source:
    type: image
    image: {ref: 'example.com/loose:web-b'}
status: {phase: Unpacked}
---
apiVersion: core.rukpak.io/v1alpha1
kind: Bundle
metadata:
  name: web-c
  labels: {app: web}
  annotations: {opresolve/version: 2.0.0, opresolve/replaces: web-b}
  creationTimestamp: '2025-03-01T00:00:00Z'
spec:
  provisionerClassName: core-rukpak-io-plain
  source:
    type: image
    image: {ref: 'example.com/loose:web-c'}
status: {phase: Unpacked}
