package expr

import "github.com/streamsql/streamsql/internal/vector"

// logical computes AND or OR. An operand is computed only for the rows that those
// before it left undecided, unless it is cheap.
func (f *frame) logical(n *node) *vector.Vector {
	decisive := n.Op == OpOr
	decided := make([]bool, f.n)
	var valid vector.Bitmap
	for i, arg := range n.args {
		var rows []int32
		if i > 0 && !arg.cheap {
			if rows = rowsWhere(decided, false); len(rows) == 0 {
				break
			}
		}
		if rows == nil {
			if v := f.compute(arg); v.Valid == nil {
				for row, x := range v.Bools() {
					decided[row] = bit(decided[row])|bit(x == decisive) != 0
				}
			} else {
				decide(decided, &valid, vector.Sequence(f.n), v, decisive)
			}
			continue
		}
		decide(decided, &valid, rows, f.narrow(rows).compute(arg), decisive)
	}

	var stillValid vector.Bitmap
	for row := range valid.Nulls(f.n) {
		if !decided[row] {
			stillValid.SetNull(row, f.n)
		}
	}
	if !decisive {
		for row, x := range decided {
			decided[row] = !x
		}
	}
	return vector.Of(n.Type, decided, stillValid)
}

// decide notes where an operand, computed for the given rows, is decisive or NULL.
func decide(decided []bool, valid *vector.Bitmap, rows []int32, operand *vector.Vector, decisive bool) {
	for i, x := range operand.Bools() {
		if operand.IsNull(i) {
			valid.SetNull(int(rows[i]), len(decided))
		} else if x == decisive {
			decided[rows[i]] = true
		}
	}
}

// choose computes CASE.
func (f *frame) choose(n *node) *vector.Vector {
	out := mosaic{n: f.n}
	rest := vector.Sequence(f.n)
	last := len(n.args) - 1
	for i := 0; i < last && len(rest) > 0; i += 2 {
		var chosen []int32
		chosen, rest = split(rest, Truths(f.narrow(rest).compute(n.args[i])))
		if len(chosen) > 0 {
			out.add(chosen, f.narrow(chosen).compute(n.args[i+1]))
		}
	}
	if len(rest) > 0 || f.n == 0 {
		out.add(rest, f.narrow(rest).compute(n.args[last]))
	}
	return out.finish()
}

func (f *frame) coalesce(n *node) *vector.Vector {
	out := mosaic{n: f.n}
	rest := vector.Sequence(f.n)
	for _, arg := range n.args {
		v := f.narrow(rest).compute(arg)
		out.add(rest, v)
		var nulls []int32
		for i := range v.Valid.Nulls(len(rest)) {
			nulls = append(nulls, rest[i])
		}
		if rest = nulls; len(rest) == 0 {
			break
		}
	}
	return out.finish()
}

// mosaic puts a vector together from parts that each hold some of its rows. A
// later part overrides an earlier one.
type mosaic struct {
	n     int
	parts []*vector.Vector
	from  []int32 // each row's place in the parts laid end to end
	total int32
}

func (m *mosaic) add(rows []int32, part *vector.Vector) {
	m.parts = append(m.parts, part)
	if m.from == nil {
		m.from = make([]int32, m.n)
	}
	for i, row := range rows {
		m.from[row] = m.total + int32(i)
	}
	m.total += int32(len(rows))
}

func (m *mosaic) finish() *vector.Vector {
	if len(m.parts) == 1 {
		return m.parts[0]
	}
	return vector.Concat(m.parts).Take(m.from)
}

// Truths returns a condition's values with NULL as false.
func Truths(condition *vector.Vector) []bool {
	truths := condition.Bools()
	if condition.Valid != nil {
		truths = append([]bool(nil), truths...)
		for i := range condition.Valid.Nulls(len(truths)) {
			truths[i] = false
		}
	}
	return truths
}

// TrueRows returns the rows in which a condition is true.
func TrueRows(condition *vector.Vector) []int32 { return rowsWhere(Truths(condition), true) }

func rowsWhere(values []bool, wanted bool) []int32 {
	rows, n := make([]int32, len(values)), 0
	for i, x := range values {
		rows[n] = int32(i)
		n += bit(x == wanted)
	}
	return rows[:n]
}

func split(rows []int32, truths []bool) (yes, no []int32) {
	yes, no = make([]int32, len(rows)), make([]int32, len(rows))
	n := 0
	for i, x := range truths {
		yes[n], no[i-n] = rows[i], rows[i]
		n += bit(x)
	}
	return yes[:n], no[:len(rows)-n]
}

// bit compiles to no branch, which matters for conditions that follow no pattern.
func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
