# One machine is below the target, and one is above it.
apiVersion: elemental.cattle.io/v1beta1
kind: ManagedOSImage
metadata: {name: rollout, namespace: operators}
spec: {osImage: 'example.com/os:1.2.0'}
---
apiVersion: elemental.cattle.io/v1beta1
kind: MachineInventory
metadata:
  name: edge-1
  annotations: {elemental.cattle.io/os.image: 'example.com/os:1.1.0'}
  namespace: operators
---
apiVersion: elemental.cattle.io/v1beta1
kind: MachineInventory
metadata:
  name: edge-2
  annotations: {elemental.cattle.io/os.image: 'example.com/os:1.3.0'}
  namespace: operators
