# Scrape the workers of one service as one job, whose name has "streamnb" in it.
groups:
  - name: streamnb-health
    rules:
      - alert: StreamnbAbsent
        expr: absent(up{job=~".*streamnb.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus has no streamnb worker to scrape.

      - alert: StreamnbDown
        expr: up{job=~".*streamnb.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Its last log line says why it stopped."

      - alert: StreamnbStalled
        expr: streamnb_heartbeat_age_seconds > 60
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "The loop of {{ $labels.instance }} hangs. The worker will end itself; nothing is lost."

      - alert: StreamnbNotReady
        expr: streamnb_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is waiting for Kafka, or still restoring."

      - alert: StreamnbKeepsRecovering
        expr: increase(streamnb_recoveries_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails again and again. Its warnings give the causes."

      - alert: StreamnbSnapshotStale
        expr: streamnb_snapshot_age_seconds > 900 and streamnb_ready == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} writes no snapshots. Is its disk full?"

      - alert: StreamnbFallingBehind
        expr: >-
          sum by (job) (streamnb_lag_records) > 10000
          and sum by (job) (deriv(streamnb_lag_records[10m])) >= 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has a backlog that is not shrinking."

      - alert: StreamnbSlow
        expr: >-
          histogram_quantile(0.99, sum by (job, le) (rate(streamnb_latency_seconds_bucket[5m]))) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the predictions of {{ $labels.job }} take more than 10 s."

  - name: streamnb-data
    rules:
      - alert: StreamnbDeadLetters
        expr: >-
          sum by (job, reason) (rate(streamnb_dead_letters_total[5m]))
          / on (job) group_left sum by (job) (rate(streamnb_events_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} rejects over 1% of its events as {{ $labels.reason }}."

      - alert: StreamnbFeatureWentMissing
        expr: >-
          sum by (job, feature) (rate(streamnb_feature_missing_total[10m]))
          / on (job) group_left sum by (job) (rate(streamnb_scored_events_total[10m]))
          - sum by (job, feature) (rate(streamnb_feature_missing_total[1d]))
          / on (job) group_left sum by (job) (rate(streamnb_scored_events_total[1d])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feature }} is missing far more often than usual. Was it renamed?"

      - alert: StreamnbAccuracyDropped
        expr: >-
          max by (job) (streamnb_accuracy_ratio{window="overall"})
          - max by (job) (streamnb_accuracy_ratio{window="recent"}) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The accuracy of {{ $labels.job }} is ten points below its usual."

      - alert: StreamnbBelowBaseline
        expr: >-
          max by (job) (streamnb_baseline_accuracy_ratio{window="recent", baseline="majority"})
          - max by (job) (streamnb_accuracy_ratio{window="recent"}) > 0.05
          and max by (job) (streamnb_evaluated_examples{window="recent"}) >= 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} does worse than always naming the commonest class."
