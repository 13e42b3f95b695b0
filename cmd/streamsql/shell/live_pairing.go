package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
)

// pairing guesses which insert and which delete are one update. The protocol does not tell a
// result's key, but the values of a key come back in every update, and those of a count seldom.
type pairing struct {
	// steadiest has the columns in the order of how many of their deleted values have come back.
	steadiest, returned []int
}

func newPairing(columns []render.Column) pairing {
	p := pairing{returned: make([]int, len(columns))}
	// Until there is evidence, numbers are the less likely keys.
	for _, number := range []bool{false, true} {
		for i, c := range columns {
			if c.Number == number {
				p.steadiest = append(p.steadiest, i)
			}
		}
	}
	return p
}

// pair returns for each inserted row the deleted one that it replaces, or nil, and sets those
// to nil in deleted. It matches by as many columns as it can, the steadiest first.
func (p *pairing) pair(deleted, inserted []*liveRow) []*liveRow {
	places := make([]*liveRow, len(inserted))
	left := min(len(deleted), len(inserted))
	if left > 0 {
		p.learn(deleted, inserted)
	}
	for n := len(p.steadiest) - 1; n >= 0 && left > 0; n-- {
		vacant := map[string][]int{}
		for i, row := range deleted {
			if row != nil {
				key := row.project(p.steadiest[:n])
				vacant[key] = append(vacant[key], i)
			}
		}
		for i, row := range inserted {
			if places[i] != nil {
				continue
			}
			if key := row.project(p.steadiest[:n]); len(vacant[key]) > 0 {
				at := vacant[key][0]
				places[i], deleted[at], vacant[key], left = deleted[at], nil, vacant[key][1:], left-1
			}
		}
	}
	return places
}

func (p *pairing) learn(deleted, inserted []*liveRow) {
	for c := range p.returned {
		gone := map[string]int{}
		for _, row := range deleted {
			gone[row.cells[c]]++
		}
		for _, row := range inserted {
			if gone[row.cells[c]] > 0 {
				gone[row.cells[c]]--
				p.returned[c]++
			}
		}
	}
	slices.SortStableFunc(p.steadiest, func(a, b int) int { return cmp.Compare(p.returned[b], p.returned[a]) })
}

func (r *liveRow) project(columns []int) string {
	var key strings.Builder
	for _, c := range columns {
		key.WriteString(r.cells[c])
		key.WriteByte(0)
	}
	return key.String()
}
