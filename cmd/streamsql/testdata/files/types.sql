-- A stream with every type, and values that formats find awkward.
CREATE STREAM everything (
  id INT, b BOOLEAN, i2 SMALLINT, i8 BIGINT, f4 REAL, f8 DOUBLE PRECISION, n NUMERIC(6, 2), mid NUMERIC(15, 3), wide NUMERIC,
  s TEXT, short VARCHAR(3), raw BYTEA, u UUID, d DATE, t TIME, ts TIMESTAMP, tz TIMESTAMPTZ, iv INTERVAL, j JSON, jb JSONB,
  ints INT[], grid TEXT[][], r STRUCT(a INT, u UUID, deep STRUCT(iv INTERVAL, j JSONB)), rs STRUCT(k TEXT, at TIMESTAMPTZ[])[]
);
INSERT INTO everything VALUES
  (1, true, -32768, 9223372036854775807, 0.1, 1e300, -9999.99, 123456789012.345, 12345678901234567890.123456789,
   E'a,"b"\n\\ é☃', 'abc', '\x00ff', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '2025-01-31', '23:59:59.999999', '1969-12-31 23:59:59.000001',
   '2025-03-30 01:30+02', '-1 year 2 days -00:00:00.000003', '{"a":[1,2]}', '{"b": 1.50}',
   '{1,NULL,3}', '{{a,"b c"},{NULL,""}}', ROW(1, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', ROW('1 day', '[null]')),
   ARRAY[ROW('x', ARRAY[TIMESTAMPTZ '2025-01-01 00:00+00', NULL])]),
  (2, false, 0, 0, 'NaN', '-Infinity', 0, 0, 0, '', '', '', '00000000-0000-0000-0000-000000000000', '0001-01-01', '00:00', '9999-12-31 00:00',
   '1900-01-01 00:00+00', '0', '"text"', '[]', '{}', '{}', ROW(NULL, NULL, NULL), '{}');
INSERT INTO everything (id) VALUES (3);
