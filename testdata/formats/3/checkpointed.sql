CREATE USER owner PASSWORD 'first' ROLE admin;
CREATE USER reader PASSWORD 'second';
ALTER USER reader PASSWORD 'third';
CREATE SECRET seed AS '41';

CREATE SCHEMA app;
CREATE TABLE names (k TEXT PRIMARY KEY, name VARCHAR);
SET search_path = app, public;
CREATE STREAM events (at TIMESTAMPTZ, k VARCHAR, n INT, WATERMARK FOR at AS at - INTERVAL '1 minute');
CREATE FUNCTION twice(x INT) RETURNS INT RETURN 2 * x;
CREATE VIEW named AS SELECT name, twice(n) AS n FROM events JOIN names USING (k);
CREATE VIEW live WITH (emit = 'updates') AS
SELECT k, window_start, window_end, sum(n) AS n FROM TUMBLE(events, at, INTERVAL '10 seconds') GROUP BY k, window_start, window_end;
CREATE VIEW keyless WITH (emit = 'updates') AS
SELECT sum(n) AS n, window_end FROM TUMBLE(events, at, INTERVAL '10 seconds') GROUP BY k, window_end;
CREATE VIEW above AS SELECT sum(n) AS n FROM live;
-- It must not take the place of the table that the view above has found.
CREATE TABLE names (k TEXT PRIMARY KEY, name TEXT);
ALTER STREAM events ADD COLUMN note TEXT DEFAULT 'none';
RESET search_path;
COMMENT ON SCHEMA app IS 'a schema';
COMMENT ON VIEW app.live IS 'a view';
COMMENT ON COLUMN names.name IS 'a column';

CREATE STREAM made_up (at TIMESTAMP, k TEXT, n INT, price NUMERIC(5, 2), id UUID)
WITH (connector = 'generator', rows = 20, keys = 5, disorder = '1 second', seed = SECRET seed);
CREATE STREAM bids (auction BIGINT, bidder BIGINT, channel TEXT, date_time TIMESTAMP, extra TEXT)
WITH (connector = 'generator', nexmark = 'bid', rows = 60);
CREATE VIEW seen AS SELECT * FROM made_up;
CREATE VIEW bids_seen AS SELECT * FROM bids;

INSERT INTO names VALUES ('a', 'first'), ('b', 'second');
INSERT INTO app.events VALUES ('2024-01-01 00:00:01', 'b', 1), ('2024-01-01 00:00:12', 'a', 2), ('2024-01-01 00:00:03', 'a', 3)
