-- What each client finds when it connects.
CREATE TABLE typed (
  id INT PRIMARY KEY, flag BOOLEAN, small SMALLINT, big BIGINT, single REAL, wide DOUBLE PRECISION, price NUMERIC(10, 2),
  note TEXT, code VARCHAR(8), raw BYTEA, token UUID, day DATE, clock TIME, stamp TIMESTAMP, instant TIMESTAMPTZ, span INTERVAL,
  doc JSON, tree JSONB, numbers INT[], words TEXT[]
);
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(20) NOT NULL DEFAULT 'new', price NUMERIC(10, 2));
COMMENT ON TABLE items IS 'For sale';
COMMENT ON COLUMN items.price IS 'In euros';
CREATE STREAM clicks (page TEXT, ms INT);
CREATE VIEW hits AS SELECT page, count(*) AS n FROM clicks GROUP BY page;
