apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: cache.v1.1.0}
spec:
  displayName: cache
  version: 1.1.0
  installModes:
  - {type: OwnNamespace, supported: true}
  - {type: AllNamespaces, supported: true}
  install:
    strategy: deployment
    spec:
      deployments:
      - name: cache
        spec:
          selector:
            matchLabels: {app: cache}
          template:
            metadata:
              labels: {app: cache}
            spec:
              containers:
              - {name: manager, image: 'example.com/cache:latest'}
      permissions:
      - serviceAccountName: cache
        rules:
        - apiGroups: [example.com]
          resources: ['*']
          verbs: ['*']
  customresourcedefinitions:
    owned:
    - {name: caches.example.com, kind: Cache, version: v1}
