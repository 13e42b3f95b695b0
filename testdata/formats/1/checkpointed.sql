SET TIME ZONE 'Asia/Kolkata';
CREATE STREAM events (
  at TIMESTAMPTZ, k TEXT, n INT, f DOUBLE PRECISION, d NUMERIC(10, 2), span INTERVAL, ok BOOLEAN,
  WATERMARK FOR at AS at - INTERVAL '5 seconds'
) WITH (retention = '1 day', idle_timeout = '1 hour');
CREATE TABLE keyed (id INT PRIMARY KEY, label TEXT);
CREATE TABLE listed (n INT);
CREATE TABLE bag (n INT);
CREATE STREAM lines (n INT, word TEXT) WITH (connector = 'file', path = 'testdata/formats/1/lines.csv');
CREATE TABLE loaded (n INT PRIMARY KEY, word TEXT) WITH (connector = 'file', path = 'testdata/formats/1/lines.csv');

CREATE VIEW totals AS
SELECT k, to_char(at, 'HH24:MI') AS minute, count(*), count(DISTINCT n) AS kinds, sum(n) AS n, sum(f) AS f, avg(d) AS d,
  sum(span) AS span, bool_and(ok), min(at) AS first, max(k || n) AS name
FROM events GROUP BY 1, 2;
CREATE VIEW recent WITH (state_ttl = '1 hour') AS SELECT k, count(DISTINCT n) FROM events GROUP BY k;
CREATE VIEW tumbling WITH (retention = '1 hour', allowed_lateness = '10 seconds') AS
SELECT window_end, k, count(DISTINCT n) FROM TUMBLE(events, at, INTERVAL '10 seconds') GROUP BY window_end, k;
CREATE VIEW hopping AS
SELECT window_end, max(n), count(DISTINCT k) FROM HOP(events, at, INTERVAL '10 seconds', INTERVAL '30 seconds') GROUP BY window_end;
CREATE VIEW visits AS
SELECT k, window_start, window_end, sum(n) FROM SESSION(events, at, INTERVAL '15 seconds') GROUP BY k, window_start, window_end;
CREATE VIEW stacked AS SELECT k, sum(count) FROM totals GROUP BY k;
CREATE VIEW extremes AS SELECT min(id), max(label), count(DISTINCT label) FROM keyed;
CREATE VIEW inverses AS SELECT 6 / n AS inverse FROM events;
CREATE VIEW words AS SELECT word, sum(n) FROM lines GROUP BY word;
CREATE SINK drain FROM totals WITH (connector = 'blackhole');

INSERT INTO events VALUES
  ('2024-01-01 00:00:01', 'a', 1, 0.1, 1.25, '1 day', true), ('2024-01-01 00:00:12', 'b', 0, 1e20, NULL, '1 month', false),
  ('2024-01-01 00:00:33', 'a', 2, -0.3, 2.50, '3 seconds', true), ('2024-01-01 00:00:02', NULL, 3, NULL, 0, NULL, NULL);
INSERT INTO keyed VALUES (1, 'one'), (2, 'two'), (3, NULL);
INSERT INTO listed VALUES (3), (1), (2);
INSERT INTO bag VALUES (1), (1), (2), (3);
DELETE FROM bag WHERE n = 3;
