package exec

import (
	"bytes"
	"encoding/gob"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

func TestManifestHasAWriteOnceForAllOfItsReaders(t *testing.T) {
	const rows, readers, taken = 100_000, 20, 1500
	numbers := make([]int64, rows)
	for i := range numbers {
		numbers[i] = int64(i)
	}
	types := []sql.Type{sql.BigInt.Type()}
	pieces := inPieces([]*vector.Batch{{Columns: []*vector.Vector{vector.Of(types[0], numbers, nil)}, Len: rows, Weights: slices.Clone(numbers)}})
	m := &manifest{}
	for range readers {
		var in inbox
		in.add(delivery{batches: slices.Clone(pieces), readers: readers})
		if in.takePart(taken); in.share != in.bytes/readers {
			t.Fatalf("a reader counts %d of %d bytes", in.share, in.bytes)
		}
		m.Objects = append(m.Objects, savedObject{Flow: &savedFlow{Inbox: []savedDelivery{in.deliveries[0].save()}}})
	}
	stored, err := m.encode()
	if err != nil || len(stored) > 2*16*rows {
		t.Fatalf("the manifest has %d bytes: %v", len(stored), err)
	}
	if m, err = decodeManifest(stored); err != nil {
		t.Fatal(err)
	}
	r, last := &recovery{columns: newColumnReader(m)}, map[*vector.Vector]bool{}
	for _, o := range m.Objects {
		d, err := r.restoreDelivery(o.Flow.Inbox[0], types)
		var values, weights []int64
		for _, b := range d.batches {
			values, weights = append(values, b.Columns[0].Ints()...), append(weights, b.Weights...)
		}
		if err != nil || !slices.Equal(values, numbers[taken:]) || !slices.Equal(weights, numbers[taken:]) {
			t.Fatalf("a reader has other rows after a restart: %v", err)
		}
		last[d.batches[len(d.batches)-1].Columns[0]] = true
	}
	if len(last) != 1 {
		t.Errorf("a restart makes %d copies", len(last))
	}
	for _, bad := range []sharedBatch{{Len: 1, Columns: []int{1}}, {Columns: []int{0}}, {Weights: len(m.Columns) + 1}, {Columns: []int{1, 1}}} {
		if _, err := newColumnReader(m).batches([]sharedBatch{bad}, types); !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("%+v gives %v", bad, err)
		}
	}
}

func TestManifestOfALaterFormatIsRefused(t *testing.T) {
	var stored bytes.Buffer
	if err := gob.NewEncoder(&stored).Encode(manifest{Format: storage.FormatVersion + 1}); err != nil {
		t.Fatal(err)
	}
	if _, err := decodeManifest(stored.Bytes()); err == nil || !strings.Contains(err.Error(), "this build reads up to") {
		t.Errorf("got %v", err)
	}
}
