-- The folder is as it was closed once the view had stopped at the file's bad record. The position
-- of that record's chunk has bytes before it whose lines were not counted yet.
CREATE STREAM numbers (n BIGINT) WITH (connector = 'file', path = 'numbers.json', on_error = 'fail');
CREATE VIEW total AS SELECT count(*) AS records, sum(n) AS n FROM numbers;
