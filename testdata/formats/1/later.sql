SET TIME ZONE 'Asia/Kolkata';
INSERT INTO events VALUES ('2024-01-01 00:00:29', 'a', 2, 0.3, 1, '1 day', false), ('2024-01-01 00:02:00', 'b', 1, -1e20, 1, NULL, true);
DELETE FROM keyed WHERE id = 1;
INSERT INTO listed VALUES (0);
DELETE FROM bag WHERE n = 1;
