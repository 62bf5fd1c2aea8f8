# Each alert has a history in which it fires and one, just short of it, in which it does not.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: Everything is just within its threshold
    interval: 1m
    input_series:
      - {series: 'store_up{store="database"}', values: 1x20}
      - {series: 'fanout_latency_seconds_bucket{process="a", le="30.0"}', values: 0+995x20}
      - {series: 'fanout_latency_seconds_bucket{process="a", le="60.0"}', values: 0+1000x20}
      - {series: 'fanout_latency_seconds_bucket{process="a", le="+Inf"}', values: 0+1000x20}
      - {series: 'fanout_latency_seconds_count{process="a"}', values: 0+1000x20}
      - {series: 'timeline_fetch_latency_seconds_bucket{process="a", le="0.1"}', values: 0+995x20}
      - {series: 'timeline_fetch_latency_seconds_bucket{process="a", le="0.2"}', values: 0+1000x20}
      - {series: 'timeline_fetch_latency_seconds_bucket{process="a", le="+Inf"}', values: 0+1000x20}
      - {series: 'timeline_fetch_latency_seconds_count{process="a"}', values: 0+1000x20}
      - {series: 'timeline_cache_hit_total', values: 0+81x20}
      - {series: 'timeline_cache_miss_total', values: 0+19x20}
      - {series: 'fanout_queue_depth{instance="a"}', values: 100000x20}
      - {series: 'fanout_queue_depth{instance="b"}', values: 100000x20}
      - {series: 'outbox_oldest_seconds{consumer="timeline"}', values: 30x20}
      - {series: 'outbox_oldest_seconds{consumer="upkeep"}', values: 900x20}
      - {series: 'search_index_lag_seconds', values: 300x20}
      - {series: 'outbox_parked_entries{consumer="timeline"}', values: 0x20}
      - {series: 'graphql_errors_total{code="INTERNAL"}', values: 3x20}
      - {series: 'graphql_errors_total{code="NOT_FOUND"}', values: 0+50x20}
      - {series: 'store_up{store="cache"}', values: 1x18 0 0}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: A few cold readers on a quiet night
    interval: 1m
    input_series:
      - {series: 'store_up{store="database"}', values: 1x20}
      - {series: 'timeline_cache_hit_total', values: 0+1x20}
      - {series: 'timeline_cache_miss_total', values: 0+9x20}
      - {series: 'timeline_fetch_latency_seconds_bucket{process="a", le="0.1"}', values: 0+1x20}
      - {series: 'timeline_fetch_latency_seconds_bucket{process="a", le="0.2"}', values: 0+10x20}
      - {series: 'timeline_fetch_latency_seconds_bucket{process="a", le="+Inf"}', values: 0+10x20}
      - {series: 'timeline_fetch_latency_seconds_count{process="a"}', values: 0+10x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: One of two workers is slow for 4% of its posts
    interval: 1m
    input_series:
      - {series: 'store_up{store="database"}', values: 1x20}
      - {series: 'fanout_latency_seconds_bucket{process="a", le="30.0"}', values: 0+1000x20}
      - {series: 'fanout_latency_seconds_bucket{process="a", le="60.0"}', values: 0+1000x20}
      - {series: 'fanout_latency_seconds_bucket{process="a", le="+Inf"}', values: 0+1000x20}
      - {series: 'fanout_latency_seconds_count{process="a"}', values: 0+1000x20}
      - {series: 'fanout_latency_seconds_bucket{process="b", le="30.0"}', values: 0+960x20}
      - {series: 'fanout_latency_seconds_bucket{process="b", le="60.0"}', values: 0+1000x20}
      - {series: 'fanout_latency_seconds_bucket{process="b", le="+Inf"}', values: 0+1000x20}
      - {series: 'fanout_latency_seconds_count{process="b"}', values: 0+1000x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="FanoutSlow"}', value: 1}

  - name: No worker runs
    interval: 1m
    input_series:
      - {series: 'store_up{store="database"}', values: 1x20}
      - {series: 'outbox_oldest_seconds{consumer="timeline"}', values: 0+60x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="FanoutStalled"}', value: 1}

  - name: The backlog is over 100,000
    interval: 1m
    input_series:
      - {series: 'store_up{store="database"}', values: 1x20}
      - {series: 'fanout_queue_depth', values: 100001x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="FanoutBacklog"}', value: 1}

  - name: The hit rate is 79%
    interval: 1m
    input_series:
      - {series: 'store_up{store="database"}', values: 1x20}
      - {series: 'timeline_cache_hit_total', values: 0+79x20}
      - {series: 'timeline_cache_miss_total', values: 0+21x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="CacheHitRateLow"}', value: 1}

  - name: 2% of pages are slow
    interval: 1m
    input_series:
      - {series: 'store_up{store="database"}', values: 1x20}
      - {series: 'timeline_fetch_latency_seconds_bucket{process="a", le="0.1"}', values: 0+980x20}
      - {series: 'timeline_fetch_latency_seconds_bucket{process="a", le="0.2"}', values: 0+1000x20}
      - {series: 'timeline_fetch_latency_seconds_bucket{process="a", le="+Inf"}', values: 0+1000x20}
      - {series: 'timeline_fetch_latency_seconds_count{process="a"}', values: 0+1000x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="TimelineSlow"}', value: 1}

  - name: PostgreSQL is down
    interval: 1m
    input_series:
      - {series: 'store_up{store="database"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="DatabaseDown"}', value: 1}

  - name: The queue is down
    interval: 1m
    input_series:
      - {series: 'store_up{store="database"}', values: 1x20}
      - {series: 'store_up{store="queue"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="StoreDown"}', value: 1}

  - name: An entry is parked
    interval: 1m
    input_series:
      - {series: 'store_up{store="database"}', values: 1x20}
      - {series: 'outbox_parked_entries{consumer="search"}', values: 0x18 1 1}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="EntriesParked"}', value: 1}

  - name: Indexing has stopped
    interval: 1m
    input_series:
      - {series: 'store_up{store="database"}', values: 1x20}
      - {series: 'search_index_lag_seconds', values: 0+60x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SearchIndexBehind"}', value: 1}

  - name: The webhook receiver refuses an event
    interval: 1m
    input_series:
      - {series: 'store_up{store="database"}', values: 1x20}
      - {series: 'webhook_lag_seconds', values: 0+60x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="WebhooksBehind"}', value: 1}

  - name: The first internal error
    interval: 1m
    input_series:
      - {series: 'store_up{store="database"}', values: 1x20}
      - {series: 'graphql_errors_total{code="INTERNAL"}', values: 0x18 1 1}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="InternalErrors"}', value: 1}

  - name: Scrapes have stopped
    interval: 1m
    input_series:
      - {series: 'store_up{store="database"}', values: 1x5}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="MetricsMissing"}', value: 1}
