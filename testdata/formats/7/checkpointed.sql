-- Every kind of state. Each view has some at the checkpoint, and later.sql makes each use it.
CREATE STREAM events (at TIMESTAMPTZ, k TEXT, n INT, f DOUBLE PRECISION, d NUMERIC(10, 2), span INTERVAL, WATERMARK FOR at AS at - INTERVAL '5 seconds');
CREATE STREAM rates (at TIMESTAMPTZ, k TEXT, rate NUMERIC(6, 2), WATERMARK FOR at AS at);
CREATE TABLE items (id INT PRIMARY KEY, k TEXT, n INT, f DOUBLE PRECISION, d NUMERIC(10, 2), span INTERVAL);

-- Each aggregate, over rows that are only added and over rows that can leave.
CREATE VIEW added AS SELECT k,
  count(*) AS rows, count(DISTINCT n) AS kinds, sum(n) AS n, sum(f) AS f, sum(d) AS d, sum(span) AS span, avg(n), bit_xor(n), bit_and(n), bit_or(n),
  min(f), max(k || n), bool_and(n > 1), every(n > 0), bool_or(n > 3), any_value(d), arg_min(f, n), min_by(d, n), arg_max(f, n), max_by(span, n),
  var_samp(n), variance(d), var_pop(f), stddev_samp(n), stddev(d), stddev_pop(f), corr(f, n), covar_samp(f, n), covar_pop(f, n),
  regr_slope(f, n), regr_intercept(f, n), regr_r2(f, n), regr_avgx(f, n), regr_avgy(f, n), regr_sxx(f, n), regr_syy(f, n), regr_sxy(f, n), regr_count(f, n),
  string_agg(n::text, ',' ORDER BY n), array_agg(f), json_agg(d), jsonb_agg(n), json_object_agg(n, f), jsonb_object_agg(n, d),
  percentile_cont(0.5) WITHIN GROUP (ORDER BY f), percentile_disc(0.5) WITHIN GROUP (ORDER BY n), mode() WITHIN GROUP (ORDER BY n),
  approx_percentile(f, 0.9), approx_count_distinct(n), product(n)
FROM events GROUP BY k;
CREATE VIEW changing AS SELECT k,
  count(*) AS rows, count(DISTINCT n) AS kinds, sum(n) AS n, sum(f) AS f, sum(d) AS d, sum(span) AS span, avg(n), bit_xor(n), bit_and(n), bit_or(n),
  min(f), max(k || n), bool_and(n > 1), every(n > 0), bool_or(n > 3), any_value(d), arg_min(f, n), min_by(d, n), arg_max(f, n), max_by(span, n),
  var_samp(n), variance(d), var_pop(f), stddev_samp(n), stddev(d), stddev_pop(f), corr(f, n), covar_samp(f, n), covar_pop(f, n),
  regr_slope(f, n), regr_intercept(f, n), regr_r2(f, n), regr_avgx(f, n), regr_avgy(f, n), regr_sxx(f, n), regr_syy(f, n), regr_sxy(f, n), regr_count(f, n),
  string_agg(n::text, ',' ORDER BY n), array_agg(f), json_agg(d), jsonb_agg(n), json_object_agg(n, f), jsonb_object_agg(n, d),
  percentile_cont(0.5) WITHIN GROUP (ORDER BY f), percentile_disc(0.5) WITHIN GROUP (ORDER BY n), mode() WITHIN GROUP (ORDER BY n),
  approx_percentile(f, 0.9), approx_count_distinct(n), product(n)
FROM items GROUP BY k;
CREATE VIEW rolled_up AS SELECT k, n, count(*) FROM items GROUP BY ROLLUP (k, n);
CREATE VIEW expiring WITH (state_ttl = '1 hour') AS SELECT k, count(DISTINCT n) FROM events GROUP BY k;

CREATE VIEW tumbling WITH (allowed_lateness = '20 seconds') AS
SELECT window_end, k, count(DISTINCT n) FROM TUMBLE(events, at, INTERVAL '10 seconds') GROUP BY window_end, k;
CREATE VIEW updating WITH (emit = 'updates') AS SELECT window_end, sum(n) FROM TUMBLE(events, at, INTERVAL '1 minute') GROUP BY window_end;
CREATE VIEW hopping AS
SELECT window_end, sum(f), max(n), count(DISTINCT k) FROM HOP(events, at, INTERVAL '10 seconds', INTERVAL '30 seconds') GROUP BY window_end;
CREATE VIEW cumulating AS SELECT window_end, sum(n) FROM CUMULATE(events, at, INTERVAL '10 seconds', INTERVAL '1 minute') GROUP BY window_start, window_end;
CREATE VIEW visits AS SELECT k, window_start, window_end, sum(n) FROM SESSION(events, at, INTERVAL '15 seconds') GROUP BY k, window_start, window_end;

CREATE VIEW inner_joined AS SELECT e.n, r.rate FROM events e JOIN rates r USING (k);
CREATE VIEW full_joined AS SELECT i.id, e.n FROM items i FULL JOIN events e ON e.k = i.k AND e.n > i.n;
CREATE VIEW forgetful WITH (state_ttl = '1 hour') AS SELECT e.n, r.rate FROM events e JOIN rates r USING (k);
CREATE VIEW near AS SELECT e.n, r.rate FROM events e LEFT JOIN rates r ON r.k = e.k AND r.at BETWEEN e.at AND e.at + INTERVAL '20 seconds';
CREATE VIEW in_force AS SELECT e.n, r.rate FROM events e ASOF LEFT JOIN rates r ON r.k = e.k AND r.at <= e.at;
CREATE VIEW looked_up AS SELECT e.n, i.id FROM events e LEFT JOIN items FOR SYSTEM_TIME AS OF proctime() i USING (k);
CREATE VIEW asked AS SELECT id, n IN (SELECT n FROM events) AS met, (SELECT count(*) FROM events WHERE k = i.k) AS events
FROM items i WHERE EXISTS (SELECT FROM rates WHERE k = i.k) OR id NOT IN (SELECT n FROM events);
CREATE VIEW rest AS SELECT n FROM events EXCEPT ALL SELECT n FROM items;

CREATE VIEW few AS SELECT k, n FROM events QUALIFY row_number() OVER (PARTITION BY k ORDER BY n DESC) <= 2;
CREATE VIEW tied AS SELECT k, n FROM events QUALIFY rank() OVER (PARTITION BY k ORDER BY n DESC) <= 2;
CREATE VIEW podium AS SELECT id, n FROM items ORDER BY n, id LIMIT 2;
CREATE VIEW busiest AS
SELECT window_end, n FROM TUMBLE(events, at, INTERVAL '30 seconds') QUALIFY row_number() OVER (PARTITION BY window_end ORDER BY n) = 1;
CREATE VIEW first_seen AS SELECT DISTINCT ON (k) k, n FROM events ORDER BY k, proctime();
CREATE VIEW last_seen AS SELECT DISTINCT ON (k) k, n FROM events ORDER BY k, proctime() DESC;
CREATE VIEW earliest AS SELECT DISTINCT ON (n) n, at FROM events ORDER BY n, at;
CREATE VIEW running AS
SELECT n, sum(n) OVER w, lag(n) OVER w, lead(n) OVER w, max(n) OVER (w RANGE '20 seconds' PRECEDING) FROM events WINDOW w AS (PARTITION BY k ORDER BY at);
CREATE VIEW gaps AS SELECT id, n - lag(n) OVER (ORDER BY id) AS gap, sum(f) OVER (ORDER BY id) FROM items;
CREATE VIEW rising AS SELECT * FROM events MATCH_RECOGNIZE (
  PARTITION BY k ORDER BY at MEASURES low.n AS low, count(up.n) AS steps
  PATTERN (low up+) WITHIN INTERVAL '1 minute' DEFINE up AS up.n >= low.n);

CREATE VIEW recent AS SELECT n FROM events WHERE at < now() + INTERVAL '30 seconds';
CREATE VIEW drawn AS SELECT count(DISTINCT id) FROM (SELECT gen_random_uuid() AS id FROM events) AS ids;
CREATE VIEW spelled AS SELECT i, count(*) FROM items, generate_series(1, n) AS i GROUP BY i;
CREATE VIEW resting AS SELECT sum(n) FROM events;
CREATE SINK drain FROM podium WITH (connector = 'blackhole');

INSERT INTO items VALUES (1, 'a', 1, 0.5, 1.25, '1 day'), (2, 'a', 3, 1e20, 2.50, '1 month'), (3, 'b', 2, NULL, 0, NULL), (4, 'a', 3, -0.25, NULL, '2 seconds');
INSERT INTO rates VALUES ('2024-01-01 00:00:00', 'a', 1.10), ('2024-01-01 00:00:15', 'b', 2.20);
INSERT INTO events VALUES
  ('2024-01-01 00:00:01', 'a', 1, 0.1, 1.25, '1 day'), ('2024-01-01 00:00:12', 'b', 2, 1e20, NULL, '1 month'),
  ('2024-01-01 00:00:14', 'a', 2, -0.3, 2.50, '3 seconds'), ('2024-01-01 00:00:33', 'a', 4, NULL, 0, NULL);
PAUSE resting;
INSERT INTO events VALUES ('2024-01-01 00:00:34', 'b', 5, 2.5, 9.99, '1 hour')
