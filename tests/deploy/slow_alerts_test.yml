# As alerts_test.yml, for cases that span hours. Few evaluations keep them quick.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 15m
tests:
  - name: answers miss their target, but few answers or those by a threshold prove nothing
    interval: 5m
    input_series:
      - &always {series: 'up{job="streamnb"}', values: 1x330}
      - series: streamnb_target_precision_ratio{job="sick"}
        values: 0.95x6
      - series: streamnb_rule_precision_ratio{job="sick", window="recent", rule="probability"}
        values: 0.85x6
      - series: streamnb_rule_answers{job="sick", window="recent", rule="probability"}
        values: 800x6
      - series: streamnb_target_precision_ratio{job="well"}
        values: 0.95x6
      - series: streamnb_rule_precision_ratio{job="well", window="recent", rule="probability"}
        values: 0.85x6
      - series: streamnb_rule_answers{job="well", window="recent", rule="probability"}
        values: 20x6
      - series: streamnb_rule_precision_ratio{job="well", window="recent", rule="threshold"}
        values: 0.4x6
      - series: streamnb_rule_answers{job="well", window="recent", rule="threshold"}
        values: 500x6
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="StreamnbBelowTargetPrecision", job="sick", severity="warning"}'
            value: 1

  - name: abstentions rise, which is no loss of accuracy; and one always withheld half
    interval: 5m
    input_series:
      - *always
      - series: streamnb_predictions_total{job="sick"}
        values: 0+100x72
      - series: streamnb_abstentions_total{job="sick"}
        values: 0+10x60 680+80x11
      - series: streamnb_accuracy_ratio{job="sick", window="recent"}
        values: 0.87x72
      - series: streamnb_accuracy_ratio{job="sick", window="overall"}
        values: 0.88x72
      - series: streamnb_coverage_ratio{job="sick", window="recent"}
        values: 0.2x72
      - series: streamnb_evaluated_examples{job="sick", window="recent"}
        values: 1000x72
      - series: streamnb_baseline_accuracy_ratio{job="sick", window="recent", baseline="majority"}
        values: 0.5x72
      - series: streamnb_predictions_total{job="well"}
        values: 0+100x72
      - series: streamnb_abstentions_total{job="well"}
        values: 0+50x72
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 6h
        exp_samples:
          - labels: '{alertname="StreamnbAbstainsMore", job="sick", severity="warning"}'
            value: 1

  - name: one never answers, and one is hardly asked
    interval: 5m
    input_series:
      - *always
      - series: streamnb_predictions_total{job="sick"}
        values: 0+100x24
      - series: streamnb_abstentions_total{job="sick"}
        values: 0+100x24
      - series: streamnb_predictions_total{job="well"}
        values: 0+1x24
      - series: streamnb_abstentions_total{job="well"}
        values: 0+1x24
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples:
          - labels: '{alertname="StreamnbAnswersNothing", job="sick", severity="warning"}'
            value: 1

  - name: answers move to a new class, and traffic only doubles
    interval: 5m
    input_series:
      - *always
      - series: streamnb_answers_total{job="sick", class="a"}
        values: 0+100x60 6010+10x11
      - series: streamnb_answers_total{job="sick", class="b"}
        values: _x60 0+90x12
      - series: streamnb_answers_total{job="well", class="a"}
        values: 0+90x60 5580+180x11
      - series: streamnb_answers_total{job="well", class="b"}
        values: 0+10x60 620+20x11
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 6h
        exp_samples:
          - labels: '{alertname="StreamnbClassMixShifted", job="sick", severity="warning"}'
            value: 1

  - name: a new language comes, and one feature always had new values
    interval: 5m
    input_series:
      - *always
      - series: streamnb_tokens_total{job="sick", feature="body"}
        values: 0+1000x72
      - series: streamnb_unknown_tokens_total{job="sick", feature="body"}
        values: 0+20x60 1900+700x11
      - series: streamnb_tokens_total{job="sick", feature="payee"}
        values: 0+100x72
      - series: streamnb_unknown_tokens_total{job="sick", feature="payee"}
        values: 0+60x72
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 6h
        exp_samples:
          - labels: '{alertname="StreamnbUnknownTokens", feature="body", job="sick", severity="warning"}'
            value: 1

  - name: unfamiliar events rise, and one service always had many
    interval: 5m
    input_series:
      - *always
      - series: streamnb_rated_predictions_total{job="sick"}
        values: 0+100x72
      - series: streamnb_unfamiliar_predictions_total{job="sick"}
        values: 0+5x60 345+45x11
      - series: streamnb_rated_predictions_total{job="well"}
        values: 0+100x72
      - series: streamnb_unfamiliar_predictions_total{job="well"}
        values: 0+40x72
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 6h
        exp_samples:
          - labels: '{alertname="StreamnbUnfamiliarTraffic", job="sick", severity="warning"}'
            value: 1

  - name: strays keep coming, and one came once
    interval: 5m
    input_series:
      - *always
      - series: streamnb_stray_numbers_total{job="sick", feature="amount"}
        values: 0+2x12
      - series: streamnb_stray_numbers_total{job="sick", feature="age"}
        values: 0x6 1x6
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - labels: '{alertname="StreamnbStrayNumbers", feature="amount", job="sick", severity="warning"}'
            value: 1

  - name: windows stop ending, and a long one fills slowly
    interval: 5m
    input_series:
      - *always
      - series: streamnb_pending_events{job="sick"}
        values: 100000x288 300000x24
      - series: streamnb_pending_events{job="well"}
        values: 1000000+1000x313
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 1545m
        exp_samples:
          - labels: '{alertname="StreamnbPendingGrows", job="sick", severity="warning"}'
            value: 1

  - name: the refinement stops deciding, and one never did
    interval: 5m
    input_series:
      - *always
      - series: streamnb_model_refined{job="sick"}
        values: 1x200 0x24
      - series: streamnb_model_refined{job="well"}
        values: 0x225
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 1080m
        exp_samples:
          - labels: '{alertname="StreamnbRefinementStopped", job="sick", severity="info"}'
            value: 1

  - name: an API stops, and one was never started
    interval: 15m
    input_series:
      - *always
      - series: up{job="streamnb-api", instance="sick"}
        values: 1x3 0x7
      - series: up{job="streamnb-api", instance="unused"}
        values: 0x11
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 150m
        exp_samples:
          - labels: '{alertname="StreamnbApiDown", instance="sick", job="streamnb-api", severity="critical"}'
            value: 1

  - name: an API loses Kafka
    interval: 15m
    input_series:
      - *always
      - series: streamnb_api_following{instance="sick"}
        values: 0x10
      - series: streamnb_api_following{instance="well"}
        values: 1x4 0 1x4
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 120m
        exp_samples:
          - labels: '{alertname="StreamnbApiNotFollowing", instance="sick", severity="warning"}'
            value: 1
