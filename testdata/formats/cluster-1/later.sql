INSERT INTO events SELECT TIMESTAMP '2024-01-01' + i * INTERVAL '1 second', i % 8, i % 17 FROM generate_series(71, 150) i;
DELETE FROM labels WHERE k = 2;
