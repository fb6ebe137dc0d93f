apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: db.v1.0.0}
spec:
  displayName: db
  version: 1.0.0
  installModes:
  - {type: AllNamespaces, supported: true}
  install:
    strategy: deployment
    spec:
      deployments:
      - name: db
        spec:
          selector:
            matchLabels: {app: db}
          template:
            metadata:
              labels: {app: db}
            spec:
              containers:
              - {name: manager, image: 'example.com/db:latest'}
      permissions:
      - serviceAccountName: db
        rules:
        - apiGroups: [example.com]
          resources: ['*']
          verbs: ['*']
