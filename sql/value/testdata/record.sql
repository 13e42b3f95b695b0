-- Fills in the last column of text.tsv with PostgreSQL's answers. In this folder:
--
--     psql -qf record.sql
--
-- To add a case, add a line with its zone, type and input, and any answer.

CREATE TEMPORARY TABLE cases (line serial, zone text, type text, input text, answer text);
\copy cases (zone, type, input, answer) FROM 'text.tsv' (FORMAT csv, DELIMITER E'\t')

CREATE FUNCTION pg_temp.answer(zone text, type text, input text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  result text;
BEGIN
  PERFORM set_config('timezone', zone, true);
  EXECUTE format('SELECT format(''%%s'', %L::%s)', input, type) INTO result;
  RETURN result;
EXCEPTION WHEN OTHERS THEN
  RETURN 'ERROR ' || SQLSTATE;
END $$;

\copy (SELECT zone, type, input, pg_temp.answer(zone, type, input) FROM cases ORDER BY line) TO 'text.tsv' (FORMAT csv, DELIMITER E'\t')
