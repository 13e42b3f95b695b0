package aggregate

import "github.com/streamsql/streamsql/exec/operator"

// Keys fall into a fixed number of shards, and shards are dealt to workers.
const (
	shardBits = 10
	shards    = 1 << shardBits
)

// shardOf uses a hash's high bits, since tables use the low ones.
func shardOf(hash uint64) int { return int(hash >> (64 - shardBits)) }

func ownerOf(hash uint64, workers int) int { return shardOf(hash) * workers >> shardBits }

// mailboxes carries rows between workers within a step. Rows are not copied: a
// parcel names them in the sender's input. Each box has one writer and, after a
// barrier, one reader, so there is no lock.
type mailboxes struct {
	boxes [][][]parcel // by sender, then by receiver
}

type parcel struct {
	in   *input
	rows []int32
}

func newMailboxes(workers int) *mailboxes {
	m := &mailboxes{boxes: make([][][]parcel, workers)}
	for sender := range m.boxes {
		m.boxes[sender] = make([][]parcel, workers)
	}
	return m
}

// send posts rows to the owners of their hashes, and returns those that w owns.
func (m *mailboxes) send(w *operator.Worker, in *input, rows []int32, hashes []uint64) []int32 {
	workers := len(m.boxes)
	if workers == 1 || len(rows) == 0 {
		return rows
	}
	receivers := make([]uint16, len(rows))
	for i, row := range rows {
		receivers[i] = uint16(ownerOf(hashes[row], workers))
	}
	return m.post(w, in, partition(rows, receivers, workers))
}

// post sends each worker its part, and returns w's own.
func (m *mailboxes) post(w *operator.Worker, in *input, parts [][]int32) []int32 {
	for receiver, box := range m.boxes[w.ID] {
		if rows := parts[receiver]; receiver != w.ID && len(rows) > 0 {
			m.boxes[w.ID][receiver] = append(box, parcel{in, rows})
		}
	}
	return parts[w.ID]
}

// partition splits rows into n parts, in order.
func partition(rows []int32, partOf []uint16, n int) [][]int32 {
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

// waiting returns how many rows have been sent and not received.
func (m *mailboxes) waiting() (rows int) {
	for _, boxes := range m.boxes {
		for _, box := range boxes {
			for _, p := range box {
				rows += len(p.rows)
			}
		}
	}
	return rows
}

// receive empties w's boxes.
func (m *mailboxes) receive(w *operator.Worker, take func(in *input, rows []int32)) {
	for _, boxes := range m.boxes {
		box := boxes[w.ID]
		for _, p := range box {
			take(p.in, p.rows)
		}
		clear(box)
		boxes[w.ID] = box[:0]
	}
}
