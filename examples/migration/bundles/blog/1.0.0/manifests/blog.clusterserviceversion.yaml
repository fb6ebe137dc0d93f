apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: blog.v1.0.0}
spec:
  displayName: blog
  version: 1.0.0
  installModes:
  - {type: AllNamespaces, supported: true}
  install:
    strategy: deployment
    spec:
      deployments:
      - name: blog
        spec:
          selector:
            matchLabels: {app: blog}
          template:
            metadata:
              labels: {app: blog}
            spec:
              containers:
              - {name: manager, image: 'example.com/blog:latest'}
      permissions:
      - serviceAccountName: blog
        rules:
        - apiGroups: [example.com]
          resources: ['*']
          verbs: ['*']
  customresourcedefinitions:
    owned:
    - {name: blogs.example.com, kind: Blog, version: v1}
