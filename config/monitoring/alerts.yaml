# The controller applies this. Every replica reports the gauges of stored objects, so the rules take their max.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: ownerfix
  labels:
    app.kubernetes.io/name: ownerfix
spec:
  groups:
  - name: ownerfix
    rules:
    - alert: OwnerfixOperatorWaiting
      expr: >-
        max by (namespace, remediation, account, account_namespace, target_namespace, group, resource, state, reason)
        (ownerfix_remediation_info{state=~"Proposed|Blocked"})
      for: 30m
      labels:
        severity: warning
      annotations:
        summary: An operator is blocked, and its permission waits for a person.
        description: >-
          {{ $labels.account_namespace }}/{{ $labels.account }} lacks a permission on {{ $labels.resource }}
          ({{ $labels.reason }}). For the next step: oc describe remediations.ownerfix.io {{ $labels.remediation }}
        runbook_url: https://github.com/ownerfix/ownerfix/blob/main/docs/runbooks/OwnerfixOperatorWaiting.md
    - alert: OwnerfixOperatorStillBroken
      expr: >-
        max by (namespace, remediation, account, account_namespace, target_namespace, group, resource, state, reason)
        (ownerfix_remediation_info{state=~"Granted|Covered"})
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: An operator has its permission, and still does not work.
        description: >-
          {{ $labels.account_namespace }}/{{ $labels.account }} has not recovered ({{ $labels.reason }}).
          For the next step: oc describe remediations.ownerfix.io {{ $labels.remediation }}
        runbook_url: https://github.com/ownerfix/ownerfix/blob/main/docs/runbooks/OwnerfixOperatorStillBroken.md
    - alert: OwnerfixDenialAmbiguous
      expr: >-
        max by (namespace, denial, account, account_namespace, target_namespace, group, resource)
        (ownerfix_denial_info)
      for: 30m
      labels:
        severity: warning
      annotations:
        summary: An operator is blocked, and ownerfix cannot tell which permission it lacks.
        description: >-
          {{ if $labels.account }}{{ $labels.account_namespace }}/{{ $labels.account }}{{ else }}An unknown account{{ end }}
          cannot write {{ $labels.resource }}. For the next step: oc describe denials.ownerfix.io {{ $labels.denial }}
        runbook_url: https://github.com/ownerfix/ownerfix/blob/main/docs/runbooks/OwnerfixDenialAmbiguous.md
    - alert: OwnerfixTooManyBlocked
      expr: max by (namespace, kind) (ownerfix_info_omitted) > 0
      for: 30m
      labels:
        severity: warning
      annotations:
        summary: More operators are blocked than the other alerts can name.
        description: >-
          {{ $value }} objects of the kind {{ $labels.kind }} have no alert. To list all: oc ownerfix status --all
        runbook_url: https://github.com/ownerfix/ownerfix/blob/main/docs/runbooks/OwnerfixTooManyBlocked.md
    - alert: OwnerfixGitFailing
      expr: max by (namespace) (ownerfix_git_failing) > 0
      for: 30m
      labels:
        severity: warning
      annotations:
        summary: ownerfix cannot open or update pull requests.
        description: "The policy's GitReady condition names the cause: oc describe remediationpolicies.ownerfix.io cluster"
        runbook_url: https://github.com/ownerfix/ownerfix/blob/main/docs/runbooks/OwnerfixGitFailing.md
    - alert: OwnerfixMergeNotApplied
      # The controller has already waited for an hour.
      expr: max by (namespace) (ownerfix_pull_requests_not_applied) > 0
      for: 5m
      labels:
        severity: warning
      annotations:
        summary: A merged pull request has not reached the cluster in an hour.
        description: >-
          The sync may be failing or suspended, this cluster may not apply spec.git.path, or the GitOps tool may not
          write the rule, which a namespace-scoped Argo CD never may.
        runbook_url: https://github.com/ownerfix/ownerfix/blob/main/docs/runbooks/OwnerfixMergeNotApplied.md
    - alert: OwnerfixWitnessNotReady
      # The API server may call any replica, so one that is not ready is enough. The gauge is absent while the
      # witness is off.
      expr: min by (namespace, reason) (ownerfix_witness_ready) == 0
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: The witness is on, but records and prevents no refusal.
        description: "The reason is {{ $labels.reason }}. For the cause and the next step: oc ownerfix status"
        runbook_url: https://github.com/ownerfix/ownerfix/blob/main/docs/runbooks/OwnerfixWitnessNotReady.md
    - alert: OwnerfixDenialsDropped
      # A full Denial and an overlong line are ordinary, and seldom hide a missing permission.
      expr: sum by (namespace, limit) (increase(ownerfix_dropped_total{limit!~"children|line_length"}[10m])) > 0
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: ownerfix keeps dropping input, so it may miss a blocked operator.
        description: "The limit {{ $labels.limit }} has been hit again and again for 15 minutes."
        runbook_url: https://github.com/ownerfix/ownerfix/blob/main/docs/runbooks/OwnerfixDenialsDropped.md
    - alert: OwnerfixDown
      expr: absent(up{job="ownerfix-metrics"} == 1)
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: ownerfix is down, or Prometheus cannot scrape it.
        description: Existing grants stay, but no other ownerfix alert can fire.
        runbook_url: https://github.com/ownerfix/ownerfix/blob/main/docs/runbooks/OwnerfixDown.md
