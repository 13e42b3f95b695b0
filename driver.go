package streamsql

import (
	"context"
	dbsql "database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

func init() { dbsql.Register("streamsql", sqlDriver{}) }

// DriverConnector lets database/sql use the DB, through its function OpenDB. Each connection has
// its own settings and transactions. Closing the sql.DB leaves the DB open.
func (db *DB) DriverConnector() driver.Connector { return sqlConnector{db} }

type sqlConnector struct{ db *DB }

func (sqlConnector) Driver() driver.Driver { return sqlDriver{} }

func (c sqlConnector) Connect(context.Context) (driver.Conn, error) { return newSQLConn(c.db), nil }

// owningConnector has a DB that nobody else can close.
type owningConnector struct{ sqlConnector }

func (c owningConnector) Close() error { return c.db.Close() }

type sqlDriver struct{}

// OpenConnector starts the one engine that all connections of a sql.DB share.
func (sqlDriver) OpenConnector(name string) (driver.Connector, error) {
	db, err := openDataSource(name)
	if err != nil {
		return nil, err
	}
	return owningConnector{sqlConnector{db}}, nil
}

// Open returns a connection with an engine of its own. Package database/sql does not call it.
func (sqlDriver) Open(name string) (driver.Conn, error) {
	db, err := openDataSource(name)
	if err != nil {
		return nil, err
	}
	c := newSQLConn(db)
	c.owned = db
	return c, nil
}

// openDataSource takes a data folder and options, as in "data?parallelism=2". Either may be missing.
func openDataSource(name string) (*DB, error) {
	folder, query, _ := strings.Cut(name, "?")
	if strings.Contains(folder, "://") {
		return nil, errors.New("streamsql: the data source is a URL, not a folder: reach a server with a PostgreSQL driver")
	}
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, fmt.Errorf("streamsql: the options of the data source: %w", err)
	}
	o := Options{DataDir: folder}
	for option := range values {
		if err := o.set(option, values.Get(option)); err != nil {
			return nil, fmt.Errorf("streamsql: option %q of the data source: %w", option, err)
		}
	}
	return Open(context.Background(), o)
}

func (o *Options) set(name, text string) (err error) {
	switch name {
	case "parallelism":
		if o.Parallelism, err = strconv.Atoi(text); err != nil {
			return errors.New("it must be a whole number")
		}
	case "memory_limit":
		o.MemoryLimit, err = parseSize(text)
	case "min_free_disk":
		if o.MinFreeDisk, err = parseSize(text); o.MinFreeDisk == 0 {
			o.MinFreeDisk = -1
		}
	default:
		return errors.New("the options are parallelism, memory_limit and min_free_disk")
	}
	return err
}

func parseSize(text string) (int64, error) {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes > math.MaxInt64/2 {
		return 0, errors.New("it must be a size such as 512MiB or 4GB")
	}
	return int64(bytes), nil
}
