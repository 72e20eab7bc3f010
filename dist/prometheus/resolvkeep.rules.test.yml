# For `promtool test rules`. Each host is named for its fault, and only those that last may fire.
rule_files: [resolvkeep.rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'resolvkeep_ok{job="node",instance="healthy"}', values: 1x60}
      - {series: 'resolvkeep_ok{job="node",instance="blip"}', values: 1x5 0x2 1x52}
      - {series: 'resolvkeep_ok{job="node",instance="failed"}', values: 1x5 0x55}
      - {series: 'resolvkeep_ok{job="node",instance="lost"}', values: 1x5 stale}
      - {series: 'resolvkeep_ok{job="node",instance="off"}', values: 1x5 stale}
      - {series: 'up{job="node",instance="healthy"}', values: 1x60}
      - {series: 'up{job="node",instance="lost"}', values: 1x60}
      - {series: 'up{job="node",instance="empty"}', values: 1x60}
      - {series: 'up{job="node",instance="never"}', values: 1x60}
      - {series: 'up{job="other",instance="unrelated"}', values: 1x60}
      - {series: 'up{job="node",instance="off"}', values: 1x5 0x55}
      - {series: 'node_textfile_mtime_seconds{job="node",instance="empty",file="/var/lib/prometheus/node-exporter/resolvkeep.prom"}', values: 0+60x60}
      - {series: 'resolvkeep_checked_timestamp_seconds{job="node",instance="healthy"}', values: 0+60x60}
      - {series: 'resolvkeep_checked_timestamp_seconds{job="node",instance="stale"}', values: 0x60}
      - {series: 'resolvkeep_warnings{job="node",instance="warned",code="fight",severity="warning"}', values: 1x60}
      - {series: 'resolvkeep_warnings{job="node",instance="failed",code="resolver-down",severity="failure"}', values: 1x60}
      - {series: 'resolvkeep_file_wrong_ratio{job="node",instance="healthy"}', values: 0.001x60}
      - {series: 'resolvkeep_file_wrong_ratio{job="node",instance="rewritten"}', values: 0.2x60}
    alert_rule_test:
      - eval_time: 8m
        alertname: ResolvkeepFailure
        exp_alerts: []
      - eval_time: 12m
        alertname: ResolvkeepFailure
        exp_alerts:
          - exp_labels: {job: node, instance: failed, severity: critical}
            exp_annotations:
              summary: "Names may not resolve on failed: run `resolvkeep status` there"
      - eval_time: 40m
        alertname: ResolvkeepWarning
        exp_alerts:
          - exp_labels: {job: node, instance: warned, severity: warning, code: fight}
            exp_annotations:
              summary: "warned has the warning fight"
      - eval_time: 40m
        alertname: ResolvkeepFileOftenWrong
        exp_alerts:
          - exp_labels: {job: node, instance: rewritten, severity: warning}
            exp_annotations:
              summary: "A program keeps rewriting resolv.conf on rewritten: run `resolvkeep trace` there"
      - eval_time: 40m
        alertname: ResolvkeepMetricsStale
        exp_alerts:
          - exp_labels: {job: node, instance: stale, severity: critical}
            exp_annotations:
              summary: "The metrics of stale are old: see `systemctl status resolvkeep-metrics` there"
      - eval_time: 40m
        alertname: ResolvkeepMetricsAbsent
        exp_alerts:
          - exp_labels: {job: node, instance: lost, severity: critical}
            exp_annotations:
              summary: "No metrics come from lost: enable resolvkeep-metrics.timer"
          - exp_labels: {job: node, instance: empty, severity: critical}
            exp_annotations:
              summary: "No metrics come from empty: enable resolvkeep-metrics.timer"
          - exp_labels: {job: node, instance: never, severity: critical}
            exp_annotations:
              summary: "No metrics come from never: enable resolvkeep-metrics.timer"

  - interval: 1m
    input_series:
      - {series: 'up{job="node",instance="unrelated"}', values: 1x60}
    alert_rule_test:
      - eval_time: 15m
        alertname: ResolvkeepMetricsAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No metrics come from any host: enable resolvkeep-metrics.timer"
