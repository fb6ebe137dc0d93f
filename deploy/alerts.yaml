# Alerts on the metrics of the controller, or of `opresolve status -o prometheus`.
# Without the Prometheus operator, `spec` is the content of a rule file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: opresolve
  namespace: opresolve
spec:
  groups:
    - name: opresolve
      rules:
        - alert: OperatorStuck
          expr: opresolve_operator_state{state="stuck"}
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.package }} has a conflict or an error."
            description: "`opresolve explain {{ $labels.package }} --cluster` has the cause and the fixes."
        - alert: OperatorUnchecked
          expr: opresolve_operator_state{state="unchecked"}
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: "The catalog of {{ $labels.package }} cannot be read, so its state is unknown."
        - alert: OperatorNotUpgraded
          expr: opresolve_operator_state{state=~"stranded|unmanaged"}
          for: 1h
          labels: { severity: info }
          annotations:
            summary: "{{ $labels.package }} is {{ $labels.state }}, and will get no upgrade."
        - alert: OperatorForbidden
          expr: opresolve_operator_problem{code="forbidden"}
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.package }} breaks a rule of the policy, or is below its target."
        - alert: OperatorUnsupported
          expr: opresolve_operator_problem{code=~"out-of-support|unsupported-platform"}
          for: 1h
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.package }} runs without support: {{ $labels.code }}."
        - alert: OperatorSupportEnding
          expr: opresolve_operator_problem{code="support-ending"}
          for: 1h
          labels: { severity: info }
          annotations:
            summary: "Support for this version of {{ $labels.package }} ends within 90 days."
        - alert: OperatorDataLossAhead
          expr: opresolve_operator_problem{code="data-loss"}
          labels: { severity: critical }
          annotations:
            summary: "An upgrade of {{ $labels.package }} would delete a CRD and all its objects."
        - alert: OperatorClusterProblem
          expr: opresolve_cluster_problem{severity="error"}
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "The cluster has the error {{ $labels.code }}, which concerns no one operator."

        # While one of these fires, the silence of the others proves nothing.
        - alert: OperatorClusterNotChecked
          expr: opresolve_cluster_checked == 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "The operators of the cluster cannot be read or resolved."
        - alert: OperatorEvidenceNotPermitted
          expr: opresolve_warnings{code="not-permitted"}
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "opresolve may not list some kinds, so it misses the problems that they show."
        - alert: OperatorSnapshotOld
          expr: time() - opresolve_cluster_as_of_timestamp_seconds > 8 * 24 * 3600
          labels: { severity: warning }
          annotations:
            summary: "The snapshot of the cluster is more than a week old."
        - alert: OperatorMetricsMissing
          expr: absent(opresolve_cluster_checked) or time() - opresolve_read_timestamp_seconds > 900
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "There are no fresh metrics from opresolve."
