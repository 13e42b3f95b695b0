package partition

import (
	"bytes"
	"math"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
)

// Sieve turns rows away by their sort keys, before the rest of them is touched.
type Sieve interface {
	Quota(slot int32) Quota
}

// Quota says which new rows can matter to a partition.
type Quota struct {
	// Rows is how many of the first do, with their peers. CountsPeers makes that groups of peers.
	Rows        int64
	CountsPeers bool
	// Last, if not nil, is an element after whose peers none does.
	Last     []byte
	LastHead uint64
}

// sift leaves the stretches and the parcels the rows that are within their quotas, and gives
// those their places among them.
func (d *desk) sift(sieve Sieve) {
	for i := range d.parcels {
		d.parcels[i].rows = d.parcels[i].rows[:0]
	}
	for i := range d.stretches {
		s := &d.stretches[i]
		rows := d.narrow(d.headed[s.from:s.to], sieve.Quota(s.slot))
		s.to = s.from + int32(len(rows))
		for j, r := range rows {
			p := &d.parcels[r.Part]
			rows[j].Row = int32(len(p.rows))
			p.rows = append(p.rows, r.Row)
		}
	}
}

// narrow moves the rows that are within a quota to the front, and returns them.
func (d *desk) narrow(rows []vector.Headed, q Quota) []vector.Headed {
	if q.Rows == 0 {
		return nil
	}
	if q.Last != nil {
		rows = slices.DeleteFunc(upTo(rows, q.LastHead), func(r vector.Headed) bool {
			if r.Head != q.LastHead {
				return false
			}
			// No sort key is the start of another.
			key := d.stringAt(r.Place)
			return bytes.Compare(key, q.Last[:min(len(key), len(q.Last))]) > 0
		})
	}
	if int64(len(rows)) > q.Rows && q.Rows <= fewHeads && !q.CountsPeers {
		rows = upTo(rows, nthHead(rows, int(q.Rows)))
	}
	if int64(len(rows)) <= q.Rows {
		return rows
	}
	d.sorter.Sort(rows)
	for i, peerGroups := 1, int64(1); i < len(rows); i++ {
		if rows[i].Head == rows[i-1].Head && bytes.Equal(d.stringAt(rows[i].Place), d.stringAt(rows[i-1].Place)) {
			continue
		}
		if peerGroups >= q.Rows || !q.CountsPeers && int64(i) >= q.Rows {
			return rows[:i]
		}
		peerGroups++
	}
	return rows
}

// upTo drops the rows that come after a head.
func upTo(rows []vector.Headed, head uint64) []vector.Headed {
	n := 0
	for _, r := range rows {
		if rows[n] = r; r.Head <= head {
			n++
		}
	}
	return rows[:n]
}

// fewHeads is how many are quicker to keep in order than all are to sort.
const fewHeads = 16

// nthHead returns the head that is n-th in order. It goes backward because orders that follow
// arrival mostly want the latest rows, and the others are then dismissed at one look.
func nthHead(rows []vector.Headed, n int) uint64 {
	var room [fewHeads]uint64
	least := room[:n]
	for i := range least {
		least[i] = math.MaxUint64
	}
	for _, r := range slices.Backward(rows) {
		if head := r.Head; head < least[n-1] {
			for i, other := range least {
				least[i], head = min(head, other), max(head, other)
			}
		}
	}
	return least[n-1]
}
