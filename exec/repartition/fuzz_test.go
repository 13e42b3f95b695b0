package repartition

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
)

// FuzzRecord takes any bytes as a record of an exchange. Either they are called malformed, or they
// hold batches of which every value can be read and sent on.
func FuzzRecord(f *testing.F) {
	var types []sql.Type
	full := vector.NewBatch(nil, 3)
	for _, c := range []struct {
		kind sql.Kind
		text string
	}{{sql.Text, "ab"}, {sql.Boolean, "t"}, {sql.BigInt, "7"}, {sql.Double, "0.5"}, {sql.Interval, "1 day"}} {
		b := vector.NewBuilder(c.kind.Type(), full.Len)
		b.AppendNull()
		if err := errors.Join(b.AppendText([]byte(c.text), nil), b.AppendText([]byte(c.text), nil)); err != nil {
			f.Fatal(err)
		}
		types, full.Columns = append(types, c.kind.Type()), append(full.Columns, b.Finish())
	}
	codec, changes, texts := NewCodec(types), *full, textColumn(sql.Bytea.Type(), "key", "state")
	changes.Weights, changes.Watermarks = []int64{1, -1, 2}, []int64{1, 2, 3}
	for _, messages := range [][]byte{
		nil, codec.Append(nil, full), codec.Append(nil, full.Slice(1, 3)), codec.Append(codec.Append(nil, &changes), full.Slice(0, 0)),
		codec.append(nil, isPartial, []*vector.Vector{texts, texts}, texts.Len()),
	} {
		f.Add((&record{sender: 1, last: true, step: 2, progress: operator.Progress{Watermarks: []int64{5}}, messages: messages}).encode())
		f.Add((&record{attempt: Attempt{1, 2}, part: 1, continued: true, messages: messages}).encode())
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var rows, partials []*vector.Batch
		r, err := decodeRecord(encoded)
		if err == nil {
			rows, partials, err = codec.Read(r.messages)
		}
		if err != nil && !errors.Is(err, wire.ErrMalformed) {
			t.Fatal(err)
		}
		for _, b := range partials {
			b.AppendStored(nil)
		}
		for _, b := range rows {
			again, _, err := codec.Read(codec.Append(nil, b))
			if err != nil || !bytes.Equal(contentsOf(again[0]), contentsOf(b)) {
				t.Fatalf("%+v was sent on as %+v, %v", b, again, err)
			}
		}
	})
}

func contentsOf(b *vector.Batch) []byte {
	columns := b.Columns
	for _, values := range [][]int64{b.Weights, b.Watermarks} {
		if len(values) > 0 {
			columns = append(columns, vector.Of(bigInt, values, nil))
		}
	}
	return vector.EncodeKeys(columns, b.Len).Data
}

func TestDamagedMessagesAreRefused(t *testing.T) {
	text := sql.Text.Type()
	codec := NewCodec([]sql.Type{text})
	good := codec.Append(nil, vector.NewBatch([]*vector.Vector{textColumn(text, "abc", "defg")}, 2))
	_, afterMarker, _ := bytes.Cut(good, []byte(ipcMarker))
	words := func(all ...uint64) []byte { return must(binary.Append(nil, binary.LittleEndian, all)) }
	for name, change := range map[string][2][]byte{
		"a value that ends before it starts": {words(0, 3, 7), words(0, 9, 7)},
		"a buffer beyond the body":           {words(24, 7), words(24, 1<<40)},
		"metadata of two gigabytes":          {afterMarker[:4], []byte("\xff\xff\xff\x7f")},
	} {
		if _, _, err := codec.Read(bytes.Replace(good, change[0], change[1], 1)); !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}
