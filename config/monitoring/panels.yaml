# `make generate` writes both dashboards from these rows of panels. A panel has:
#   kind      stat, graph or table
#   unit      one that both Grafana and the console know
#   label     for a graph, the label that names its lines
#   columns   for a table, the labels to show
#   value     for a table, the heading of one more column, which holds the number
# Every replica reports the gauges of stored objects, so queries take their max. "> 0" hides rows and lines of zero.
- title: Who is blocked
  panels:
  - title: Operators that need attention
    kind: table
    columns: [account_namespace, account, resource, target_namespace, state, reason, remediation]
    query: >-
      max by (account_namespace, account, resource, target_namespace, state, reason, remediation)
      (ownerfix_remediation_info)
- title: Who is blocked for an unknown reason
  panels:
  - title: Ambiguous Denials
    kind: table
    columns: [account_namespace, account, resource, target_namespace, denial]
    query: max by (account_namespace, account, resource, target_namespace, denial) (ownerfix_denial_info)
  - title: Left out of these two tables
    kind: stat
    query: sum(max by (kind) (ownerfix_info_omitted))
- title: What is blocked now
  panels:
  - title: Permissions still missing
    kind: stat
    query: sum(max by (reason) (ownerfix_remediations_waiting))
  - title: Granted, not yet seen to recover
    kind: stat
    query: max(ownerfix_remediations{state="Granted"})
  - title: Refusals per second
    kind: graph
    label: variant
    query: sum by (variant) (rate(ownerfix_denials_total[$__rate_interval]))
  - title: Remediations
    kind: graph
    label: state
    query: max by (state) (ownerfix_remediations) > 0
- title: What waits for me
  panels:
  - title: Proposals to decide
    kind: stat
    query: sum(max by (reason) (ownerfix_remediations_waiting{reason=~"ProposeMode|NeedsApproval|NeedsAdmin"}))
  - title: Pull requests to review
    kind: stat
    query: max(ownerfix_pull_requests{state="Open"})
  - title: Merged, not applied in an hour
    kind: stat
    query: max(ownerfix_pull_requests_not_applied)
  - title: Ambiguous Denials
    kind: stat
    query: max(ownerfix_denial_objects{state="Ambiguous"})
  - title: Waiting Remediations
    kind: table
    columns: [reason]
    value: count
    query: sort_desc(max by (reason) (ownerfix_remediations_waiting) > 0)
- title: What was granted, and how fast
  panels:
  - title: Grants made
    kind: stat
    query: round(sum(increase(ownerfix_grants_total[$__range])))
  - title: Recovered, or covered by other RBAC
    kind: stat
    query: sum(max by (state) (ownerfix_remediations{state=~"Recovered|Covered"}))
  - title: Median time to grant
    kind: stat
    unit: s
    query: histogram_quantile(0.5, sum by (le) (increase(ownerfix_time_to_grant_seconds_bucket[$__range])))
  - title: Grants withdrawn in the hour before
    kind: graph
    label: reason
    query: round(sum by (reason) (increase(ownerfix_grants_withdrawn_total[1h]))) > 0
- title: What the witness and restarts did
  panels:
  - title: Refusals prevented
    kind: stat
    query: round(sum(increase(ownerfix_witness_holds_total{outcome="prevented"}[$__range])))
  - title: Writes held in the hour before
    kind: graph
    label: outcome
    query: round(sum by (outcome) (increase(ownerfix_witness_holds_total[1h]))) > 0
  - title: Operators restarted
    kind: stat
    query: round(sum(increase(ownerfix_restarts_total[$__range])))
  - title: What became of operators that have their permission
    kind: table
    columns: [outcome]
    value: count
    query: sort_desc(max by (outcome) (ownerfix_remediations_allowed) > 0)
- title: Is ownerfix healthy
  panels:
  - title: Replicas up
    kind: stat
    query: sum(up{job="ownerfix-metrics"})
  - title: Git failing
    kind: stat
    query: max(ownerfix_git_failing)
  - title: Containers read
    kind: stat
    query: sum(ownerfix_log_streams)
  - title: Failed log reads
    kind: stat
    query: round(sum(increase(ownerfix_log_errors_total[$__range])))
- title: Limits and errors
  panels:
  - title: Dropped per second
    kind: graph
    label: limit
    query: sum by (limit) (rate(ownerfix_dropped_total[$__rate_interval]))
  - title: Reconcile errors per second
    kind: graph
    label: controller
    query: sum by (controller) (rate(controller_runtime_reconcile_errors_total{job="ownerfix-metrics"}[$__rate_interval]))
  - title: Memory
    kind: graph
    unit: bytes
    label: pod
    query: max by (pod) (process_resident_memory_bytes{job="ownerfix-metrics"})
