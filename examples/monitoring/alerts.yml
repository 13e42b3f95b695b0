# Alerts for streamsql. Fit the thresholds to your load.
groups:
  - name: streamsql-server
    rules:
      - alert: StreamSQLDown
        expr: up{job="streamsql"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
          description: The server is down or still recovering, or Prometheus is not let in.

      - alert: StreamSQLStalled
        expr: streamsql_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The engine of {{ $labels.instance }} does not answer.
          description: Look at the disk, on which a checkpoint may be stuck.

      - alert: StreamSQLStorageFailed
        expr: streamsql_storage_failed == 1
        labels: {severity: critical}
        annotations:
          summary: The storage of {{ $labels.instance }} has failed.
          description: Any write returns the cause. Mend that, and restart the server.

      - alert: StreamSQLDiskLow
        expr: streamsql_disk_low == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A lack of disk pauses the input of {{ $labels.instance }}.
          description: Free some space. streamsql.storage says what takes it.

      - alert: StreamSQLDiskFillingUp
        expr: predict_linear(streamsql_disk_free_bytes[1h], 4 * 3600) < 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The disk of {{ $labels.instance }} will be full within 4 hours.
          description: streamsql.storage says what takes it, and who keeps a backlog.

      - alert: StreamSQLCheckpointsStall
        expr: rate(streamsql_checkpoint_stalled_seconds_total[10m]) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Checkpoints hold up the steps of {{ $labels.instance }}.
          description: State may be spilling. Give the server more memory or a faster disk.

      - alert: StreamSQLConnectionsRefused
        expr: increase(streamsql_server_refused_connections_total[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no room for more clients."
          description: Close some sessions, or raise --max-connections.

  - name: streamsql-pipelines
    rules:
      - alert: StreamSQLObjectFailed
        expr: streamsql_failure_info and ignoring (sqlstate, status) streamsql_status{status="failed"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.object }} has failed with SQLSTATE {{ $labels.sqlstate }}.
          description: The system tables have the error. Mend its cause, and RESUME.

      - alert: StreamSQLSourceUnreachable
        expr: streamsql_status{kind=~"stream|table", status="retrying"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.object }} cannot be read.
          description: last_error in streamsql.sources has the cause.

      - alert: StreamSQLSinkStalled
        expr: |
          streamsql_sink_pending_age_seconds > 120
          unless ignoring (status) streamsql_status{status=~"paused|failed"} == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: The sink {{ $labels.object }} does not get its rows out.
          description: last_error in streamsql.sinks has the cause of an outage. Without one the target is too slow.

      # The engine still answers, and a step that never ends misses no target.
      - alert: StreamSQLStepStuck
        expr: max without (object, kind, cause, partition) (streamsql_waiting_seconds{cause="step"}) > 120
        labels: {severity: critical}
        annotations:
          summary: A step of {{ or $labels.culprit "a subscription" }} does not end, and holds up its pipeline.
          description: Look for a join that multiplies rows, or a function that blocks.

      - alert: StreamSQLOutboxNearlyFull
        expr: streamsql_sink_pending_bytes / streamsql_sink_pending_limit_bytes > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The outbox of {{ $labels.object }} is nearly full.
          description: A full one holds up the other readers of its input. Raise outbox_size, or PAUSE the sink.

      - alert: StreamSQLIdlePartition
        expr: |
          streamsql_waiting_seconds{cause="silence"} > 600
          and ignoring (cause, culprit, partition) streamsql_state_rows > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ with $labels.partition }}Partition {{ . }} of {{ end }}{{ $labels.culprit }} is silent, and holds the windows of {{ $labels.object }} open."
          description: Look at its producer, or give the stream an idle_timeout.

      - alert: StreamSQLSourceLagging
        expr: streamsql_source_lag_seconds > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.object }} is more than 5 minutes behind.
          description: waiting_for in streamsql.views says what holds its readers back.

      # A backlog that grows can still shrink for a moment.
      - alert: StreamSQLFallingBehind
        expr: avg_over_time((streamsql_catch_up_seconds == bool +Inf)[15m:1m]) > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The backlog of the {{ $labels.kind }} {{ $labels.object }} is not getting shorter.
          description: EXPLAIN ANALYZE marks its bottleneck.

      - alert: StreamSQLRetainedWAL
        expr: streamsql_source_retained_bytes > 10 * 1024 ^ 3
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The source of {{ $labels.object }} keeps more than 10 GiB for it.
          description: That can fill the disk of PostgreSQL. Resume the table, or drop it.

      # The target is for the 99th percentile.
      - alert: StreamSQLLatencyTargetMissed
        expr: rate(streamsql_latency_target_misses_total[10m]) / rate(streamsql_latency_seconds_count[10m]) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.object }} misses its latency target.
          description: EXPLAIN ANALYZE shows which stage is over its budget.

      # Hot keys are salted, so one is no trouble while its view keeps up.
      - alert: StreamSQLHotKey
        expr: streamsql_hot_key_share_ratio > 0.5 and streamsql_throughput_mode == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.object }} is behind, and one key has most of its rows.
          description: streamsql.hot_keys names the key.

      - alert: StreamSQLUnboundedState
        expr: |
          streamsql_state_rows > 1e6
          and delta(streamsql_state_rows[1h]) > 0
          and streamsql_state_unbounded == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The state of the {{ $labels.kind }} {{ $labels.object }} grows without bound.
          description: Give its query a window, or a state_ttl.

      # The second half is for an object that has rejects by its first scrape.
      - alert: StreamSQLRowsRejected
        expr: |
          increase(streamsql_rejected_rows_total[10m]) > 0
          or (streamsql_rejected_rows_total > 0 unless last_over_time(streamsql_rejected_rows_total[1h] offset 10m))
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.object }} has rejected rows ({{ $labels.reason }}).
          description: streamsql.rejects has them, with the reasons.

      - alert: StreamSQLRowsLate
        expr: rate(streamsql_late_rows_total[10m]) / rate(streamsql_input_rows_total[10m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.object }} leaves out more than 1% of its rows as late.
          description: A longer watermark delay or allowed_lateness keeps more.
