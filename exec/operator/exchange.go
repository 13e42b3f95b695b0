package operator

import "github.com/streamsql/streamsql/exec/state"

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
type Exchange[T any] struct {
	boxes [][][]parcel[T] // by sender, then by receiver
}

type parcel[T any] struct {
	in   T
	rows []int32
}

// NewExchange returns an exchange among the given number of workers.
func NewExchange[T any](workers int) *Exchange[T] {
	x := &Exchange[T]{boxes: make([][][]parcel[T], workers)}
	for sender := range x.boxes {
		x.boxes[sender] = make([][]parcel[T], workers)
	}
	return x
}

// Send posts rows to the owners of their hashes, and returns those that w owns.
func (x *Exchange[T]) Send(w *Worker, in T, rows []int32, hashes []uint64) []int32 {
	workers := len(x.boxes)
	if workers == 1 || len(rows) == 0 {
		return rows
	}
	receivers := make([]uint16, len(rows))
	for i, row := range rows {
		receivers[i] = uint16(Owner(hashes[row], workers))
	}
	return x.Post(w, in, Partition(rows, receivers, workers))
}

// Post sends each worker its part, and returns w's own.
func (x *Exchange[T]) Post(w *Worker, in T, parts [][]int32) []int32 {
	for receiver, box := range x.boxes[w.ID] {
		if rows := parts[receiver]; receiver != w.ID && len(rows) > 0 {
			x.boxes[w.ID][receiver] = append(box, parcel[T]{in, rows})
		}
	}
	return parts[w.ID]
}

// Partition splits rows into n parts, in order.
func Partition(rows []int32, partOf []uint16, n int) [][]int32 {
	next := make([]int, n)
	for _, part := range partOf {
		next[part]++
	}
	sorted, parts, at := make([]int32, len(rows)), make([][]int32, n), 0
	for part, size := range next {
		parts[part], next[part] = sorted[at:at+size], at
		at += size
	}
	for i, part := range partOf {
		sorted[next[part]] = rows[i]
		next[part]++
	}
	return parts
}

// Waiting returns how many rows have been sent and not received.
func (x *Exchange[T]) Waiting() (rows int) {
	for _, boxes := range x.boxes {
		for _, box := range boxes {
			for _, p := range box {
				rows += len(p.rows)
			}
		}
	}
	return rows
}

// Receive empties w's boxes.
func (x *Exchange[T]) Receive(w *Worker, take func(in T, rows []int32)) {
	for _, boxes := range x.boxes {
		box := boxes[w.ID]
		for _, p := range box {
			take(p.in, p.rows)
		}
		clear(box)
		boxes[w.ID] = box[:0]
	}
}
