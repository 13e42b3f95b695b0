-- The airline-days with the worst mean delay in New York in March 2013.
-- Run it from the root of the repository.

-- Flights are in the order in which they left, so by scheduled time they are out of
-- order. The watermark waits a day for them.
CREATE STREAM flights (
  scheduled TIMESTAMPTZ,
  carrier   TEXT,
  tailnum   TEXT,
  dep_delay INT,
  WATERMARK FOR scheduled AS scheduled - INTERVAL '1 day'
) WITH (connector = 'file', path = 'testdata/flights/flights.csv');

-- Four of the fifteen carriers have nearly two thirds of the flights.
CREATE VIEW daily AS
  SELECT window_start AS day, carrier,
         count(*) AS flights,
         count(DISTINCT tailnum) AS planes,
         round(avg(dep_delay), 1) AS mean_delay
  FROM TUMBLE(flights, scheduled, INTERVAL '1 day', time_zone => 'America/New_York')
  GROUP BY window_start, carrier;

SET TimeZone = 'America/New_York';
SELECT * FROM daily ORDER BY mean_delay DESC NULLS LAST LIMIT 5;

-- The engine found the skew by itself, and spread those keys over the workers.
SELECT key, round(share::numeric, 2) AS share, salts FROM streamsql.hot_keys ORDER BY 2 DESC LIMIT 4;
