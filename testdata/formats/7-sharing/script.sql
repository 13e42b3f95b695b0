CREATE STREAM events (at TIMESTAMP, k TEXT, n INT, WATERMARK FOR at AS at);
CREATE VIEW by_key AS SELECT k, count(*) AS n FROM events GROUP BY k;
CREATE VIEW total AS SELECT sum(n), max(k) FROM events;
CREATE VIEW by_hour WITH (allowed_lateness = '1 hour') AS SELECT window_start, sum(n) FROM TUMBLE(events, at, INTERVAL '1 hour') GROUP BY window_start;
-- Some rows are behind the watermark, and some keys NULL.
INSERT INTO events SELECT TIMESTAMP '2024-01-01' + (3 * i + i % 7 * 100) * INTERVAL '1 second', nullif(i % 5, 0), i % 3 FROM generate_series(1, 2000) AS i
