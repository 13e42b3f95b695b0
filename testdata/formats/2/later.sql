RESUME resting;
DELETE FROM keyed WHERE id = 1;
INSERT INTO keyed VALUES (4, 'b');
INSERT INTO events (at, k, n, place) VALUES ('2024-01-01 00:00:45', 'a', 6, (4, 2)), ('2024-01-01 00:03:00', 'b', 2, NULL);
INSERT INTO rates VALUES ('2024-01-01 00:02:00', 'b', 2.30);
