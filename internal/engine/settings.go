package engine

import (
	"math"
	"strconv"
	"time"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

func checkSetting(name sql.Ident) error {
	if name.Name == "timezone" {
		return nil
	}
	return sql.Errorf(sql.UndefinedObject, "unrecognized configuration parameter %q", name.Name).At(name.Pos).
		Suggest(name.Name, []string{"timezone"})
}

func (st *statement) set(s *sql.Set) error {
	if err := checkSetting(s.Name); err != nil && (!s.Reset || s.Name.Name != "all") {
		return err
	}
	zone := time.UTC
	// As in PostgreSQL, a bare number is hours east, unlike an offset in a zone's name.
	if hours, err := strconv.ParseFloat(s.Value, 64); err == nil && math.Abs(hours) < 24 {
		zone = value.FixedZone(int(hours * 3600))
	} else if !s.Reset {
		if zone, err = value.LoadZone(s.Value); err != nil {
			return sql.ErrorAt(err, s.Name.Pos)
		}
	}
	if st.block != nil {
		st.block.zone = zone
	} else {
		st.zone.Store(zone)
	}
	return nil
}

func (st *statement) show(s *sql.Show) (*Result, error) {
	if s.Name.Name == "transaction_isolation" {
		level := sql.ReadCommitted
		if st.block != nil {
			level = st.block.isolation
		}
		return textTable([]string{s.Name.Name}, [][]any{{string(level)}}), nil
	}
	if err := checkSetting(s.Name); err != nil {
		return nil, err
	}
	return textTable([]string{"TimeZone"}, [][]any{{st.Context.Zone.String()}}), nil
}
