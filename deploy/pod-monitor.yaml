# Has the Prometheus operator scrape the controller.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: opresolve
  namespace: opresolve
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: opresolve
  podMetricsEndpoints:
    - port: health
      interval: 60s
      honorLabels: true # `namespace` is the operator's, and not the controller's
