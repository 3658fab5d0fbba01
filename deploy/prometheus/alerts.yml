# Scrape the workers of one service as one job, whose name has "streamnb" in it.
# Scrape `streamnb api` as another, whose name has "streamnb-api" in it.
groups:
  - name: streamnb-health
    rules:
      - alert: StreamnbAbsent
        expr: absent(up{job=~".*streamnb.*", job!~".*streamnb-api.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus has no streamnb worker to scrape.

      - alert: StreamnbDown
        expr: up{job=~".*streamnb.*", job!~".*streamnb-api.*"} == 0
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

      - alert: StreamnbFeatureNeverPresent
        expr: >-
          sum by (job, feature) (increase(streamnb_feature_missing_total[1d]))
          / on (job) group_left sum by (job) (increase(streamnb_scored_events_total[1d])) >= 1
          and on (job) sum by (job) (increase(streamnb_scored_events_total[1d])) > 500
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "No event has {{ $labels.feature }}. The worker's log may name a similar field."

      - alert: StreamnbAccuracyDropped
        expr: >-
          max by (job, target) (streamnb_accuracy_ratio{window="overall"})
          - max by (job, target) (streamnb_accuracy_ratio{window="recent"}) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The accuracy of {{ $labels.job }} is ten points below its usual."

      - alert: StreamnbBelowBaseline
        expr: >-
          max by (job, target) (streamnb_baseline_accuracy_ratio{window="recent", baseline="majority"})
          - max by (job, target) (streamnb_accuracy_ratio{window="recent"}) > 0.05
          and max by (job, target) (streamnb_evaluated_examples{window="recent"}) >= 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} does worse than always naming the commonest class."

      - alert: StreamnbBelowTargetPrecision
        expr: >-
          max by (job, target) (streamnb_target_precision_ratio)
          - max by (job, target) (streamnb_rule_precision_ratio{window="recent", rule="probability"}) > 0.05
          and max by (job, target) (streamnb_rule_answers{window="recent", rule="probability"}) >= 200
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The answers of {{ $labels.job }} are five points less precise than its target."

  # These need no labels. Most compare the last hour with the last day.
  - name: streamnb-drift
    rules:
      - alert: StreamnbAbstainsMore
        expr: >-
          sum by (job) (rate(streamnb_abstentions_total[1h]))
          / sum by (job) (rate(streamnb_predictions_total[1h]))
          - sum by (job) (rate(streamnb_abstentions_total[1d]))
          / sum by (job) (rate(streamnb_predictions_total[1d])) > 0.25
          and sum by (job) (increase(streamnb_predictions_total[1h])) >= 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} withholds far more answers than usual."

      - alert: StreamnbAnswersNothing
        expr: >-
          sum by (job) (rate(streamnb_abstentions_total[1h]))
          / sum by (job) (rate(streamnb_predictions_total[1h])) > 0.99
          and sum by (job) (increase(streamnb_predictions_total[1h])) >= 100
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} withholds nearly every answer."

      - alert: StreamnbClassMixShifted
        expr: >-
          sum by (job) (abs(
            sum by (job, class) (rate(streamnb_answers_total[1h]))
            / on (job) group_left sum by (job) (rate(streamnb_answers_total[1h]))
            - sum by (job, class) (rate(streamnb_answers_total[1d]))
            / on (job) group_left sum by (job) (rate(streamnb_answers_total[1d]))
          )) / 2 > 0.3
          and sum by (job) (increase(streamnb_answers_total[1h])) >= 500
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 30% of the answers of {{ $labels.job }} have moved to other classes."

      - alert: StreamnbUnknownTokens
        expr: >-
          sum by (job, feature) (rate(streamnb_unknown_tokens_total[1h]))
          / sum by (job, feature) (rate(streamnb_tokens_total[1h]))
          - sum by (job, feature) (rate(streamnb_unknown_tokens_total[1d]))
          / sum by (job, feature) (rate(streamnb_tokens_total[1d])) > 0.2
          and sum by (job, feature) (increase(streamnb_tokens_total[1h])) >= 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feature }} holds far more that the model has never seen."

      - alert: StreamnbUnfamiliarTraffic
        expr: >-
          sum by (job) (rate(streamnb_unfamiliar_predictions_total[1h]))
          / sum by (job) (rate(streamnb_rated_predictions_total[1h]))
          - sum by (job) (rate(streamnb_unfamiliar_predictions_total[1d]))
          / sum by (job) (rate(streamnb_rated_predictions_total[1d])) > 0.15
          and sum by (job) (increase(streamnb_rated_predictions_total[1h])) >= 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} gets far more events than usual that are unlike its examples."

      - alert: StreamnbStrayNumbers
        expr: >-
          sum by (job, feature) (increase(streamnb_stray_numbers_total[1h])) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feature }} keeps getting values far outside all that was learned."

      - alert: StreamnbPendingGrows
        expr: >-
          sum by (job) (streamnb_pending_events)
          / sum by (job) (streamnb_pending_events offset 1d) > 2
          and sum by (job) (streamnb_pending_events) > 100000
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} holds twice as many events as a day ago."

      - alert: StreamnbRefinementStopped
        expr: >-
          max by (job) (avg_over_time(streamnb_model_refined[1d]))
          - max by (job) (avg_over_time(streamnb_model_refined[1h])) > 0.8
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Naive Bayes has taken over from the refinement in {{ $labels.job }}."

  - name: streamnb-api
    rules:
      # Only one that has answered, since a stack may run without the API.
      - alert: StreamnbApiDown
        expr: >-
          up{job=~".*streamnb-api.*"} == 0
          and max_over_time(up{job=~".*streamnb-api.*"}[1d]) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The API at {{ $labels.instance }} does not answer."

      - alert: StreamnbApiNotFollowing
        expr: >-
          streamnb_api_following == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The API at {{ $labels.instance }} has no model, or one that no longer learns."
