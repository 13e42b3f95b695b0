-- The folders data and files are as a crash left them. The two strict streams had stopped at their
-- third record, the file sink had rows that it had yet to publish, and the other a commit in doubt.
-- Of the two idempotency keys of pushed, one is in the checkpoint and one in the journal.
CREATE STREAM packed (n SMALLINT) WITH (connector = 'file', path = 'numbers.json.gz', on_error = 'fail');
CREATE STREAM columnar (n SMALLINT) WITH (connector = 'file', path = 'parquet', on_error = 'fail');
CREATE STREAM followed (n INT) WITH (connector = 'file', path = 'log.jsonl', follow = true);
CREATE STREAM pushed (n INT);
CREATE VIEW of_packed AS SELECT sum(n) FROM packed;
CREATE VIEW of_columnar AS SELECT sum(n) FROM columnar;
CREATE VIEW of_followed AS SELECT sum(n) FROM followed;
CREATE SINK staged FROM pushed WITH (connector = 'file', path = 'out', format = 'json', roll_age = '1 day');
CREATE SINK doubtful FROM pushed WITH (connector = 'witness');
