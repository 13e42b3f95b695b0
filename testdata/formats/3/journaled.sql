BEGIN;
CREATE TABLE app.together (k INT PRIMARY KEY);
INSERT INTO app.together VALUES (1);
INSERT INTO app.events VALUES ('2024-01-01 00:00:04', 'b', 4);
CREATE OR REPLACE VIEW app.counted AS SELECT count(*) AS n FROM app.together;
COMMIT;
INSERT INTO app.events VALUES ('2024-01-01 00:00:05', 'a', 5), ('2024-01-01 00:00:25', 'b', 6);
INSERT INTO app.together VALUES (2)
