# Load this into a Prometheus whose job for the server is named "sayso". The chart puts in its own.
# Every process reports the whole fleet's totals: take the rate, then `max` over instances.
groups:
  - name: sayso
    rules:
      - alert: SaysoDown
        expr: absent(sayso_dependency_up{job="sayso"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Sayso server is being scraped.
          description: Check the server and the scrape target. Until then no other alert can fire.

      - alert: SaysoDependencyDown
        expr: max by (namespace, job, dependency) (sayso_dependency_up{job="sayso"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No server can reach {{ $labels.dependency }}.
          description: Run `sayso doctor`. Accepted runs go on when it is back.

      - alert: SaysoNoWorkers
        expr: max by (namespace, job, queue) (sayso_workers{job="sayso"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker serves {{ $labels.queue }}.
          description: Its runs wait until one does. Read the workers' logs.

      - alert: SaysoBacklog
        expr: max by (namespace, job, queue) (sayso_queue_depth{job="sayso"}) > 500
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 500 runs wait in {{ $labels.queue }}.
          description: Add workers, unless the provider or the database is what holds them up.

      - alert: SaysoRunsFailing
        expr: |
          sum by (namespace, job) (max by (namespace, job, code) (rate(sayso_run_errors_total{job="sayso",
            code=~"action_failed|not_repeatable|database_error|deadline|worker_lost|internal"}[10m])))
          / sum by (namespace, job) (max by (namespace, job, outcome) (rate(sayso_runs_total{job="sayso"}[10m])))
          > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of runs end in a fault.
          description: The dashboard shows the codes, and the workers' logs the causes.

      - alert: SaysoProviderFailing
        expr: max by (namespace, job) (rate(sayso_provider_errors_total{job="sayso", code="provider_failed"}[5m])) * 60 > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than one model call a minute fails.
          description: Check the provider's status, key and quota, or add a fallback.

      - alert: SaysoSlowCommits
        expr: histogram_quantile(0.95, max by (namespace, job, le) (rate(sayso_stage_seconds_bucket{job="sayso", stage="execute"}[10m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One batch in twenty takes over 5 s to commit.
          description: A batch holds its row locks all that time. Look for lock waits and slow actions.

      - alert: SaysoUncertainEffects
        expr: max by (namespace, job) (sayso_uncertain_effects{job="sayso"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An effect may or may not have happened.
          description: Find out which, and settle it. The run's later effects wait for that.

      - alert: SaysoReviewsExpiring
        expr: max by (namespace, job) (increase(sayso_run_errors_total{job="sayso", code="expired"}[1h])) > 5
        labels: {severity: warning}
        annotations:
          summary: Over five reviews expired in an hour.
          description: Check that approvers hear of them, or give the rule a longer `expires`.

      - alert: SaysoClaimsLapsing
        expr: max by (namespace, job) (increase(sayso_recovered_total{job="sayso", what="claim"}[10m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Workers keep dying or freezing with runs in hand.
          description: Look for out-of-memory kills, and a grace period shorter than the drain.

      - alert: SaysoBadMessages
        expr: max by (namespace, job, what) (increase(sayso_dropped_total{job="sayso", what=~"message|answer"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Redis held an unusable {{ $labels.what }}.
          description: It was dropped and changed nothing. Find out what else writes to this Redis.
