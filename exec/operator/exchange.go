package operator

import (
	"slices"
	"sync/atomic"

	"github.com/streamsql/streamsql/exec/state"
)

// Keys fall into a fixed number of shards, and shards are dealt to workers.
const (
	shardBits = 10
	Shards    = 1 << shardBits
)

// ShardOf uses a hash's high bits, since tables use the low ones.
func ShardOf(hash uint64) int { return int(hash >> (64 - shardBits)) }

// Owner returns the worker that owns the keys with a hash.
func Owner(hash uint64, workers int) int { return ShardOf(hash) * workers >> shardBits }

// NewTables adds a table to a set, each of whose keys is with its Owner.
func NewTables(set *state.Set, name string, workers int) *state.Tables {
	return set.NewTables(state.TableConfig{Name: name, Workers: workers, Owner: func(key []byte) int { return Owner(state.Hash(key), workers) }})
}

// Exchange carries rows between workers within a step. Rows are not copied: a
// parcel names them in the sender's input, a T. Each box has one writer and, after a
// barrier, one reader, so there is no lock.
//
// The lists of rows that it hands out are valid until all workers have received theirs
// and one sends again.
type Exchange[T any] struct {
	senders []sender[T]
}

type sender[T any] struct {
	boxes [][]parcel[T] // by receiver
	// waiting counts the rows in the boxes.
	waiting atomic.Int64
	// block has the latest parcels' rows, and room for more.
	block []int32
	// ends and receivers are scratch for one Send.
	ends      []int32
	receivers []uint16

	_ [64]byte // keeps workers off each other's cache lines
}

type parcel[T any] struct {
	in   T
	rows []int32
}

// maxBlock bounds the rows for which a sender keeps room between steps.
const maxBlock = 1 << 16

// NewExchange returns an exchange among the given number of workers.
func NewExchange[T any](workers int) *Exchange[T] {
	return &Exchange[T]{senders: make([]sender[T], workers)}
}

// Send posts rows to the owners of their hashes, and returns those that w owns.
func (x *Exchange[T]) Send(w *Worker, in T, rows []int32, hashes []uint64) (own []int32) {
	workers := len(x.senders)
	if workers == 1 || len(rows) == 0 {
		return rows
	}
	s, from := x.open(w), int32(0)
	sorted := s.sort(rows, hashes)
	for receiver, to := range s.ends {
		if part := sorted[from:to:to]; receiver == w.ID {
			own = part
		} else if to > from {
			s.boxes[receiver] = append(s.boxes[receiver], parcel[T]{in, part})
		}
		from = to
	}
	s.waiting.Add(int64(len(rows) - len(own)))
	return own
}

func (x *Exchange[T]) open(w *Worker) *sender[T] {
	s := &x.senders[w.ID]
	if s.boxes == nil {
		s.boxes, s.ends = make([][]parcel[T], len(x.senders)), make([]int32, len(x.senders), len(x.senders)+16)
	}
	return s
}

// sort returns rows in the order of their owners, and sets ends.
func (s *sender[T]) sort(rows []int32, hashes []uint64) []int32 {
	n, workers := len(rows), len(s.ends)
	// Splitting in two needs as much room again, for the moment.
	if cap(s.block)-len(s.block) < 2*n {
		s.block = make([]int32, 0, max(2*n, min(2*cap(s.block), maxBlock)))
	}
	room := s.block[len(s.block):][:2*n]
	s.block = s.block[:len(s.block)+n]
	if workers == 2 {
		s.ends[0], s.ends[1] = int32(halve(room, rows, hashes)), int32(n)
		return room[:n]
	}
	s.receivers = slices.Grow(s.receivers[:0], n)[:n]
	for i, row := range rows {
		s.receivers[i] = uint16(Owner(hashes[row], workers))
	}
	sortByPart(room, rows, s.receivers, s.ends)
	return room[:n]
}

// halve puts the rows that the first of two workers owns at the start of room and the
// others after them, and returns how many the first are. Its counts stay in registers,
// where sortByPart's would each wait for the one before.
func halve(room, rows []int32, hashes []uint64) int {
	first, second := 0, len(rows)
	for _, row := range rows {
		owner := int(hashes[row] >> 63)
		room[first], room[second] = row, row
		first, second = first+1-owner, second+owner
	}
	copy(room[first:], room[len(rows):second])
	return first
}

// sortByPart is a stable counting sort. It leaves in ends where each part does.
func sortByPart(sorted, rows []int32, partOf []uint16, ends []int32) {
	clear(ends)
	for _, part := range partOf {
		ends[part]++
	}
	at := int32(0)
	for part, size := range ends {
		ends[part], at = at, at+size
	}
	for i, part := range partOf {
		at := ends[part]
		sorted[at], ends[part] = rows[i], at+1
	}
}

// Partition splits rows into n parts, in order.
func Partition(rows []int32, partOf []uint16, n int) [][]int32 {
	room, parts := make([]int32, len(rows)+n), make([][]int32, n)
	sorted, ends, from := room[:len(rows)], room[len(rows):], int32(0)
	sortByPart(sorted, rows, partOf, ends)
	for part, to := range ends {
		parts[part], from = sorted[from:to:to], to
	}
	return parts
}

// Post puts rows in w's box for a receiver, which may be w itself.
func (x *Exchange[T]) Post(w *Worker, receiver int, in T, rows []int32) {
	if len(rows) > 0 {
		s := x.open(w)
		s.boxes[receiver] = append(s.boxes[receiver], parcel[T]{in, rows})
		s.waiting.Add(int64(len(rows)))
	}
}

// Waiting returns how many rows have been sent and not received.
func (x *Exchange[T]) Waiting() (rows int) {
	for i := range x.senders {
		rows += int(x.senders[i].waiting.Load())
	}
	return rows
}

// Tally adds the rows that wait for each worker to its load, and returns how many workers
// have sent any.
func (x *Exchange[T]) Tally(loads []float64) (senders int) {
	for i := range x.senders {
		if s := &x.senders[i]; s.waiting.Load() > 0 {
			senders++
			for receiver, box := range s.boxes {
				loads[receiver] += float64(rowsIn(box))
			}
		}
	}
	return senders
}

func rowsIn[T any](box []parcel[T]) (rows int) {
	for _, p := range box {
		rows += len(p.rows)
	}
	return rows
}

// Recall takes back what w has sent to a receiver.
func (x *Exchange[T]) Recall(w *Worker, receiver int, take func(in T, rows []int32)) {
	x.senders[w.ID].empty(receiver, take)
}

// Receive empties w's boxes.
func (x *Exchange[T]) Receive(w *Worker, take func(in T, rows []int32)) {
	for i := range x.senders {
		x.senders[i].empty(w.ID, take)
	}
	own := &x.senders[w.ID]
	own.block = own.block[:0]
}

func (s *sender[T]) empty(receiver int, take func(in T, rows []int32)) {
	if s.waiting.Load() == 0 || len(s.boxes[receiver]) == 0 {
		return
	}
	box := s.boxes[receiver]
	s.waiting.Add(-int64(rowsIn(box)))
	for _, p := range box {
		take(p.in, p.rows)
	}
	clear(box)
	s.boxes[receiver] = box[:0]
}
