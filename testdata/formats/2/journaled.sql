BEGIN;
INSERT INTO events (at, k, n, tags) VALUES ('2024-01-01 00:00:41', 'b', 3, '{x}'), ('2024-01-01 00:00:02', 'a', 9, NULL);
UPDATE keyed SET k = 'a', note = 'moved' WHERE id = 2;
COMMIT;
INSERT INTO rates VALUES ('2024-01-01 00:00:35', 'a', 1.20);
