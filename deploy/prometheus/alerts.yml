# Series of the stores come from every process that is scraped, hence `max`; the rest are summed.
groups:
  - name: fanline
    rules:
      - alert: FanoutSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(fanout_latency_seconds_bucket[5m]))) > 30
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Over 1% of posts take more than 30 s to reach their last follower.
          action: >-
            Run `fanline status`. If the backlog is growing, add workers. If it is not, single
            posts have too many followers to push to, so lower FANLINE_CELEBRITY_THRESHOLD.

      # The histogram counts only fan-outs that finish, so it is silent when none does.
      - alert: FanoutStalled
        expr: max(outbox_oldest_seconds{consumer="timeline"}) > 30
        for: 2m
        labels: {severity: page}
        annotations:
          summary: An event has waited more than 30 s to reach timelines.
          action: >-
            Run `fanline status`. Start a worker if none runs, or bring back the store that is
            down. The backlog then drains by itself.

      - alert: FanoutBacklog
        expr: max(fanout_queue_depth) > 100000
        for: 2m
        labels: {severity: page}
        annotations:
          summary: More than 100,000 events are waiting for a worker.
          action: >-
            Check that the cache and the queue are up, then add workers until the backlog falls.
            If PostgreSQL's CPU is full, more workers will not help; tighten FANLINE_RATE_LIMITS.

      - alert: CacheHitRateLow
        expr: >-
          sum(rate(timeline_cache_hit_total[5m]))
          / (sum(rate(timeline_cache_hit_total[5m])) + sum(rate(timeline_cache_miss_total[5m])) >= 1)
          < 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Under 80% of home timelines are found in the cache.
          action: >-
            After an import, a cache restart or a failover, wait for the cache to refill.
            Otherwise look at `evicted_keys` in its INFO, and add memory or lower
            FANLINE_TIMELINE_CAP. With no evictions, raise FANLINE_CACHE_MAX_AGE_SECONDS.

      - alert: TimelineSlow
        expr: >-
          histogram_quantile(0.99, sum by (le) (rate(timeline_fetch_latency_seconds_bucket[5m]))) > 0.1
          and sum(rate(timeline_fetch_latency_seconds_count[5m])) >= 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of home timeline pages take more than 100 ms to find.
          action: >-
            If an API process is near one full core, add processes. If the hit rate is low, the
            time goes to PostgreSQL, so mend the cache or add a replica.

      - alert: DatabaseDown
        expr: min(store_up{store="database"}) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: PostgreSQL is not answering, so requests get SERVICE_UNAVAILABLE.
          action: Bring back the primary or promote a replica. Fanline reconnects by itself.

      - alert: StoreDown
        expr: min by (store) (store_up{store!="database"}) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.store }} is not answering.
          action: >-
            Start it again. Either Redis may come back empty. If OpenSearch lost its data, the
            workers index everything again.

      - alert: EntriesParked
        expr: max by (consumer) (outbox_parked_entries) > 0
        labels: {severity: warning}
        annotations:
          summary: Events for {{ $labels.consumer }} failed too often and were set aside.
          action: >-
            `fanline status` lists them with their errors. Mend the cause, then run
            `fanline replay --parked`.

      - alert: SearchIndexBehind
        expr: max(search_index_lag_seconds) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The search index is more than five minutes behind.
          action: >-
            This is expected during a large import. Otherwise check OpenSearch's health and disk
            space, and that a worker is running.

      - alert: WebhooksBehind
        expr: max(webhook_lag_seconds) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: An event has waited more than five minutes for the webhook receiver.
          action: >-
            Search a worker's log for "event was rejected", and mend the receiver. Each event is
            tried for three days. If none is rejected, raise FANLINE_WEBHOOK_CONCURRENCY.

      - alert: InternalErrors
        expr: sum(increase(graphql_errors_total{code="INTERNAL"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Clients are getting INTERNAL errors, which are bugs.
          action: Search the API's log for "operation failed". The line has the traceback.

      - alert: MetricsMissing
        expr: absent(store_up)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No Fanline process can be scraped, so no other alert can fire.
          action: Check that the API is running, and that Prometheus sends FANLINE_METRICS_TOKEN.
