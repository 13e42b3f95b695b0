INSERT INTO events VALUES ('2024-01-01 00:00:35', 'b', 2, 0.2, 3, '-1 hour', true), ('2024-01-01 00:00:25', 'a', 0, 1, 1, NULL, true);
ALTER STREAM events ADVANCE WATERMARK TO '2024-01-01 00:00:31';
UPDATE keyed SET label = 'uno' WHERE id = 1;
INSERT INTO bag VALUES (2);
