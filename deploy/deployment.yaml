# Set the image to the one that you built from the Containerfile, and --kinds to your own.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: opresolve
  namespace: opresolve
spec:
  replicas: 1
  strategy:
    type: Recreate # there is no leader election
  selector:
    matchLabels:
      app.kubernetes.io/name: opresolve
  template:
    metadata:
      labels:
        app.kubernetes.io/name: opresolve
    spec:
      serviceAccountName: opresolve
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          image: operator-resolver:0.2.0
          args:
            - controller
            - --kinds=Operator,BundleDeployment
            - --watch=Subscription,ClusterExtension # only for /metrics
            - --liveness=0.0.0.0:8080
            - --timeout=60
            - --no-cache
          ports:
            - name: health
              containerPort: 8080
          startupProbe:
            httpGet: { path: /healthz, port: health }
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 50m, memory: 200Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
