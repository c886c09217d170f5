# For promtool. In the first 20 minutes nothing deserves an alert. After an hour, everything does.
rule_files: [../../../../manifests/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'rescheduler_held_nodes{job="s"}', values: 0x20}
      - {series: 'rescheduler_refusals_total{job="s", reason="Starting"}', values: 0x20 1+1x40}
      - {series: 'rescheduler_version_skew_unsupported{job="s", build="v1.1.0", emulated="1.1", server="v1.3.0"}', values: 0x20 1x40}
      - {series: 'rescheduler_missing_permission{job="s", permission="create pods/eviction"}', values: 0x20 1x40}
      - {series: 'rescheduler_pauses_total{job="s", scope="pod"}', values: 0x55 1x5}
      - {series: 'rescheduler_budget_overrides_total{job="s"}', values: 0x55 1x5}
      - {series: 'rescheduler_refusals_total{job="s", reason="Budget"}', values: 0x9 1x4 2x4 3x4 4x4 5x4 6x4 7x4 8x4 9x4 10x5}
      - {series: 'rescheduler_stuck_victims_total{job="s"}', values: 0x55 1x5}
      - {series: 'rescheduler_failed_plans_total{job="s", step="victim"}', values: 0x20 1+1x40}
      - {series: 'rescheduler_holds_total{job="s", event="expired"}', values: 0x55 1x5}
      - {series: 'rescheduler_failed_plans_total{job="s", step="budget"}', values: 0+1x60}
      - {series: 'rescheduler_holds_total{job="s", event="released"}', values: 0+1x60}
      - {series: 'rescheduler_search_duration_seconds_bucket{job="s", le="0.4"}', values: 0+1x20 20x40}
      - {series: 'rescheduler_search_duration_seconds_bucket{job="s", le="0.8"}', values: 0+1x60}
      - {series: 'rescheduler_search_duration_seconds_bucket{job="s", le="+Inf"}', values: 0+1x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="ReschedulerAbsent"}', value: 1}
          - {labels: '{alertname="ReschedulerNotStarting"}', value: 1}
          - {labels: '{alertname="ReschedulerVersionSkew"}', value: 1}
          - {labels: '{alertname="ReschedulerPermissionMissing"}', value: 1}
          - {labels: '{alertname="ReschedulerPreemptionPaused"}', value: 1}
          - {labels: '{alertname="ReschedulerBudgetOverridden"}', value: 1}
          - {labels: '{alertname="ReschedulerBlockedByBudget"}', value: 1}
          - {labels: '{alertname="ReschedulerVictimStuck"}', value: 1}
          - {labels: '{alertname="ReschedulerPlansFailing"}', value: 1}
          - {labels: '{alertname="ReschedulerHoldsIneffective"}', value: 1}
          - {labels: '{alertname="ReschedulerSearchSlow"}', value: 1}
