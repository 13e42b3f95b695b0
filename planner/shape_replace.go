package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// Extends returns an error unless the shape starts with the columns of an earlier one.
func (s Shape) Extends(earlier Shape) error {
	if len(s.Columns) < len(earlier.Columns) {
		return sql.Errorf(sql.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, was := range earlier.Columns {
		if is := s.Columns[i]; is.Name != was.Name {
			return sql.Errorf(sql.InvalidTableDefinition, "cannot change name of view column %q to %q", was.Name, is.Name)
		} else if is.Type != was.Type {
			return sql.Errorf(sql.InvalidTableDefinition, "cannot change data type of view column %q from %s to %s", was.Name, was.Type, is.Type)
		}
	}
	return nil
}

// Breaks returns what an earlier shape that it extends has promised and it does not, or "".
func (s Shape) Breaks(earlier Shape) string {
	switch {
	case earlier.AppendOnly && !s.AppendOnly:
		return "it only adds rows"
	case earlier.AppendOnly && !earlier.Shuffled && s.Shuffled:
		return "its rows come in the order of its input"
	case earlier.Key != nil && !s.isKeyedBy(earlier.Key) && len(earlier.Key) == 0:
		return "it has at most one row"
	case earlier.Key != nil && !s.isKeyedBy(earlier.Key):
		return fmt.Sprintf("(%s) is its key", strings.Join(mapped(earlier.Key, func(c int) string { return s.Columns[c].Name }), ", "))
	}
	for i, was := range earlier.Columns {
		if is := s.Columns[i].Time; was.Time.Kind != NoTime && (is.Kind != was.Time.Kind || was.Time.Grouped != is.Grouped) {
			return fmt.Sprintf("column %q has a watermark", was.Name)
		} else if was.Time.Window != nil && !was.Time.Window.isLike(is.Window) {
			return fmt.Sprintf("column %q is a bound of the same windows, with the same allowed_lateness", was.Name)
		}
	}
	return ""
}

func (s Shape) isKeyedBy(columns []int) bool {
	return s.Key != nil && !slices.ContainsFunc(s.Key, func(c int) bool { return !slices.Contains(columns, c) })
}

func (w *Windowing) isLike(o *Windowing) bool {
	if o == nil {
		return false
	}
	spec := o.Spec
	spec.Zone = w.Zone
	return spec == w.Spec && zoneName(o.Spec) == zoneName(w.Spec) && o.Lateness == w.Lateness
}

func zoneName(s window.Spec) string {
	if s.Zone == nil {
		return ""
	}
	return s.Zone.String()
}

// ClosingColumn returns the column whose watermark tells which rows are of closed windows, or -1.
func (s Shape) ClosingColumn() int {
	if end := slices.IndexFunc(s.Columns, func(c Column) bool { return c.Time.Grouped && c.Time.Kind == WindowEnd }); end >= 0 {
		return end
	}
	return slices.IndexFunc(s.Columns, func(c Column) bool {
		return c.Time.Grouped && c.Time.fixesWindow() && c.Time.Window.Kind != window.Session
	})
}

// CanKeep returns an error unless a view of the shape can take over the closed windows of an
// earlier one.
func (s Shape) CanKeep(earlier Shape) error {
	column := earlier.ClosingColumn()
	if err := s.Extends(earlier); err != nil {
		return err
	} else if column < 0 {
		return sql.Errorf(sql.InvalidParameterValue, "it has no closed windows to keep: no column is the window_end of a GROUP BY")
	} else if is := s.Columns[column]; is.Time.Kind != earlier.Columns[column].Time.Kind || !is.Time.Grouped {
		return sql.Errorf(sql.InvalidParameterValue, "column %q would no longer be the bound of its windows", is.Name)
	} else if s.Key != nil && (!earlier.isKeyedBy(s.Key) || !slices.ContainsFunc(s.Key, func(c int) bool { return s.Columns[c].Time.isBound() })) {
		return sql.Errorf(sql.InvalidParameterValue, "the rows that are kept may not be unique by the new key")
	}
	return nil
}

// Passed returns the time below which the column can have no more rows, at a watermark.
func (t Time) Passed(watermark int64) int64 {
	if t.isBound() && t.Window.Kind != window.Session && watermark != window.End && watermark != window.Beginning {
		return watermark + 1
	}
	return watermark
}
