BEGIN;
INSERT INTO events VALUES ('2024-01-01 00:00:35', 'b', 3, 7, 1, '1 second'), ('2024-01-01 00:00:13', 'a', 9, 0.2, 3, NULL);
UPDATE items SET k = 'b' WHERE id = 4;
COMMIT;
INSERT INTO rates VALUES ('2024-01-01 00:00:16', 'a', 1.20)
