package aggregate

import (
	"github.com/streamsql/streamsql/exec/accumulate"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// layout is what all parts of an operator agree on. It never changes.
//
// A key is a group's own columns followed by its window's bounds, which have a
// fixed width. Rows are routed by the first part alone, so all windows of a group
// have one owner.
type layout struct {
	*planner.Aggregate
	closing  planner.Closing
	keyTypes []sql.Type
	// retracts says that the input can take rows back.
	retracts bool
	// calls are the plan's and, for sessions, the least and greatest time.
	calls []planner.AggregateCall
	// rowKeys is how many of the keys a row brings. A session's row has a bucket
	// of time in place of both bounds.
	rowKeys int
}

func newLayout(n *planner.Aggregate) *layout {
	l := &layout{Aggregate: n, retracts: !n.Input.Shape().AppendOnly, rowKeys: len(n.Keys)}
	l.calls = append(l.calls, n.Calls...)
	for _, key := range n.Keys {
		l.keyTypes = append(l.keyTypes, key.Type)
	}
	if n.Bounds > 0 {
		l.closing = n.Closing()
	}
	if n.Panes && l.isSession() {
		l.rowKeys--
		for _, name := range []string{"min", "max"} {
			l.calls = append(l.calls, planner.CallOf(name, n.Keys[l.rowKeys]))
		}
	}
	return l
}

func (l *layout) isSession() bool { return l.Bounds > 0 && l.closing.Window.Kind == window.Session }

// groupOf returns a row's key without its window.
func (l *layout) groupOf(key []byte) []byte { return key[:len(key)-l.windowWidth()] }

// windowWidth returns how many bytes of a row's key are its window.
func (l *layout) windowWidth() int { return vector.IntKeyWidth * (l.rowKeys - len(l.Keys) + l.Bounds) }

// accumulator describes the accumulator of call i.
func (l *layout) accumulator(i int, retracts bool) accumulate.Call {
	c := l.calls[i]
	return accumulate.Call{Func: c.Func, Distinct: c.Distinct && l.HoldsDistinct(), Retracts: retracts}
}

// isCount reports whether call i is the built-in count.
func (l *layout) isCount(i int) bool {
	f := l.calls[i].Func
	return f.Name == "count" && f.Folder == nil
}

// countsRows reports whether call i is always the number of its group's rows. The group of
// an empty grouping set has one more.
func (l *layout) countsRows(i int) bool {
	return l.isCount(i) && len(l.calls[i].Operands()) == 0 && len(l.EmptySets) == 0
}

// closesAt returns the time at or before which a group's last key has to be for
// the group to be shown as closed.
func (l *layout) closesAt(p operator.Progress) int64 {
	switch {
	case l.Bounds == 0:
		return p.At(-1)
	case l.isSession():
		// A row at a session's very end still belongs to it.
		return window.Shift(p.At(l.closing.Column), l.closing.Lateness-1)
	}
	return window.Shift(p.At(l.closing.Column), l.closing.Lateness)
}

// trailingInt returns the last column of a key that ends with an integer.
func trailingInt(key []byte) int64 {
	x, _ := vector.IntKey(key[len(key)-vector.IntKeyWidth:])
	return x
}

// appendKey adds a row to keys: a group followed by two integers.
func appendKey(keys *vector.Bytes, group []byte, a, b int64) {
	keys.Data = vector.AppendIntKey(vector.AppendIntKey(append(keys.Data, group...), a), b)
	keys.EndRow()
}

// groupKeys returns the keys of some slots without their windows.
func (l *layout) groupKeys(t *state.Table, slots []int32) vector.Bytes {
	return t.Prefixes(slots, l.windowWidth())
}
