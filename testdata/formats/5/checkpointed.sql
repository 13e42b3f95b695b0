CREATE STREAM lines (n INT, word TEXT) WITH (connector = 'file', path = 'testdata/formats/5/lines.json');
CREATE TABLE names (n INT PRIMARY KEY, name TEXT);
CREATE VIEW named AS SELECT name, count(*) AS n, count(DISTINCT word) AS words FROM lines JOIN names USING (n) GROUP BY name;
INSERT INTO names VALUES (1, 'one')
