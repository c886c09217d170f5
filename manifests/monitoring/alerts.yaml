# Prometheus alert rules. docs/operating.md says what to do about each.
groups:
  - name: rescheduler
    rules:
      - alert: ReschedulerAbsent
        expr: absent(rescheduler_held_nodes)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No scheduler serves Rescheduler's metrics. It is down, is not scraped, or was replaced by upstream's image.
      - alert: ReschedulerNotStarting
        expr: sum by (job) (increase(rescheduler_refusals_total{reason="Starting"}[2m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Nothing is preempted, because the plugin cannot finish starting.
      - alert: ReschedulerVersionSkew
        expr: max by (job, build, emulated, server) (rescheduler_version_skew_unsupported) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A scheduler built from {{ $labels.build }} that emulates {{ $labels.emulated }} is not supported with API server {{ $labels.server }}.
      - alert: ReschedulerPermissionMissing
        expr: max by (job, permission) (rescheduler_missing_permission) == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: The scheduler may not {{ $labels.permission }}.
      - alert: ReschedulerPreemptionPaused
        expr: sum by (job, scope) (increase(rescheduler_pauses_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Preemption was paused for a {{ $labels.scope }} that kept evicting without getting to run.
      - alert: ReschedulerBudgetOverridden
        expr: sum by (job) (increase(rescheduler_budget_overrides_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A PodDisruptionBudget was violated as a last resort.
      - alert: ReschedulerBlockedByBudget
        # A waiting pod is tried at least every five minutes.
        expr: sum by (job) (increase(rescheduler_refusals_total{reason="Budget"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Pods have been waiting for a PodDisruptionBudget for half an hour.
      - alert: ReschedulerVictimStuck
        expr: sum by (job) (increase(rescheduler_stuck_victims_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: An evicted pod did not stop, so its preemptor had to plan again.
      - alert: ReschedulerPlansFailing
        expr: sum by (job, step) (increase(rescheduler_failed_plans_total{step!="budget"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Plans keep failing at the {{ $labels.step }} step.
      - alert: ReschedulerHoldsIneffective
        expr: sum by (job, event) (increase(rescheduler_holds_total{event=~"expired|skipped"}[30m])) > 0
        labels: {severity: info}
        annotations:
          summary: A hold was {{ $labels.event }}, so another scheduler could take the capacity.
      - alert: ReschedulerSearchSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(rescheduler_search_duration_seconds_bucket[10m]))) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Searches for victims block scheduling for over half a second.
