# For promtool test rules. Each alert must be quiet at first, then fire, and stop when its cause ends.
rule_files: [rules.yaml]
tests:
- name: two replicas give one alert, which names the operator
  interval: 1m
  input_series:
  - series: ownerfix_remediation_info{pod="a", account="op", account_namespace="ops", state="Proposed"}
    values: _x10 1x40 stale
  - series: ownerfix_remediation_info{pod="b", account="op", account_namespace="ops", state="Proposed"}
    values: _x10 1x40 stale
  - series: ownerfix_remediation_info{account="op", account_namespace="ops", state="Granted"}
    values: 1x62
  promql_expr_test:
  - expr: ALERTS{alertname="OwnerfixOperatorWaiting", alertstate="firing"}
    eval_time: 30m
    exp_samples: []
  - expr: ALERTS{alertname="OwnerfixOperatorWaiting", alertstate="firing"}
    eval_time: 45m
    exp_samples:
    - labels: >-
        ALERTS{alertname="OwnerfixOperatorWaiting", alertstate="firing", severity="warning",
        account="op", account_namespace="ops", state="Proposed"}
      value: 1
  - expr: ALERTS{alertname="OwnerfixOperatorWaiting", alertstate="firing"}
    eval_time: 60m
    exp_samples: []
- name: granted and still broken
  interval: 1m
  input_series:
  - series: ownerfix_remediation_info{account="op", account_namespace="ops", state="Granted"}
    values: _x10 1x40 stale
  - series: ownerfix_remediation_info{account="op", account_namespace="ops", state="Blocked"}
    values: 1x62
  promql_expr_test:
  - expr: ALERTS{alertname="OwnerfixOperatorStillBroken", alertstate="firing"}
    eval_time: 20m
    exp_samples: []
  - expr: ALERTS{alertname="OwnerfixOperatorStillBroken", alertstate="firing"}
    eval_time: 45m
    exp_samples:
    - labels: >-
        ALERTS{alertname="OwnerfixOperatorStillBroken", alertstate="firing", severity="warning",
        account="op", account_namespace="ops", state="Granted"}
      value: 1
  - expr: ALERTS{alertname="OwnerfixOperatorStillBroken", alertstate="firing"}
    eval_time: 60m
    exp_samples: []
- name: an ambiguous Denial names its namespace
  interval: 1m
  input_series:
  - series: ownerfix_denial_info{denial="d", target_namespace="shop"}
    values: _x10 1x40 stale
  promql_expr_test:
  - expr: ALERTS{alertname="OwnerfixDenialAmbiguous", alertstate="firing"}
    eval_time: 30m
    exp_samples: []
  - expr: ALERTS{alertname="OwnerfixDenialAmbiguous", alertstate="firing"}
    eval_time: 45m
    exp_samples:
    - labels: >-
        ALERTS{alertname="OwnerfixDenialAmbiguous", alertstate="firing", severity="warning",
        denial="d", target_namespace="shop"}
      value: 1
  - expr: ALERTS{alertname="OwnerfixDenialAmbiguous", alertstate="firing"}
    eval_time: 60m
    exp_samples: []
- name: more are blocked than have a series
  interval: 1m
  input_series:
  - series: ownerfix_info_omitted{kind="Denial"}
    values: 0x10 7x40 0x10
  - series: ownerfix_info_omitted{kind="Remediation"}
    values: 0x62
  promql_expr_test:
  - expr: ALERTS{alertname="OwnerfixTooManyBlocked", alertstate="firing"}
    eval_time: 30m
    exp_samples: []
  - expr: ALERTS{alertname="OwnerfixTooManyBlocked", alertstate="firing"}
    eval_time: 45m
    exp_samples:
    - labels: ALERTS{alertname="OwnerfixTooManyBlocked", alertstate="firing", severity="warning", kind="Denial"}
      value: 1
  - expr: ALERTS{alertname="OwnerfixTooManyBlocked", alertstate="firing"}
    eval_time: 60m
    exp_samples: []
- name: Git fails and recovers
  interval: 1m
  input_series:
  - series: ownerfix_git_failing
    values: 0x10 1x40 0x10
  promql_expr_test:
  - expr: ALERTS{alertname="OwnerfixGitFailing", alertstate="firing"}
    eval_time: 30m
    exp_samples: []
  - expr: ALERTS{alertname="OwnerfixGitFailing", alertstate="firing"}
    eval_time: 45m
    exp_samples:
    - labels: ALERTS{alertname="OwnerfixGitFailing", alertstate="firing", severity="warning"}
      value: 1
  - expr: ALERTS{alertname="OwnerfixGitFailing", alertstate="firing"}
    eval_time: 60m
    exp_samples: []
- name: a merge arrives late
  interval: 1m
  input_series:
  - series: ownerfix_pull_requests_not_applied
    values: 0x10 1x20 0x10
  promql_expr_test:
  - expr: ALERTS{alertname="OwnerfixMergeNotApplied", alertstate="firing"}
    eval_time: 20m
    exp_samples:
    - labels: ALERTS{alertname="OwnerfixMergeNotApplied", alertstate="firing", severity="warning"}
      value: 1
  - expr: ALERTS{alertname="OwnerfixMergeNotApplied", alertstate="firing"}
    eval_time: 40m
    exp_samples: []
- name: one replica's witness fails and recovers
  interval: 1m
  input_series:
  - series: ownerfix_witness_ready{pod="a", reason="Enforced"}
    values: 1x62
  - series: ownerfix_witness_ready{pod="b", reason="ProbeFailed"}
    values: _x10 0x30 stale
  promql_expr_test:
  - expr: ALERTS{alertname="OwnerfixWitnessNotReady", alertstate="firing"}
    eval_time: 20m
    exp_samples: []
  - expr: ALERTS{alertname="OwnerfixWitnessNotReady", alertstate="firing"}
    eval_time: 35m
    exp_samples:
    - labels: ALERTS{alertname="OwnerfixWitnessNotReady", alertstate="firing", severity="warning", reason="ProbeFailed"}
      value: 1
  - expr: ALERTS{alertname="OwnerfixWitnessNotReady", alertstate="firing"}
    eval_time: 60m
    exp_samples: []
- name: one burst is no alert
  interval: 1m
  input_series:
  - series: ownerfix_dropped_total{limit="denials"}
    values: 0x10 1+5x30 151x30
  - series: ownerfix_dropped_total{limit="log_bytes"}
    values: 0x10 9x60
  - series: ownerfix_dropped_total{limit="children"}
    values: 0+9x70
  promql_expr_test:
  - expr: ALERTS{alertname="OwnerfixDenialsDropped", alertstate="firing"}
    eval_time: 20m
    exp_samples: []
  - expr: ALERTS{alertname="OwnerfixDenialsDropped", alertstate="firing"}
    eval_time: 35m
    exp_samples:
    - labels: ALERTS{alertname="OwnerfixDenialsDropped", alertstate="firing", severity="warning", limit="denials"}
      value: 1
  - expr: ALERTS{alertname="OwnerfixDenialsDropped", alertstate="firing"}
    eval_time: 60m
    exp_samples: []
- name: the scrape fails and recovers
  interval: 1m
  input_series:
  - series: up{job="ownerfix-metrics"}
    values: 1x10 0x30 1x20
  promql_expr_test:
  - expr: ALERTS{alertname="OwnerfixDown", alertstate="firing"}
    eval_time: 20m
    exp_samples: []
  - expr: ALERTS{alertname="OwnerfixDown", alertstate="firing"}
    eval_time: 35m
    exp_samples:
    - labels: ALERTS{alertname="OwnerfixDown", alertstate="firing", severity="warning"}
      value: 1
  - expr: ALERTS{alertname="OwnerfixDown", alertstate="firing"}
    eval_time: 60m
    exp_samples: []
