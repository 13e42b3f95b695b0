CREATE STREAM lines WITH (connector = 'file', path = 'testdata/formats/6/lines.csv.gz');
CREATE TABLE names (n INT PRIMARY KEY, name TEXT);
CREATE VIEW named AS SELECT name, sum(price) AS total FROM lines JOIN names USING (n) GROUP BY name;
INSERT INTO names VALUES (1, 'one')
