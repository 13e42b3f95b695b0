package cluster

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/wire"
)

// FuzzHistory takes any records as a task's journal. Either one is called malformed, or they give
// frames that ascend from the checkpoint.
func FuzzHistory(f *testing.F) {
	divider, j := []byte("\xfe|"), new(journal)
	part := func(first, part int, last bool) []byte {
		return append(wire.AppendBool(wire.AppendInt(wire.AppendInt(wire.AppendInt(j.begin(frameKind), first), 1), part), last), "\x02a"...)
	}
	claim, checkpoint := wire.AppendInt(nil, claimKind), chain{{cut: 1, to: 2, records: 2}, {cut: 2, from: 2, to: 3, records: 1}}.append(j.begin(chainKind))
	f.Add(bytes.Join([][]byte{claim, part(1, 0, true), part(3, 0, false), part(3, 0, false), part(3, 1, true), checkpoint, part(4, 0, true)}, divider))
	f.Add(bytes.Join([][]byte{checkpoint, part(3, 0, false), claim, part(3, 1, true)}, divider))
	f.Add(bytes.Join([][]byte{claim, part(2, 0, false), part(3, 1, true)}, divider)) // the start of one frame and the end of another
	f.Fuzz(func(t *testing.T, records []byte) {
		h := &history{epoch: -1}
		for offset, record := range bytes.Split(records, divider) {
			if err := h.add(int64(offset), record); errors.Is(err, wire.ErrMalformed) {
				return
			} else if err != nil {
				t.Fatal(err)
			}
		}
		had := h.chain.cut()
		for i, frame := range h.frames {
			if frame.First <= had || h.starts[i].first != frame.First {
				t.Fatalf("after record %d come the frames %v, which start at %v", had, h.frames[i:], h.starts[i:])
			}
			had = frame.First
		}
		if d := wire.NewDecoder(h.chain.append(nil)); !slices.Equal(readChain(&d), h.chain) || d.End() != nil {
			t.Fatalf("the chain %v does not come back", h.chain)
		}
	})
}
