# Alerts on the metrics that resolvkeep-metrics.timer writes. Add this file to Prometheus's rule_files.
groups:
  - name: resolvkeep
    rules:
      - alert: ResolvkeepFailure
        expr: resolvkeep_ok == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Names may not resolve on {{ $labels.instance }}: run `resolvkeep status` there"

      - alert: ResolvkeepWarning
        expr: resolvkeep_warnings{severity="warning"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has the warning {{ $labels.code }}"

      - alert: ResolvkeepFileOftenWrong
        expr: resolvkeep_file_wrong_ratio > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A program keeps rewriting resolv.conf on {{ $labels.instance }}: run `resolvkeep trace` there"

      - alert: ResolvkeepMetricsStale
        expr: time() - resolvkeep_checked_timestamp_seconds > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The metrics of {{ $labels.instance }} are old: see `systemctl status resolvkeep-metrics` there"

      # A scraped host without metrics, in a job where some host has or had them. Or no host has any.
      # If only some hosts of a job run resolvkeep, narrow `up` to those.
      - alert: ResolvkeepMetricsAbsent
        expr: |
          (
            up == 1
              and on (job) (
                max_over_time(resolvkeep_ok[1d]) or on (job, instance) node_textfile_mtime_seconds{file=~".*resolvkeep.prom"}
              )
              unless on (job, instance) resolvkeep_ok
          ) or absent(resolvkeep_ok)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: 'No metrics come from {{ or $labels.instance "any host" }}: enable resolvkeep-metrics.timer'
