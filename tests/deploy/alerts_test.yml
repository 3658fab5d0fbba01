# For `promtool test rules`. In each case one alert fires, for one series, and no other does.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - name: no worker is discovered
    interval: 1m
    input_series:
      - series: up{job="another"}
        values: 1x10
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - labels: '{alertname="StreamnbAbsent", severity="critical"}'
            value: 1

  - name: one is down, and one restarts
    interval: 1m
    input_series:
      - series: up{job="streamnb", instance="sick"}
        values: 0x10
      - series: up{job="streamnb", instance="well"}
        values: 1x4 0 0 1x4
      - series: up{job="another"}
        values: 0x10
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - labels: '{alertname="StreamnbDown", instance="sick", job="streamnb", severity="critical"}'
            value: 1

  - name: a loop hangs
    interval: 1m
    input_series:
      - &scraped {series: 'up{job="streamnb"}', values: 1x90}
      - series: streamnb_heartbeat_age_seconds{instance="sick"}
        values: 0+60x10
      - series: streamnb_heartbeat_age_seconds{instance="well"}
        values: 30x10
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="StreamnbStalled", instance="sick", severity="critical"}'
            value: 1

  - name: one never gets ready
    interval: 1m
    input_series:
      - *scraped
      - series: streamnb_ready{instance="sick"}
        values: 0x10
      - series: streamnb_ready{instance="well"}
        values: 0x3 1x7
      - series: streamnb_snapshot_age_seconds{instance="sick"}
        values: 1000+60x10
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - labels: '{alertname="StreamnbNotReady", instance="sick", severity="critical"}'
            value: 1

  - name: recoveries repeat
    interval: 1m
    input_series:
      - *scraped
      - series: streamnb_recoveries_total{instance="sick"}
        values: 0+1x10
      - series: streamnb_recoveries_total{instance="well"}
        values: 0 1x10
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - labels: '{alertname="StreamnbKeepsRecovering", instance="sick", severity="warning"}'
            value: 1

  - name: snapshots stop
    interval: 1m
    input_series:
      - *scraped
      - series: streamnb_ready{instance="sick"}
        values: 1x30
      - series: streamnb_ready{instance="well"}
        values: 1x30
      - series: streamnb_snapshot_age_seconds{instance="sick"}
        values: 0+60x30
      - series: streamnb_snapshot_age_seconds{instance="well"}
        values: 20x30
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - labels: '{alertname="StreamnbSnapshotStale", instance="sick", severity="warning"}'
            value: 1

  - name: one backlog grows, and one shrinks
    interval: 1m
    input_series:
      - *scraped
      - series: streamnb_lag_records{job="sick"}
        values: 20000+100x20
      - series: streamnb_lag_records{job="well"}
        values: 900000-1000x20
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="StreamnbFallingBehind", job="sick", severity="warning"}'
            value: 1

  - name: predictions are late
    interval: 1m
    input_series:
      - *scraped
      - series: streamnb_latency_seconds_bucket{job="sick", le="10.0"}
        values: 0+900x20
      - series: streamnb_latency_seconds_bucket{job="sick", le="30.0"}
        values: 0+1000x20
      - series: streamnb_latency_seconds_bucket{job="sick", le="+Inf"}
        values: 0+1000x20
      - series: streamnb_latency_seconds_bucket{job="well", le="10.0"}
        values: 0+999x20
      - series: streamnb_latency_seconds_bucket{job="well", le="30.0"}
        values: 0+1000x20
      - series: streamnb_latency_seconds_bucket{job="well", le="+Inf"}
        values: 0+1000x20
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="StreamnbSlow", job="sick", severity="warning"}'
            value: 1

  - name: one reason passes 1%
    interval: 1m
    input_series:
      - *scraped
      - series: streamnb_events_total{job="sick", outcome="unlabelled"}
        values: 0+949x20
      - series: streamnb_events_total{job="sick", outcome="dead_letter"}
        values: 0+51x20
      - series: streamnb_dead_letters_total{job="sick", reason="wrong_type"}
        values: 0+50x20
      - series: streamnb_dead_letters_total{job="sick", reason="too_large"}
        values: 0+1x20
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="StreamnbDeadLetters", job="sick", reason="wrong_type", severity="warning"}'
            value: 1

  - name: one feature vanishes, and one was always rare
    interval: 1m
    input_series:
      - *scraped
      - series: streamnb_scored_events_total{job="sick"}
        values: 0+100x90
      - series: streamnb_feature_missing_total{job="sick", feature="renamed"}
        values: 0x60 100+100x30
      - series: streamnb_feature_missing_total{job="sick", feature="rare"}
        values: 0+90x90
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 85m
        exp_samples:
          - labels: '{alertname="StreamnbFeatureWentMissing", feature="renamed", job="sick", severity="warning"}'
            value: 1

  - name: one feature never came, and one nearly never
    interval: 1m
    input_series:
      - *scraped
      - series: streamnb_scored_events_total{job="sick"}
        values: 0+100x20
      - series: streamnb_feature_missing_total{job="sick", feature="misspelled"}
        values: 0+100x20
      - series: streamnb_feature_missing_total{job="sick", feature="rare"}
        values: 0+99x20
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="StreamnbFeatureNeverPresent", feature="misspelled", job="sick", severity="warning"}'
            value: 1

  - name: accuracy drops
    interval: 1m
    input_series:
      - *scraped
      - series: streamnb_accuracy_ratio{job="sick", window="overall"}
        values: 0.9x20
      - series: streamnb_accuracy_ratio{job="sick", window="recent"}
        values: 0.7x20
      - series: streamnb_accuracy_ratio{job="well", window="overall"}
        values: 0.9x20
      - series: streamnb_accuracy_ratio{job="well", window="recent"}
        values: 0.87x20
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - labels: '{alertname="StreamnbAccuracyDropped", job="sick", severity="warning"}'
            value: 1

  - name: a model loses to the baseline, and one has barely begun
    interval: 1m
    input_series:
      - *scraped
      - series: streamnb_accuracy_ratio{job="sick", window="recent"}
        values: 0.5x20
      - series: streamnb_baseline_accuracy_ratio{job="sick", window="recent", baseline="majority"}
        values: 0.7x20
      - series: streamnb_evaluated_examples{job="sick", window="recent"}
        values: 1000x20
      - series: streamnb_accuracy_ratio{job="well", window="recent"}
        values: 0.5x20
      - series: streamnb_baseline_accuracy_ratio{job="well", window="recent", baseline="majority"}
        values: 0.7x20
      - series: streamnb_evaluated_examples{job="well", window="recent"}
        values: 40x20
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - labels: '{alertname="StreamnbBelowBaseline", job="sick", severity="warning"}'
            value: 1
