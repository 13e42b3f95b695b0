# Run with: promtool test rules alerts_test.yml
#
# Each alert is quiet at first. Then it fires, but not for the series named "good".
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{instance="bad", job="streamsql"}', values: 0x20}
      - {series: 'up{instance="good", job="streamsql"}', values: 1 0 0 1x17}
      - {series: 'up{instance="other", job="node"}', values: 0x20}
    alert_rule_test:
      - {alertname: StreamSQLDown, eval_time: 4m, exp_alerts: []}
      - alertname: StreamSQLDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, job: streamsql, severity: critical}
            exp_annotations:
              summary: bad cannot be scraped.
              description: The server is down or still recovering, or Prometheus is not let in.

  - interval: 1m
    input_series:
      - {series: 'streamsql_up{instance="bad"}', values: 0x10}
      - {series: 'streamsql_up{instance="good"}', values: 1 1 1 0 1x6}
    alert_rule_test:
      - {alertname: StreamSQLStalled, eval_time: 1m, exp_alerts: []}
      - alertname: StreamSQLStalled
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: The engine of bad does not answer.
              description: Look at the disk, on which a checkpoint may be stuck.

  - interval: 1m
    input_series:
      - {series: 'streamsql_storage_failed{instance="bad"}', values: 0 0 1x5}
      - {series: 'streamsql_storage_failed{instance="good"}', values: 0x7}
    alert_rule_test:
      - {alertname: StreamSQLStorageFailed, eval_time: 1m, exp_alerts: []}
      - alertname: StreamSQLStorageFailed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: The storage of bad has failed.
              description: Any write returns the cause. Mend that, and restart the server.

  - interval: 1m
    input_series:
      - {series: 'streamsql_disk_low{instance="bad"}', values: 1x5}
      - {series: 'streamsql_disk_low{instance="good"}', values: 0 0 1 0 0 0}
    alert_rule_test:
      - {alertname: StreamSQLDiskLow, eval_time: 0m, exp_alerts: []}
      - alertname: StreamSQLDiskLow
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: A lack of disk pauses the input of bad.
              description: Free some space. streamsql.storage says what takes it.

  - interval: 1m
    input_series:
      - {series: 'streamsql_disk_free_bytes{instance="bad"}', values: 10000-100x60}
      - {series: 'streamsql_disk_free_bytes{instance="good"}', values: 10000-1x60}
    alert_rule_test:
      - {alertname: StreamSQLDiskFillingUp, eval_time: 20m, exp_alerts: []}
      - alertname: StreamSQLDiskFillingUp
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: The disk of bad will be full within 4 hours.
              description: streamsql.storage says what takes it, and who keeps a backlog.

  - interval: 1m
    input_series:
      - {series: 'streamsql_checkpoint_stalled_seconds_total{instance="bad"}', values: 0+30x30}
      - {series: 'streamsql_checkpoint_stalled_seconds_total{instance="good"}', values: 0+1x30}
    alert_rule_test:
      - {alertname: StreamSQLCheckpointsStall, eval_time: 10m, exp_alerts: []}
      - alertname: StreamSQLCheckpointsStall
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: Checkpoints hold up the steps of bad.
              description: State may be spilling. Give the server more memory or a faster disk.

  - interval: 1m
    input_series:
      - {series: 'streamsql_server_refused_connections_total{instance="bad"}', values: 0+2x20}
      - {series: 'streamsql_server_refused_connections_total{instance="good"}', values: 0x7 1x12}
    alert_rule_test:
      - {alertname: StreamSQLConnectionsRefused, eval_time: 4m, exp_alerts: []}
      - alertname: StreamSQLConnectionsRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: bad has no room for more clients.
              description: Close some sessions, or raise --max-connections.

  - interval: 1m
    input_series:
      - {series: 'streamsql_failure_info{kind="sink", object="bad", sqlstate="28000"}', values: 1x5}
      - {series: 'streamsql_failure_info{kind="sink", object="good", sqlstate="28000"}', values: 1x5}
      - {series: 'streamsql_status{kind="sink", object="bad", status="failed"}', values: 1x5}
      - {series: 'streamsql_status{kind="sink", object="good", status="failed"}', values: 0x5}
    alert_rule_test:
      - {alertname: StreamSQLObjectFailed, eval_time: 0m, exp_alerts: []}
      - alertname: StreamSQLObjectFailed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {kind: sink, object: bad, sqlstate: "28000", severity: critical}
            exp_annotations:
              summary: The sink bad has failed with SQLSTATE 28000.
              description: The system tables have the error. Mend its cause, and RESUME.

  - interval: 1m
    input_series:
      - {series: 'streamsql_status{kind="stream", object="bad", status="retrying"}', values: 1x10}
      - {series: 'streamsql_status{kind="stream", object="good", status="retrying"}', values: 1 1 1 0x7}
      - {series: 'streamsql_status{kind="sink", object="out", status="retrying"}', values: 1x10}
    alert_rule_test:
      - {alertname: StreamSQLSourceUnreachable, eval_time: 4m, exp_alerts: []}
      - alertname: StreamSQLSourceUnreachable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {kind: stream, object: bad, status: retrying, severity: critical}
            exp_annotations:
              summary: The stream bad cannot be read.
              description: last_error in streamsql.sources has the cause.

  - interval: 1m
    input_series:
      - {series: 'streamsql_sink_pending_age_seconds{kind="sink", object="bad"}', values: 0+60x10}
      - {series: 'streamsql_sink_pending_age_seconds{kind="sink", object="good"}', values: 1x10}
      - {series: 'streamsql_sink_pending_age_seconds{kind="sink", object="paused"}', values: 0+60x10}
      - {series: 'streamsql_status{kind="sink", object="paused", status="paused"}', values: 1x10}
      - {series: 'streamsql_status{kind="sink", object="bad", status="paused"}', values: 0x10}
    alert_rule_test:
      - {alertname: StreamSQLSinkStalled, eval_time: 4m, exp_alerts: []}
      - alertname: StreamSQLSinkStalled
        eval_time: 7m
        exp_alerts:
          - exp_labels: {kind: sink, object: bad, severity: critical}
            exp_annotations:
              summary: The sink bad does not get its rows out.
              description: last_error in streamsql.sinks has the cause of an outage. Without one the target is too slow.

  - interval: 1m
    input_series:
      - {series: 'streamsql_waiting_seconds{kind="view", object="bad", cause="step", culprit="bad"}', values: 0+60x10}
      - {series: 'streamsql_waiting_seconds{kind="view", object="beside", cause="step", culprit="bad"}', values: 0+60x10}
      - {series: 'streamsql_waiting_seconds{kind="view", object="good", cause="step", culprit="good"}', values: 3x10}
    alert_rule_test:
      - {alertname: StreamSQLStepStuck, eval_time: 2m, exp_alerts: []}
      - alertname: StreamSQLStepStuck
        eval_time: 3m
        exp_alerts:
          - exp_labels: {culprit: bad, severity: critical}
            exp_annotations:
              summary: A step of bad does not end, and holds up its pipeline.
              description: Look for a join that multiplies rows, or a function that blocks.

  - interval: 1m
    input_series:
      - {series: 'streamsql_sink_pending_bytes{kind="sink", object="bad"}', values: 90x10}
      - {series: 'streamsql_sink_pending_bytes{kind="sink", object="good"}', values: 70x10}
      - {series: 'streamsql_sink_pending_limit_bytes{kind="sink", object="bad"}', values: 100x10}
      - {series: 'streamsql_sink_pending_limit_bytes{kind="sink", object="good"}', values: 100x10}
    alert_rule_test:
      - {alertname: StreamSQLOutboxNearlyFull, eval_time: 4m, exp_alerts: []}
      - alertname: StreamSQLOutboxNearlyFull
        eval_time: 6m
        exp_alerts:
          - exp_labels: {kind: sink, object: bad, severity: warning}
            exp_annotations:
              summary: The outbox of bad is nearly full.
              description: A full one holds up the other readers of its input. Raise outbox_size, or PAUSE the sink.

  - interval: 1m
    input_series:
      - {series: 'streamsql_waiting_seconds{kind="view", object="bad", cause="silence", culprit="clicks", partition="3"}', values: 0+60x20}
      - {series: 'streamsql_waiting_seconds{kind="view", object="good", cause="silence", culprit="clicks", partition="3"}', values: 0+60x20}
      - {series: 'streamsql_state_rows{kind="view", object="bad"}', values: 5x20}
      - {series: 'streamsql_state_rows{kind="view", object="good"}', values: 0x20}
    alert_rule_test:
      - {alertname: StreamSQLIdlePartition, eval_time: 9m, exp_alerts: []}
      - alertname: StreamSQLIdlePartition
        eval_time: 11m
        exp_alerts:
          - exp_labels: {kind: view, object: bad, cause: silence, culprit: clicks, partition: "3", severity: warning}
            exp_annotations:
              summary: Partition 3 of clicks is silent, and holds the windows of bad open.
              description: Look at its producer, or give the stream an idle_timeout.

  - interval: 1m
    input_series:
      - {series: 'streamsql_source_lag_seconds{kind="stream", object="bad"}', values: 400x20}
      - {series: 'streamsql_source_lag_seconds{kind="stream", object="good"}', values: 200x20}
    alert_rule_test:
      - {alertname: StreamSQLSourceLagging, eval_time: 9m, exp_alerts: []}
      - alertname: StreamSQLSourceLagging
        eval_time: 11m
        exp_alerts:
          - exp_labels: {kind: stream, object: bad, severity: warning}
            exp_annotations:
              summary: The stream bad is more than 5 minutes behind.
              description: waiting_for in streamsql.views says what holds its readers back.

  - interval: 1m
    input_series:
      - {series: 'streamsql_catch_up_seconds{kind="view", object="bad"}', values: Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf 60 Inf Inf Inf Inf Inf Inf Inf Inf Inf}
      - {series: 'streamsql_catch_up_seconds{kind="view", object="good"}', values: 1200-60x20}
    alert_rule_test:
      - {alertname: StreamSQLFallingBehind, eval_time: 14m, exp_alerts: []}
      - alertname: StreamSQLFallingBehind
        eval_time: 18m
        exp_alerts:
          - exp_labels: {kind: view, object: bad, severity: warning}
            exp_annotations:
              summary: The backlog of the view bad is not getting shorter.
              description: EXPLAIN ANALYZE marks its bottleneck.

  - interval: 1m
    input_series:
      - {series: 'streamsql_source_retained_bytes{kind="table", object="bad"}', values: 11000000000x20}
      - {series: 'streamsql_source_retained_bytes{kind="table", object="good"}', values: 9000000000x20}
    alert_rule_test:
      - {alertname: StreamSQLRetainedWAL, eval_time: 14m, exp_alerts: []}
      - alertname: StreamSQLRetainedWAL
        eval_time: 16m
        exp_alerts:
          - exp_labels: {kind: table, object: bad, severity: warning}
            exp_annotations:
              summary: The source of bad keeps more than 10 GiB for it.
              description: That can fill the disk of PostgreSQL. Resume the table, or drop it.

  - interval: 1m
    input_series:
      - {series: 'streamsql_latency_target_misses_total{kind="view", object="bad"}', values: 0+20x30}
      - {series: 'streamsql_latency_target_misses_total{kind="view", object="good"}', values: 0+5x30}
      - {series: 'streamsql_latency_seconds_count{kind="view", object="bad"}', values: 0+1000x30}
      - {series: 'streamsql_latency_seconds_count{kind="view", object="good"}', values: 0+1000x30}
    alert_rule_test:
      - {alertname: StreamSQLLatencyTargetMissed, eval_time: 10m, exp_alerts: []}
      - alertname: StreamSQLLatencyTargetMissed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {kind: view, object: bad, severity: warning}
            exp_annotations:
              summary: The view bad misses its latency target.
              description: EXPLAIN ANALYZE shows which stage is over its budget.

  - interval: 1m
    input_series:
      - {series: 'streamsql_hot_key_share_ratio{kind="view", object="bad"}', values: 0.9x20}
      - {series: 'streamsql_hot_key_share_ratio{kind="view", object="good"}', values: 0.9x20}
      - {series: 'streamsql_throughput_mode{kind="view", object="bad"}', values: 1x20}
      - {series: 'streamsql_throughput_mode{kind="view", object="good"}', values: 0x20}
    alert_rule_test:
      - {alertname: StreamSQLHotKey, eval_time: 14m, exp_alerts: []}
      - alertname: StreamSQLHotKey
        eval_time: 16m
        exp_alerts:
          - exp_labels: {kind: view, object: bad, severity: info}
            exp_annotations:
              summary: The view bad is behind, and one key has most of its rows.
              description: streamsql.hot_keys names the key.

  - interval: 1m
    input_series:
      - {series: 'streamsql_state_rows{kind="view", object="bad"}', values: 2000000+100x70}
      - {series: 'streamsql_state_rows{kind="view", object="good"}', values: 2000000+100x70}
      - {series: 'streamsql_state_unbounded{kind="view", object="bad"}', values: 1x70}
      - {series: 'streamsql_state_unbounded{kind="view", object="good"}', values: 0x70}
      - {series: 'streamsql_state_rows{kind="view", object="steady"}', values: 2000000x70}
      - {series: 'streamsql_state_unbounded{kind="view", object="steady"}', values: 1x70}
    alert_rule_test:
      - {alertname: StreamSQLUnboundedState, eval_time: 50m, exp_alerts: []}
      - alertname: StreamSQLUnboundedState
        eval_time: 65m
        exp_alerts:
          - exp_labels: {kind: view, object: bad, severity: warning}
            exp_annotations:
              summary: The state of the view bad grows without bound.
              description: Give its query a window, or a state_ttl.

  - interval: 1m
    input_series:
      - {series: 'streamsql_rejected_rows_total{kind="stream", object="bad", reason="decode"}', values: 0x19 1x10}
      - {series: 'streamsql_rejected_rows_total{kind="stream", object="good", reason="decode"}', values: 7x30}
      - {series: 'streamsql_rejected_rows_total{kind="stream", object="new", reason="decode"}', values: _x20 1x10}
    alert_rule_test:
      - {alertname: StreamSQLRowsRejected, eval_time: 15m, exp_alerts: []}
      - alertname: StreamSQLRowsRejected
        eval_time: 25m
        exp_alerts:
          - exp_labels: {kind: stream, object: bad, reason: decode, severity: warning}
            exp_annotations:
              summary: The stream bad has rejected rows (decode).
              description: streamsql.rejects has them, with the reasons.
          - exp_labels: {kind: stream, object: new, reason: decode, severity: warning}
            exp_annotations:
              summary: The stream new has rejected rows (decode).
              description: streamsql.rejects has them, with the reasons.

  - interval: 1m
    input_series:
      - {series: 'streamsql_late_rows_total{kind="view", object="bad"}', values: 0+20x30}
      - {series: 'streamsql_late_rows_total{kind="view", object="good"}', values: 0+5x30}
      - {series: 'streamsql_input_rows_total{kind="view", object="bad"}', values: 0+1000x30}
      - {series: 'streamsql_input_rows_total{kind="view", object="good"}', values: 0+1000x30}
    alert_rule_test:
      - {alertname: StreamSQLRowsLate, eval_time: 5m, exp_alerts: []}
      - alertname: StreamSQLRowsLate
        eval_time: 15m
        exp_alerts:
          - exp_labels: {kind: view, object: bad, severity: warning}
            exp_annotations:
              summary: The view bad leaves out more than 1% of its rows as late.
              description: A longer watermark delay or allowed_lateness keeps more.
