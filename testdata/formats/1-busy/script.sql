-- The folder is as a crash left it just after this, while the last views waited for their
-- histories behind writes that the first had yet to take.
CREATE TABLE t (n INT);
CREATE VIEW slow WITH (batch_rows = 1) AS SELECT n % 7 AS k, count(*) AS n FROM t GROUP BY 1;
CREATE VIEW above AS SELECT n, sum(k) FROM slow GROUP BY n;
INSERT INTO t VALUES (1), (2), (3), (4), (5), (6), (7), (8);
INSERT INTO t SELECT n FROM t; INSERT INTO t SELECT n FROM t; INSERT INTO t SELECT n FROM t; INSERT INTO t SELECT n FROM t;
INSERT INTO t SELECT n FROM t; INSERT INTO t SELECT n FROM t; INSERT INTO t SELECT n FROM t; INSERT INTO t SELECT n FROM t;
INSERT INTO t SELECT n FROM t; INSERT INTO t SELECT n FROM t;
CREATE VIEW marked AS SELECT max(sum) FROM above;
INSERT INTO t VALUES (9);
CREATE VIEW skipping AS SELECT count(*) FROM t;
CREATE VIEW marked_twice AS SELECT max + 1 AS next FROM marked;
INSERT INTO t VALUES (10);
