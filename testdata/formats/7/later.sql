RESUME resting;
DELETE FROM items WHERE id IN (1, 2);
INSERT INTO items VALUES (5, 'b', 5, 4, 4, '4 days');
INSERT INTO events (at, k, n, f) VALUES ('2024-01-01 00:00:36', 'a', 6, -1e20), ('2024-01-01 00:00:11', 'b', 7, 1), ('2024-01-01 00:03:00', 'b', 2, NULL);
INSERT INTO rates VALUES ('2024-01-01 00:02:00', 'b', 2.30)
