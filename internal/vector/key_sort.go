package vector

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// SortedRows returns the rows in bytewise order. Equal rows keep their order.
func (b Bytes) SortedRows() []int32 { return b.SortedRowsHeeding(nil) }

// SortedRowsHeeding is SortedRows for a sort that heed can cut short with a panic.
func (b Bytes) SortedRowsHeeding(heed func()) []int32 {
	if b.Len() < 2 {
		return Sequence(b.Len())
	}
	rows := make([]Headed, b.Len())
	for i := range rows {
		rows[i].Row = int32(i)
	}
	(&Sorter{criteria: []criterion{stackedBytes{b}}, heed: heed}).sort(rows, depth{})
	order := make([]int32, len(rows))
	for i, r := range rows {
		order[i] = r.Row
	}
	return order
}

// Sorter sorts rows a head at a time: all by the first, and those that tie by the next. So it
// reads no more of a row than tells it from the others. It is stable.
type Sorter struct {
	headSorter
	criteria []criterion
	// onEqual, if set, is given each run of rows that no criterion tells apart.
	onEqual func(rows []Headed)
	// heed, if set, is called whenever heedEvery more rows have been visited.
	heed    func()
	visited int
	// spread, if set, gets the ties among many rows, but for runs of more than ownFrom.
	spread  Spread
	ownFrom int
}

// Spread calls do for each of some tasks, in any order or at once, and waits for them.
type Spread func(tasks int, do func(task int))

// InTurn is the Spread that does one task after another.
func InTurn(tasks int, do func(task int)) {
	for task := range tasks {
		do(task)
	}
}

// criterion is something by which rows are ordered.
type criterion interface {
	// load gives heads to rows that tie so far, and may leave theirs if they tie again. Byte
	// strings take many heads: it is told in how many bytes they agree, and returns that for
	// those whose heads then tie. It returns zero if it has no more to say.
	load(rows []Headed, agreed int) int
}

// depth is how far a sort has got with some rows.
type depth struct{ criterion, agreed int }

// after returns where it goes on for those that tie with a head.
func (d depth) after(head uint64) depth {
	if d.agreed > 0 && byte(head) == goesOn {
		return d
	}
	return depth{criterion: d.criterion + 1}
}

const (
	heedEvery = 1 << 16
	// taskRows is about how many rows are worth another thread's while.
	taskRows = 4096
)

// Use makes the sorter one of byte strings, with a column of them for each batch.
func (s *Sorter) Use(strings []Bytes) { s.criteria = append(s.criteria[:0], stackedBytes(strings)) }

// Sort sorts rows that have heads, and leaves them those.
func (s *Sorter) Sort(rows []Headed) {
	for s.byHead(rows); len(rows) > 1; {
		head, n := rows[0].Head, tied(rows)
		if n > 1 {
			s.sort(rows[:n], depth{})
			for i := range n {
				rows[i].Head = head
			}
		}
		rows = rows[n:]
	}
}

// sort sorts rows that tie down to some depth, and have equal heads.
func (s *Sorter) sort(rows []Headed, at depth) {
	for ; at.criterion < len(s.criteria); at = at.after(rows[0].Head) {
		if s.visited += len(rows); s.heed != nil && s.visited >= heedEvery {
			s.visited = 0
			s.heed()
		}
		if at.agreed = s.criteria[at.criterion].load(rows, at.agreed); tied(rows) == len(rows) {
			continue
		}
		if s.byHead(rows); s.spread != nil && len(rows) >= 2*taskRows {
			s.spreadTies(rows, at)
		} else {
			s.breakTies(rows, at)
		}
		return
	}
	if s.onEqual != nil {
		s.onEqual(rows)
	}
}

// breakTies completes the sort of rows that are in the order of their heads.
func (s *Sorter) breakTies(rows []Headed, at depth) {
	for cold := len(rows); len(rows) > 1; {
		n := tied(rows)
		if n > 1 {
			next := at.after(rows[0].Head)
			if len(rows) <= cold && len(rows) >= warmRows && n < radixFrom && next.agreed == 0 {
				s.warm(rows[:warmRows], next.criterion)
				cold = len(rows) - warmRows
			}
			s.sort(rows[:n], next)
		}
		rows = rows[n:]
	}
}

// warm loads a criterion for many rows at once, and forgets it. Short runs would each wait for
// memory by themselves.
func (s *Sorter) warm(rows []Headed, criterion int) {
	if criterion < len(s.criteria) {
		s.scratch = append(s.scratch[:0], rows...)
		s.criteria[criterion].load(s.scratch, 0)
	}
}

// spreadTies is breakTies in tasks.
func (s *Sorter) spreadTies(rows []Headed, at depth) {
	var tasks [][]Headed
	for from, to := 0, 0; from < len(rows); {
		n := tied(rows[to:])
		if n > s.ownFrom {
			s.breakTies(rows[to:to+n], at)
			tasks, from = append(tasks, rows[from:to]), to+n
		} else if to+n-from >= taskRows || to+n == len(rows) {
			tasks, from = append(tasks, rows[from:to+n]), to+n
		}
		to += n
	}
	s.spread(len(tasks), func(task int) {
		(&Sorter{criteria: s.criteria, onEqual: s.onEqual}).breakTies(tasks[task], at)
	})
}

// stackedBytes is a column of byte strings in several batches.
type stackedBytes []Bytes

func (c stackedBytes) at(p Place) []byte { return c[p.Part].At(int(p.Row)) }

// The head of a byte string is seven bytes, and then how many of those it has or, if it has
// more, goesOn.
const goesOn = 8

// load skips what all rows have in common.
func (c stackedBytes) load(rows []Headed, agreed int) int {
	agreed, areEqual := c.agree(rows, agreed)
	if areEqual {
		return 0
	}
	for i := range rows {
		s := c.at(rows[i].Place)[agreed:]
		rows[i].Head = firstWord(s)&^0xFF | uint64(min(len(s), goesOn))
	}
	return agreed + 7
}

// agree returns in how many bytes rows agree, given some in which they do. It looks ahead
// by growing widths, since what most rows share beyond that is read again for each head.
func (c stackedBytes) agree(rows []Headed, agreed int) (_ int, areEqual bool) {
	for width := 256; ; agreed, width = agreed+width, 2*width {
		next := func(row int) []byte {
			s := c.at(rows[row].Place)[agreed:]
			return s[:min(len(s), width)]
		}
		shared, equal := next(0), 1
		for equal < len(rows) && bytes.Equal(next(equal), shared) {
			equal++
		}
		for i := equal; i < len(rows) && len(shared) > 0; i++ {
			shared = shared[:commonLength(next(i), shared)]
		}
		if len(shared) < width {
			return agreed + len(shared), equal == len(rows)
		}
	}
}

// commonLength returns in how many of their first bytes two strings agree.
func commonLength(a, b []byte) (n int) {
	most := min(len(a), len(b))
	for ; n+8 <= most; n += 8 {
		if differ := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differ != 0 {
			return n + bits.TrailingZeros64(differ)/8
		}
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}
