# rukpak's BundleDeployment, with the two fields that pivots need: spec.selector and
# status.selectedBundle. It takes the place of rukpak's own CRD, and keeps the fields of that.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bundledeployments.core.rukpak.io
spec:
  group: core.rukpak.io
  scope: Cluster
  names:
    kind: BundleDeployment
    listKind: BundleDeploymentList
    plural: bundledeployments
    singular: bundledeployment
    shortNames: [bd, bds]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Selected, type: string, jsonPath: .status.selectedBundle }
        - { name: Active, type: string, jsonPath: .status.activeBundle }
        - name: Held
          type: string
          jsonPath: .status.conditions[?(@.type=="UpgradeHeld")].reason
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [provisionerClassName]
              oneOf:
                - required: [selector]
                - required: [template]
              properties:
                provisionerClassName:
                  type: string
                config:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                template:
                  description: The one Bundle to create and install.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                selector:
                  description: Selects the Bundles to pivot among.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties: { type: string }
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: { type: string }
                          operator:
                            type: string
                            enum: [In, NotIn, Exists, DoesNotExist]
                          values:
                            type: array
                            items: { type: string }
            status:
              type: object
              properties:
                selectedBundle:
                  description: The Bundle to install. The resolver writes it.
                  type: string
                activeBundle:
                  description: The Bundle that is installed. The provisioner writes it.
                  type: string
                observedGeneration: { type: integer, format: int64 }
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: { type: string, maxLength: 316 }
                      status:
                        type: string
                        enum: ["True", "False", "Unknown"]
                      reason: { type: string, minLength: 1, maxLength: 1024 }
                      message: { type: string, maxLength: 32768 }
                      lastTransitionTime: { type: string, format: date-time }
                      observedGeneration: { type: integer, format: int64, minimum: 0 }
