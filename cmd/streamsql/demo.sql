-- A web site's clicks. A few pages get most of them, and they arrive up to 2 seconds late.
CREATE STREAM clicks (
  at TIMESTAMPTZ, page TEXT, country TEXT, visitor INT, ms INT,
  WATERMARK FOR at AS at - INTERVAL '2 seconds'
) WITH (
  connector = 'generator', start = '$START', rate = 10000, skew = 1.3, disorder = '2 seconds',
  page.keys = 50000, country.values = 'US, IN, DE, BR, JP, FR, NG, CA',
  visitor.keys = 1000000, visitor.skew = 0.5, ms.min = 20, ms.max = 2000, ms.skew = 0.9
);

CREATE VIEW hits AS
SELECT page, count(*) AS hits, round(avg(ms), 1) AS avg_ms FROM clicks GROUP BY page;

CREATE VIEW top_pages AS
SELECT row_number() OVER (ORDER BY hits DESC) AS place, * FROM hits QUALIFY place <= 10;

CREATE VIEW traffic WITH (retention = '1 hour') AS
SELECT window_start, window_end, country, count(*) AS clicks,
  approx_count_distinct(visitor) AS visitors, max(ms) AS slowest_ms
FROM TUMBLE(clicks, at, INTERVAL '5 seconds')
GROUP BY window_start, window_end, country;

-- The views go through the past before anybody asks.
FLUSH;

CREATE TABLE countries (country TEXT PRIMARY KEY, region TEXT);
INSERT INTO countries VALUES ('US', 'Americas'), ('BR', 'Americas'), ('CA', 'Americas'),
  ('IN', 'Asia'), ('JP', 'Asia'), ('DE', 'Europe'), ('FR', 'Europe'), ('NG', 'Africa');

CREATE VIEW regions AS
SELECT c.region, sum(t.clicks) AS clicks
FROM traffic t JOIN countries FOR SYSTEM_TIME AS OF proctime() c ON c.country = t.country
GROUP BY c.region;

-- A real one would write to Kafka, PostgreSQL, Redis, files or a webhook.
CREATE SINK leaderboard FROM top_pages WITH (connector = 'blackhole');
