# Rules on traffic read source="live" alone, so a backfill wakes no one.
groups:
  - name: deadpan
    rules:
      - alert: DeadpanIngestStalled
        # A process that doesn't poll reports 0. The day's memory covers an ingest that has died.
        expr: >-
          time() - (max(max_over_time(deadpan_reddit_last_poll_timestamp_seconds[1d])) > 0) > 300
          or time() - max by (host) (max_over_time(deadpan_lemmy_last_poll_timestamp_seconds[1d])) > 300
          or time() - max by (host) (max_over_time(deadpan_discourse_last_poll_timestamp_seconds[1d])) > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No poll of {{ or $labels.host "Reddit" }} has succeeded for five minutes.
          runbook: docs/runbook.md#deadpaningeststalled

      - alert: DeadpanNoWorkerUp
        expr: absent(deadpan_consumer_lag{source="live"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No worker is reading the comments topic.
          runbook: docs/runbook.md#deadpannoworkerup

      - alert: DeadpanLagGrowing
        # ">= 0" leaves out a worker whose lag is NaN, which would make the whole sum NaN.
        expr: >
          sum(deadpan_consumer_lag{source="live"} >= 0) > 1000
          and sum(deadpan_consumer_lag{source="live"} >= 0)
            > sum(deadpan_consumer_lag{source="live"} offset 5m >= 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Live comments are arriving faster than they are scored.
          runbook: docs/runbook.md#deadpanlaggrowing

      - alert: DeadpanNothingScored
        # NaN is not 0 either, so this also covers a worker that can't tell what is waiting.
        expr: >
          deadpan_consumer_lag{source="live"} != 0
          unless on (job, instance) increase(deadpan_comments_total{source="live"}[3m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Live comments are waiting for a worker, or may be, and it scores none.
          runbook: docs/runbook.md#deadpannothingscored

      - alert: DeadpanDeletionChecksStopped
        # A process that makes no checks reports 0.
        expr: time() - (max(max_over_time(deadpan_deletion_check_due_timestamp_seconds[1d])) > 0) > 1800
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The check for comments deleted on Reddit is half an hour late.
          runbook: docs/runbook.md#deadpandeletionchecksstopped

      - alert: DeadpanDeliveriesFailing
        expr: max by (destination) (deadpan_unsent_deliveries{state=~"waiting|ungraded|refused"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Notices or reports to {{ $labels.destination }} are waiting, or were refused.
          runbook: docs/runbook.md#deadpandeliveriesfailing

      - alert: DeadpanExpiryBehind
        expr: max(deadpan_expiry_lag_seconds) > 3600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Comments are being kept for over an hour past their retention.
          runbook: docs/runbook.md#deadpanexpirybehind

      - alert: DeadpanDeadLetters
        expr: sum(increase(deadpan_comments_total{source="live", outcome="rejected"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Live messages were rejected.
          runbook: docs/runbook.md#deadpandeadletters

      - alert: DeadpanFlagRateJumped
        expr: >
          sum(increase(deadpan_flags_total{source="live", cause="score"}[1h]))
            / sum(increase(deadpan_score_count{source="live"}[1h]))
          > 3 * sum(increase(deadpan_flags_total{source="live", cause="score"}[1d] offset 1h))
            / sum(increase(deadpan_score_count{source="live"}[1d] offset 1h))
          and sum(increase(deadpan_flags_total{source="live", cause="score"}[1h])) > 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The share of live comments flagged is three times the last day's.
          runbook: docs/runbook.md#deadpanflagratejumped

      - alert: DeadpanLiveRecallFalling
        expr: >
          sum(increase(deadpan_marked_comments_total{source="live", caught="true"}[1d]))
            / sum(increase(deadpan_marked_comments_total{source="live"}[1d]))
          < 0.5 * sum(increase(deadpan_marked_comments_total{source="live", caught="true"}[7d] offset 1d))
            / sum(increase(deadpan_marked_comments_total{source="live"}[7d] offset 1d))
          and sum(increase(deadpan_marked_comments_total{source="live"}[1d])) > 200
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The model catches under half the marked comments that it caught last week.
          runbook: docs/runbook.md#deadpanliverecallfalling

      - alert: DeadpanFellBackToCpu
        expr: >
          deadpan_model_info{device="cpu", job=~".*gpu.*"}
          or deadpan_model_info{device="cpu"} and on (job) max_over_time(deadpan_model_info{device="cuda"}[1d])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A worker that should have a GPU is scoring on the CPU.
          runbook: docs/runbook.md#deadpanfellbacktocpu

      - alert: DeadpanServerUnreachable
        expr: sum by (server) (increase(deadpan_outages_total[3m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A server keeps failing, and work is waiting for it.
          runbook: docs/runbook.md#deadpanserverunreachable

      - alert: DeadpanOffsetsLost
        # A worker finds the loss as it starts, often before its first scrape.
        expr: deadpan_lost_offsets_total > 0 unless deadpan_lost_offsets_total == deadpan_lost_offsets_total offset 1h
        labels: {severity: critical}
        annotations:
          summary: Kafka dropped messages before any worker read them.
          runbook: docs/runbook.md#deadpanoffsetslost

      - alert: DeadpanDatabaseRewound
        expr: deadpan_rewound_offsets_total > 0 unless deadpan_rewound_offsets_total == deadpan_rewound_offsets_total offset 1h
        labels: {severity: critical}
        annotations:
          summary: The database has lost commits, as in a restore, and erasures may be undone.
          runbook: docs/runbook.md#deadpandatabaserewound

      - alert: DeadpanPolicyBroken
        expr: max(deadpan_policy_broken) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The last edit of deadpan.toml was refused, and the old policy is in force.
          runbook: docs/runbook.md#deadpanpolicybroken
