CREATE USER owner PASSWORD 'first' ROLE admin;
CREATE USER reader PASSWORD 'second';
ALTER USER reader PASSWORD 'third';
CREATE USER loader;
ALTER USER loader ROLE write;
CREATE SECRET seed AS '41';
-- This secret is younger than what uses it.
CREATE STREAM lines (n INT, word TEXT) WITH (connector = 'file', path = 'testdata/formats/3/lines.csv');
CREATE SECRET layout AS 'csv';
ALTER STREAM lines SET (format = SECRET layout);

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
COMMENT ON SCHEMA public IS 'the first schema';
COMMENT ON TABLE names IS 'a table';
CREATE FUNCTION one() RETURNS INT RETURN 0;
CREATE VIEW total AS SELECT count(*) AS n FROM lines;
COMMENT ON FUNCTION one() IS 'a function that is replaced';
COMMENT ON VIEW total IS 'a view that is replaced';
CREATE OR REPLACE FUNCTION one() RETURNS INT RETURN 1;
CREATE OR REPLACE VIEW total AS SELECT count(*) + one() AS n FROM lines;

CREATE STREAM made_up (at TIMESTAMP, k TEXT, n INT, price NUMERIC(5, 2), id UUID)
WITH (connector = 'generator', rows = 20, keys = 5, disorder = '1 second', seed = SECRET seed);
CREATE STREAM bids (auction BIGINT, bidder BIGINT, channel TEXT, date_time TIMESTAMP, extra TEXT)
WITH (connector = 'generator', nexmark = 'bid', rows = 60);
CREATE VIEW seen AS SELECT * FROM made_up;
CREATE VIEW bids_seen AS SELECT * FROM bids;

INSERT INTO names VALUES ('a', 'first'), ('b', 'second');
INSERT INTO app.events VALUES ('2024-01-01 00:00:01', 'b', 1), ('2024-01-01 00:00:12', 'a', 2), ('2024-01-01 00:00:03', 'a', 3)
