package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/zeebo/xxh3"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// origin is a source's table as it is now, found fit to be followed.
type origin struct {
	*table
	// read has the table's column for each of the source's.
	read []tableColumn
	// published says that the publication has the table, and filter is its condition on rows, if any.
	published bool
	filter    string
	// edition changes when the publication's settings do, or the table has been taken out and put back.
	edition string
}

// fingerprint changes with anything that changes rows without a word in the replication.
func (o *origin) fingerprint(system string) uint64 {
	text := fmt.Sprintf("%s %d %q %q", system, o.oid, o.edition, o.filter)
	for _, c := range o.read {
		text += fmt.Sprintf(" %d:%d:%d", c.Number, c.Type, c.Modifier)
	}
	return xxh3.HashString(text)
}

// leaves names the tables that hold the rows of $1: its partitions, or else itself.
const leaves = `(SELECT c.* FROM pg_class c WHERE c.relkind = 'r' AND (c.oid = $1::oid OR c.oid IN (SELECT relid FROM pg_partition_tree($1::oid::regclass))))`

func (s *source) describe(ctx context.Context, conn *pgx.Conn) (*origin, error) {
	t, err := describeTable(ctx, conn, s.tableName)
	if err != nil {
		return nil, err
	}
	o := &origin{table: t}
	if t.kind != "r" && t.kind != "p" {
		return nil, sql.Errorf(sql.WrongObjectType, "%s in PostgreSQL is no table, and only tables are replicated", t)
	}
	if o.read, err = t.match(s.fields); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(o.read, func(c tableColumn) bool { return c.Generated }); i >= 0 {
		return nil, sql.Errorf(sql.FeatureNotSupported, "column %q of %s is generated, and PostgreSQL does not replicate it", o.read[i].Name, t).
			WithHint("Declare it here as a computed column.")
	}
	key := namesOf(vector.Pick(o.read, s.key))
	if err := checkUnique(ctx, conn, t, key); err != nil {
		return nil, err
	}
	if err := checkIdentity(ctx, conn, t, key); err != nil {
		return nil, err
	}
	return o, s.readPublication(ctx, conn, o)
}

// checkUnique makes sure that no two rows share a key, not even within a transaction.
func checkUnique(ctx context.Context, conn *pgx.Conn, t *table, key []string) error {
	var unique bool
	err := conn.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_index i
			WHERE indrelid = $1::oid AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL AND indexprs IS NULL
				AND ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])) <@ $2::text[])`,
		t.oid, key).Scan(&unique)
	if err == nil && !unique {
		return sql.Errorf(sql.InvalidTableDefinition, "nothing keeps (%s) unique in table %s in PostgreSQL", strings.Join(key, ", "), t).
			WithHint("Declare the primary key that it has there, or give it a unique constraint that is not deferrable.")
	}
	return err
}

// checkIdentity makes sure that updates and deletions name their rows by the key.
func checkIdentity(ctx context.Context, conn *pgx.Conn, t *table, key []string) error {
	var leaf string
	var unlogged bool
	err := conn.QueryRow(ctx, `
		SELECT c.oid::regclass::text, c.relpersistence <> 'p' FROM `+leaves+` c
		WHERE c.relpersistence <> 'p' OR c.relreplident <> 'f' AND NOT $2::text[] <@ ARRAY(
			SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
			WHERE indrelid = c.oid AND indimmediate AND CASE c.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END)
		LIMIT 1`, t.oid, key).Scan(&leaf, &unlogged)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil
	case err != nil:
		return err
	case unlogged:
		return sql.Errorf(sql.WrongObjectType, "table %s in PostgreSQL is unlogged, and so is not replicated", leaf).WithHint("Run ALTER TABLE %s SET LOGGED there.", leaf)
	}
	return sql.Errorf(sql.InvalidTableDefinition, "the replica identity of table %s in PostgreSQL does not have (%s)", leaf, strings.Join(key, ", ")).
		WithHint("Declare the primary key that it has there, or run ALTER TABLE %s REPLICA IDENTITY FULL.", leaf)
}

// readPublication refuses one of the user's that would leave out changes.
func (s *source) readPublication(ctx context.Context, conn *pgx.Conn, o *origin) error {
	var whole bool
	var columns []string
	// Before PostgreSQL 15 there are neither filters nor lists of columns.
	err := conn.QueryRow(ctx, `
		SELECT p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate, coalesce(to_jsonb(t) ->> 'rowfilter', ''),
			ARRAY(SELECT jsonb_array_elements_text(nullif(to_jsonb(t) -> 'attnames', 'null'))),
			concat_ws(' ', p.oid, p.xmin, (SELECT r.oid FROM pg_publication_rel r WHERE prpubid = p.oid AND prrelid = $4::oid))
		FROM pg_publication p JOIN pg_publication_tables t USING (pubname) WHERE pubname = $1 AND schemaname = $2 AND tablename = $3`,
		s.publication, o.schema, o.name, o.oid).Scan(&whole, &o.filter, &columns, &o.edition)
	if o.published = err == nil; !o.published && !errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	lacking := slices.IndexFunc(o.read, func(c tableColumn) bool { return len(columns) > 0 && !slices.Contains(columns, c.Name) })
	refuse := func(format string, args ...any) *sql.Error {
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, format, args...)
	}
	switch {
	case !o.published && s.publication == s.slot:
		return nil
	case !o.published:
		return refuse("PostgreSQL has no publication %q with table %s", s.publication, o).
			WithHint("Run CREATE PUBLICATION %s FOR TABLE %s WITH (publish_via_partition_root) there.", sql.QuoteIdent(s.publication), o)
	case !whole:
		return refuse("publication %q leaves out some of insert, update, delete and truncate", s.publication)
	case lacking >= 0:
		return refuse("publication %q leaves out column %q of %s", s.publication, o.read[lacking].Name, o)
	}
	return nil
}

// checkServer names the setting that would keep a slot from being made.
func (s *source) checkServer(ctx context.Context, conn *pgx.Conn) error {
	var logical, hasSlot, standby bool
	var version int
	err := conn.QueryRow(ctx, `
		SELECT current_setting('server_version_num')::int, pg_is_in_recovery(), current_setting('wal_level') = 'logical',
			(SELECT count(*) FROM pg_replication_slots WHERE slot_name <> $1) < current_setting('max_replication_slots')::int`,
		s.slot).Scan(&version, &standby, &logical, &hasSlot)
	switch {
	case err != nil:
		return err
	case version < 140000:
		return sql.Unsupported(0, "replication from PostgreSQL before version 14")
	case standby:
		return sql.Unsupported(0, "replication from a standby").WithHint("Connect to the primary.")
	case !logical:
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "PostgreSQL does not have wal_level = logical").
			WithHint("Run ALTER SYSTEM SET wal_level = logical there, and restart it.")
	case !hasSlot:
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "PostgreSQL has no free replication slot").
			WithHint("Each table takes one. Raise max_replication_slots and max_wal_senders there.")
	}
	return nil
}

// checkPrivileges tries what a reader will do, and leaves nothing behind.
func (s *source) checkPrivileges(ctx context.Context, conn *pgx.Conn, o *origin) error {
	tx, err := conn.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx) //nolint:errcheck // a connection that fails is thrown away
	if _, err := tx.Exec(ctx, `SET LOCAL row_security = off; `+o.snapshotQuery()+` LIMIT 0`); err != nil || o.published {
		return err
	}
	if _, err = tx.Exec(ctx, s.publishing(o)); hasCode(err, string(sql.InsufficientPrivilege)) {
		return sql.AsError(explain(err), sql.IOError).Prefixed("cannot create a publication: ").
			WithHint("Have the table's owner run CREATE PUBLICATION name FOR TABLE %s, and set publication = 'name'.", o)
	}
	return err
}

// publishing returns the statements that make the source's own publication.
func (s *source) publishing(o *origin) string {
	return fmt.Sprintf(`DROP PUBLICATION IF EXISTS %[1]s; CREATE PUBLICATION %[1]s FOR TABLE ONLY %s WITH (publish_via_partition_root)`, quoteName(s.slot), o.quoted())
}

func (o *origin) snapshotQuery() string {
	from := o.quoted()
	if o.kind == "r" {
		from = "ONLY " + from
	}
	if o.filter != "" {
		from += " WHERE " + o.filter
	}
	return "SELECT " + listOf(o.read) + " FROM " + from
}
