package vector

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestRowsOfEveryLengthAreCopiedExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for _, longest := range []int{0, 1, 15, 16, 17, 64, 65, 256, 257, 1000} {
		for _, shortest := range []int{0, longest / 2, longest} {
			column := MakeBytes(0, 0)
			for range 40 {
				for range shortest + random.IntN(longest-shortest+1) {
					column.Data = append(column.Data, byte(random.Uint32()))
				}
				column.EndRow()
			}
			rows, spans := make([]int32, 100), make([]Span, 100)
			for i := range rows {
				rows[i] = int32(random.IntN(column.Len()))
				spans[i] = Span{column.Offsets[rows[i]], column.Offsets[rows[i]+1]}
			}
			for _, got := range []Bytes{column.Take(rows), CopySpans(column.Data, spans)} {
				for i, row := range rows {
					if !bytes.Equal(got.At(i), column.At(int(row))) {
						t.Fatalf("lengths %d to %d: row %d is %x, want %x", shortest, longest, i, got.At(i), column.At(int(row)))
					}
				}
				if got.Len() != len(rows) || got.Total() != len(got.Data) {
					t.Fatalf("lengths %d to %d: %d rows of %d bytes in %d", shortest, longest, got.Len(), got.Total(), len(got.Data))
				}
			}
		}
	}
}
