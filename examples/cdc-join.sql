-- Orders from a Redis stream, joined with a PostgreSQL table as it changes. The totals are Redis hashes.
--
-- In PostgreSQL, with wal_level = logical:  CREATE TABLE customers (id INT PRIMARY KEY, name TEXT, country TEXT);
-- Then:      streamsql serve --init examples/cdc-join.sql
-- An order:  redis-cli XADD orders '*' customer 1 amount 19.90
-- A total:   redis-cli HGETALL revenue:NZ

-- The columns and the key are PostgreSQL's.
CREATE TABLE customers WITH (connector = 'postgres', url = 'postgres://localhost/shop', table = 'customers');

CREATE STREAM orders (customer INT, amount NUMERIC(12, 2))
  WITH (connector = 'redis', url = 'redis://localhost:6379', stream = 'orders');

-- An order counts for the country in which its customer lived when it came.
CREATE VIEW revenue AS
  SELECT c.country, count(*) AS orders, sum(o.amount) AS total
  FROM orders o JOIN customers FOR SYSTEM_TIME AS OF proctime() c ON c.id = o.customer
  GROUP BY c.country;

CREATE SINK to_redis FROM revenue WITH (connector = 'redis', url = 'redis://localhost:6379', hashes = 'revenue:');
