-- Clicks from Kafka, counted by minute, and kept in a PostgreSQL table exactly once.
--
-- In PostgreSQL:  CREATE TABLE page_minutes (minute TIMESTAMPTZ, page TEXT, hits BIGINT, mean_ms NUMERIC, PRIMARY KEY (minute, page));
-- Then:           streamsql serve --init examples/kafka-to-postgres.sql
-- A click:        {"at": "2025-01-31T09:00:05Z", "page": "/home", "ms": 120}

CREATE STREAM clicks (
  at TIMESTAMPTZ, page TEXT, ms INT,
  WATERMARK FOR at AS at - INTERVAL '5 seconds'
) WITH (connector = 'kafka', brokers = 'localhost:9092', topic = 'clicks');

-- A minute's row appears with its first click, and is corrected until the watermark has passed it.
CREATE VIEW page_minutes WITH (emit = 'updates', retention = '1 day') AS
  SELECT window_start AS minute, page, count(*) AS hits, round(avg(ms), 1) AS mean_ms
  FROM TUMBLE(clicks, at, INTERVAL '1 minute')
  GROUP BY window_start, page;

CREATE SINK to_postgres FROM page_minutes
  WITH (connector = 'postgres', url = 'postgres://localhost/shop', table = 'page_minutes');
