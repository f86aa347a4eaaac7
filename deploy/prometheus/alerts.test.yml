# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: Polls stop, and then the process dies
    interval: 1m
    input_series:
      - {series: 'deadpan_reddit_last_poll_timestamp_seconds{job="ingest"}', values: 60+60x10 660x3 stale}
      - {series: 'deadpan_reddit_last_poll_timestamp_seconds{job="work"}', values: 0x30}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanIngestStalled", alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="DeadpanIngestStalled", alertstate="firing"})
        eval_time: 25m
        exp_samples: [{value: 1}]

  - name: One instance stops answering, and another goes on
    interval: 1m
    input_series:
      - {series: 'deadpan_lemmy_last_poll_timestamp_seconds{host="a.example"}', values: 60+60x30}
      - {series: 'deadpan_lemmy_last_poll_timestamp_seconds{host="b.example"}', values: 60x30}
      - {series: 'deadpan_discourse_last_poll_timestamp_seconds{host="c.example"}', values: 60x30}
    promql_expr_test:
      - expr: count by (host) (ALERTS{alertname="DeadpanIngestStalled", alertstate="firing"})
        eval_time: 25m
        exp_samples: [{labels: '{host="b.example"}', value: 1}, {labels: '{host="c.example"}', value: 1}]

  - name: Nothing polls, as when another producer feeds us
    interval: 1m
    input_series:
      - {series: 'deadpan_reddit_last_poll_timestamp_seconds{job="work"}', values: 0x30}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanIngestStalled", alertstate="firing"})
        eval_time: 25m
        exp_samples: []

  - name: The last worker goes
    interval: 1m
    input_series:
      - {series: 'deadpan_consumer_lag{source="live"}', values: 0x10 stale}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanNoWorkerUp", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count(ALERTS{alertname="DeadpanNoWorkerUp", alertstate="firing"})
        eval_time: 16m
        exp_samples: [{value: 1}]

  - name: Backfill lag is fine, growing live lag is not, and shrinking lag is
    interval: 1m
    input_series:
      - {series: 'deadpan_consumer_lag{source="backfill"}', values: 0+9000x90}
      - {series: 'deadpan_consumer_lag{source="live"}', values: 0x30 0+500x30 15000-100x30}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanLagGrowing", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
      - expr: count(ALERTS{alertname="DeadpanLagGrowing", alertstate="firing"})
        eval_time: 55m
        exp_samples: [{value: 1}]
      - expr: count(ALERTS{alertname="DeadpanLagGrowing", alertstate="firing"})
        eval_time: 80m
        exp_samples: []

  - name: Only live rejections count
    interval: 1m
    input_series:
      - {series: 'deadpan_comments_total{source="backfill", outcome="rejected"}', values: 0+50x40}
      - {series: 'deadpan_comments_total{source="live", outcome="rejected"}', values: 0x20 3x20}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanDeadLetters", alertstate="firing"})
        eval_time: 19m
        exp_samples: []
      - expr: count(ALERTS{alertname="DeadpanDeadLetters", alertstate="firing"})
        eval_time: 25m
        exp_samples: [{value: 1}]

  - name: More traffic and a backfill are no jump, and a higher share is
    interval: 10m
    input_series:
      - {series: 'deadpan_score_count{source="live"}', values: 0+1000x36 41000+5000x24}
      - {series: 'deadpan_flags_total{source="live", cause="score"}', values: 0+10x36 410+50x11 1460+500x12}
      - {series: 'deadpan_flags_total{source="backfill", cause="score"}', values: 0x36 0+9000x24}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanFlagRateJumped", alertstate="firing"})
        eval_time: 7h30m
        exp_samples: []
      - expr: count(ALERTS{alertname="DeadpanFlagRateJumped", alertstate="firing"})
        eval_time: 9h
        exp_samples: [{value: 1}]

  - name: Recall goes from a fifth to a fiftieth
    interval: 1h
    input_series:
      - {series: 'deadpan_marked_comments_total{source="live", caught="true"}', values: 0+20x48 962+2x26}
      - {series: 'deadpan_marked_comments_total{source="live", caught="false"}', values: 0+80x48 3938+98x26}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanLiveRecallFalling", alertstate="firing"})
        eval_time: 48h
        exp_samples: []
      - expr: count(ALERTS{alertname="DeadpanLiveRecallFalling", alertstate="firing"})
        eval_time: 72h
        exp_samples: [{value: 1}]

  - name: A job that had a GPU comes back without one
    interval: 1m
    input_series:
      - {series: 'deadpan_model_info{job="a", instance="1", device="cuda"}', values: 1x10 stale}
      - {series: 'deadpan_model_info{job="a", instance="2", device="cpu"}', values: _x12 1x20}
      - {series: 'deadpan_model_info{job="b", instance="3", device="cpu"}', values: 1x30}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanFellBackToCpu", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count(ALERTS{alertname="DeadpanFellBackToCpu", alertstate="firing"})
        eval_time: 25m
        exp_samples: [{value: 1}]

  - name: A job named for its GPU never had one
    interval: 1m
    input_series:
      - {series: 'deadpan_model_info{job="deadpan-work-gpu", device="cpu"}', values: 1x10}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanFellBackToCpu", alertstate="firing"})
        eval_time: 8m
        exp_samples: [{value: 1}]

  - name: One failure passes, and a lasting outage does not
    interval: 1m
    input_series:
      - {series: 'deadpan_outages_total{server="database"}', values: 0x3 1x15 1+4x20}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanServerUnreachable", alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="DeadpanServerUnreachable", alertstate="firing"})
        eval_time: 35m
        exp_samples: [{value: 1}]

  - name: A worker reports a loss from its first scrape
    interval: 1m
    input_series:
      - {series: 'deadpan_lost_offsets_total', values: _x5 50x90}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanOffsetsLost", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{value: 1}]
      - expr: count(ALERTS{alertname="DeadpanOffsetsLost", alertstate="firing"})
        eval_time: 80m
        exp_samples: []

  - name: Expiry falls behind
    interval: 1m
    input_series:
      - {series: 'deadpan_expiry_lag_seconds', values: 0x5 7200x40}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanExpiryBehind", alertstate="firing"})
        eval_time: 20m
        exp_samples: []
      - expr: count(ALERTS{alertname="DeadpanExpiryBehind", alertstate="firing"})
        eval_time: 40m
        exp_samples: [{value: 1}]

  - name: An edit is refused
    interval: 1m
    input_series:
      - {series: 'deadpan_policy_broken', values: 0x5 1x10}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanPolicyBroken", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count(ALERTS{alertname="DeadpanPolicyBroken", alertstate="firing"})
        eval_time: 12m
        exp_samples: [{value: 1}]

  - name: One worker stops with comments waiting, one can't tell, one is busy and one is idle
    interval: 1m
    input_series:
      - {series: 'deadpan_consumer_lag{job="work", instance="stuck", source="live"}', values: 5x30}
      - {series: 'deadpan_comments_total{job="work", instance="stuck", source="live", outcome="scored"}', values: 0+10x10 100x19}
      - {series: 'deadpan_consumer_lag{job="work", instance="blind", source="live"}', values: 0x10 NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN}
      - {series: 'deadpan_comments_total{job="work", instance="blind", source="live", outcome="scored"}', values: 7x30}
      - {series: 'deadpan_consumer_lag{job="work", instance="busy", source="live"}', values: 5x30}
      - {series: 'deadpan_comments_total{job="work", instance="busy", source="live", outcome="scored"}', values: 0+10x30}
      - {series: 'deadpan_consumer_lag{job="work", instance="idle", source="live"}', values: 0x30}
      - {series: 'deadpan_comments_total{job="work", instance="idle", source="live", outcome="scored"}', values: 7x30}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanNothingScored", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count(ALERTS{alertname="DeadpanNothingScored", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 2}]

  - name: Deletion checks stop, while a process that makes none reports 0
    interval: 1m
    input_series:
      - {series: 'deadpan_deletion_check_due_timestamp_seconds{job="ingest"}', values: 300+60x20 1500x60}
      - {series: 'deadpan_deletion_check_due_timestamp_seconds{job="work"}', values: 0x80}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanDeletionChecksStopped", alertstate="firing"})
        eval_time: 50m
        exp_samples: []
      - expr: count(ALERTS{alertname="DeadpanDeletionChecksStopped", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{value: 1}]

  - name: A worker finds that the database was restored
    interval: 1m
    input_series:
      - {series: 'deadpan_rewound_offsets_total', values: 0x10 40x90}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanDatabaseRewound", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count(ALERTS{alertname="DeadpanDatabaseRewound", alertstate="firing"})
        eval_time: 12m
        exp_samples: [{value: 1}]
      - expr: count(ALERTS{alertname="DeadpanDatabaseRewound", alertstate="firing"})
        eval_time: 80m
        exp_samples: []

  - name: A webhook goes down, on a day when a cap held some back
    interval: 1m
    input_series:
      - {series: 'deadpan_unsent_deliveries{destination="a", state="waiting"}', values: 0x30 3x30}
      - {series: 'deadpan_unsent_deliveries{destination="b", state="daily_cap"}', values: 9x60}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadpanDeliveriesFailing", alertstate="firing"})
        eval_time: 40m
        exp_samples: []
      - expr: count(ALERTS{alertname="DeadpanDeliveriesFailing", alertstate="firing"})
        eval_time: 50m
        exp_samples: [{value: 1}]
