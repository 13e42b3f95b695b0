CREATE USER reader PASSWORD 'first';
CREATE SECRET kept AS 'second';
CREATE STREAM events (at TIMESTAMP, k INT, n INT, WATERMARK FOR at AS at - INTERVAL '5 seconds');
CREATE TABLE labels (k INT PRIMARY KEY, label TEXT);
CREATE VIEW gone AS SELECT k, count(*) FROM events GROUP BY k;
DROP VIEW gone;
CREATE VIEW totals AS SELECT k, count(*), sum(n), count(DISTINCT n) AS kinds FROM events GROUP BY k;
CREATE VIEW hopping AS
SELECT window_end, k, max(n) FROM HOP(events, at, INTERVAL '10 seconds', INTERVAL '30 seconds') GROUP BY window_end, k;
CREATE VIEW labelled AS SELECT label, sum FROM totals JOIN labels USING (k);
CREATE VIEW highest AS SELECT k, n FROM events QUALIFY row_number() OVER (PARTITION BY k ORDER BY n DESC) <= 2;
CREATE VIEW peak AS WITH c AS (SELECT k, sum(n) FROM events GROUP BY k) SELECT k FROM c WHERE sum = (SELECT max(sum) FROM c);
ALTER TABLE labels ADD COLUMN note TEXT;
INSERT INTO labels SELECT k, 'label ' || k FROM generate_series(0, 5) k;
INSERT INTO events SELECT TIMESTAMP '2024-01-01' + i * INTERVAL '1 second', i % 7, i % 11 FROM generate_series(1, 40) i;
