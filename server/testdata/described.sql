CREATE STREAM clicks (
  at TIMESTAMPTZ NOT NULL, page VARCHAR(200) DEFAULT '/', visitor STRUCT(id INT, tags TEXT[]), ms INT, slow AS (ms > 500),
  WATERMARK FOR at AS at - INTERVAL '5 seconds'
) WITH (retention = '1 day');
CREATE VIEW per_minute WITH (latency_target = '50ms') AS
SELECT window_start, count(*) AS hits
FROM TUMBLE(clicks, at, INTERVAL '1 minute') GROUP BY window_start;
CREATE SINK archive FROM clicks WITH (connector = 'blackhole');
CREATE SCHEMA shop;
CREATE TABLE shop.orders (id BIGINT, "Line" INT, price NUMERIC(10, 2) DEFAULT 0, notes TEXT[], PRIMARY KEY (id, "Line"));
CREATE FUNCTION with_tax(price NUMERIC, rate NUMERIC DEFAULT 0.2) RETURNS NUMERIC RETURN price * (1 + rate);
COMMENT ON STREAM clicks IS 'One row for each page shown';
COMMENT ON COLUMN clicks.ms IS 'Time to load';
COMMENT ON SCHEMA shop IS 'Sales';
COMMENT ON FUNCTION with_tax IS 'The gross price';
