apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: shop.v1.0.0}
spec:
  displayName: shop
  version: 1.0.0
  installModes:
  - {type: AllNamespaces, supported: true}
  install:
    strategy: deployment
    spec:
      deployments:
      - name: shop
        spec:
          selector:
            matchLabels: {app: shop}
          template:
            metadata:
              labels: {app: shop}
            spec:
              containers:
              - {name: manager, image: 'example.com/shop:latest'}
      permissions:
      - serviceAccountName: shop
        rules:
        - apiGroups: [example.com]
          resources: ['*']
          verbs: ['*']
