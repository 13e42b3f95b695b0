CREATE STREAM events (
  at TIMESTAMPTZ, k TEXT, n INT, tags TEXT[], doc JSONB, place STRUCT(x INT, y DOUBLE PRECISION),
  WATERMARK FOR at AS at - INTERVAL '5 seconds'
);
CREATE STREAM rates (at TIMESTAMPTZ, k TEXT, rate NUMERIC(6, 2), WATERMARK FOR at AS at);
CREATE TABLE keyed (id INT PRIMARY KEY, k TEXT);
CREATE TABLE alike (LIKE keyed, raw JSON);
CREATE STREAM lines (n INT, word TEXT) WITH (connector = 'file', path = 'testdata/formats/2/lines.csv');
CREATE FUNCTION twice(x INT) RETURNS INT RETURN 2 * x;

CREATE VIEW paired AS SELECT * FROM keyed FULL JOIN events USING (k);
CREATE VIEW forgetful WITH (state_ttl = '1 hour') AS SELECT e.n, r.rate FROM events e JOIN rates r USING (k);
CREATE VIEW near AS SELECT e.n, r.rate FROM events e LEFT JOIN rates r ON r.k = e.k AND r.at BETWEEN e.at AND e.at + INTERVAL '20 seconds';
CREATE VIEW in_force AS SELECT e.n, r.rate FROM events e ASOF LEFT JOIN rates r ON r.k = e.k AND r.at <= e.at;
CREATE VIEW looked_up AS SELECT e.n, t.id FROM events e LEFT JOIN keyed FOR SYSTEM_TIME AS OF proctime() t USING (k);
CREATE VIEW asked AS
SELECT id, twice(id) IN (SELECT n FROM events) AS met, (SELECT count(*) FROM events WHERE k = t.k) AS events,
  (SELECT n FROM events WHERE n > t.id ORDER BY n LIMIT 1) AS next
FROM keyed t WHERE EXISTS (SELECT FROM rates WHERE k = t.k) OR id NOT IN (SELECT id FROM alike);
CREATE VIEW rest AS WITH c AS (SELECT n FROM events) SELECT n FROM c UNION ALL SELECT n + 1 FROM c EXCEPT ALL SELECT id FROM keyed;

CREATE VIEW best AS SELECT k, n FROM events QUALIFY rank() OVER (PARTITION BY k ORDER BY n DESC) <= 2;
CREATE VIEW podium AS SELECT * FROM keyed ORDER BY k, id LIMIT 2;
CREATE VIEW busiest AS
SELECT window_end, n FROM TUMBLE(events, at, INTERVAL '30 seconds') QUALIFY row_number() OVER (PARTITION BY window_end ORDER BY n) = 1;
CREATE VIEW first_seen AS SELECT DISTINCT ON (k) k, n FROM events ORDER BY k, proctime();
CREATE VIEW running AS SELECT n, sum(n) OVER w, lag(n) OVER w, max(n) OVER (w RANGE '20 seconds' PRECEDING) FROM events WINDOW w AS (PARTITION BY k ORDER BY at);
CREATE VIEW gaps AS SELECT id, id - lag(id) OVER (ORDER BY id) AS gap FROM keyed;
CREATE VIEW rising AS SELECT * FROM events MATCH_RECOGNIZE (
  PARTITION BY k ORDER BY at MEASURES low.n AS low, count(up.n) AS steps
  PATTERN (low up+) WITHIN INTERVAL '1 minute' DEFINE up AS up.n >= low.n);

CREATE VIEW figures AS
SELECT k, stddev(n), corr(n, place.y), string_agg(k, ',' ORDER BY n), array_agg(place), jsonb_agg(doc), arg_max(tags, n), bit_or(n),
  percentile_cont(0.5) WITHIN GROUP (ORDER BY n), approx_count_distinct(n), approx_percentile(n, 0.9)
FROM events GROUP BY ROLLUP (k);
CREATE VIEW tagged AS SELECT tag, count(*) FROM events, unnest(tags) tag GROUP BY tag;
CREATE VIEW recent AS SELECT n FROM events WHERE at < now() + INTERVAL '30 seconds';
CREATE VIEW drawn AS SELECT count(DISTINCT id) FROM (SELECT gen_random_uuid() AS id FROM events) ids;

CREATE VIEW replaced AS SELECT k, count(*) AS n FROM events GROUP BY k;
CREATE VIEW above AS SELECT * FROM replaced WHERE n > 1;
CREATE VIEW resting WITH (pipeline = 'other') AS SELECT sum(n) FROM events JOIN keyed USING (k);
CREATE SINK drain FROM paired WITH (connector = 'blackhole');

INSERT INTO keyed VALUES (1, 'a'), (2, 'b'), (3, NULL);
INSERT INTO alike VALUES (3, 'c', '{"b": 1,  "a": 2}');
INSERT INTO rates VALUES ('2024-01-01 00:00:00', 'a', 1.10), ('2024-01-01 00:00:15', 'b', 2.20);
INSERT INTO events VALUES
  ('2024-01-01 00:00:01', 'a', 1, '{x,y}', '{"v": [1.50, null]}', (1, 0.5)), ('2024-01-01 00:00:12', 'b', 0, NULL, '"text"', (2, NULL)),
  ('2024-01-01 00:00:14', 'a', 2, '{y}', NULL, NULL), ('2024-01-01 00:00:33', 'a', 4, '{}', 'true', (3, -1));
CREATE VIEW worded AS SELECT word, count(t.id) FROM lines LEFT JOIN keyed t ON t.id = n GROUP BY word;
CREATE OR REPLACE VIEW replaced AS SELECT k, sum(n) AS n, min(n) FROM events GROUP BY k;
ALTER TABLE keyed ADD COLUMN note TEXT DEFAULT 'none';
ALTER VIEW best SET (latency_target = '1 second');
PAUSE resting;
INSERT INTO events (at, k, n) VALUES ('2024-01-01 00:00:34', 'b', 5);
