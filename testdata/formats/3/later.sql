INSERT INTO app.events VALUES ('2024-01-01 00:00:06', 'a', 7), ('2024-01-01 00:00:13', 'a', 8);
UPDATE names SET name = 'changed' WHERE k = 'a';
CREATE OR REPLACE VIEW app.live WITH (emit = 'updates') AS
SELECT k, window_start, window_end, sum(app.twice(n)) AS n FROM TUMBLE(app.events, at, INTERVAL '10 seconds') GROUP BY k, window_start, window_end;
DROP TABLE app.names;
GRANT write TO reader
