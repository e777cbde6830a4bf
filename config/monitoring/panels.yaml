# Both dashboards come from this list; `make generate` writes them. A panel's kind is stat, graph or table, and its unit
# is one that Grafana and the console share. A graph's label names its lines, and a table's columns are labels; value,
# if set, heads one more for the number. Every replica reports the gauges, hence max.
# "> 0" hides the rows and lines that are zero.
- title: Who is blocked
  panels:
  - title: Operators that need attention
    kind: table
    columns: [account_namespace, account, resource, target_namespace, state, reason, remediation]
    query: max by (account_namespace, account, resource, target_namespace, state, reason, remediation) (ownerfix_remediation_info)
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
- title: What was fixed, and how fast
  panels:
  - title: Grants made
    kind: stat
    query: round(sum(increase(ownerfix_grants_total[$__range])))
  - title: Recovered, or fixed by other RBAC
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
