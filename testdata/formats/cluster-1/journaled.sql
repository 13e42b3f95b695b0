INSERT INTO events SELECT TIMESTAMP '2024-01-01' + i * INTERVAL '1 second', i % 3, i % 13 FROM generate_series(41, 70) i;
UPDATE labels SET label = 'changed', note = 'too' WHERE k = 1;
