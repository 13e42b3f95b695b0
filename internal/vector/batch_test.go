package vector

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/streamsql/streamsql/sql"
)

// randomBatch has a first column that holds the number of each row's record.
func randomBatch(r *rand.Rand) *Batch {
	n := r.IntN(150)
	b := NewBatch([]*Vector{Of(sql.BigInt.Type(), convert[int64](Sequence(n)), nil), randomVector(r, sql.Text.Type(), n)}, n)
	b.Origin.Records = func(i int) (string, []byte) { return strconv.Itoa(i), nil }
	if r.IntN(2) == 0 {
		b.Weights = randomVector(r, sql.Int.Type(), n).Ints()
	}
	if r.IntN(2) == 0 {
		b.Watermarks = randomVector(r, sql.Timestamp.Type(), n).Ints()
	}
	return b
}

// changesOf shows the rows that count, and checks that they lead to their records.
func changesOf(t *testing.T, b *Batch) []string {
	t.Helper()
	changes := []string{}
	numbers, texts := rowsOf(b.Columns[0]), rowsOf(b.Columns[1])
	for row := range b.Len {
		if b.Selected != nil && !slices.Contains(b.Selected, int32(row)) {
			continue
		}
		if b.Origin.Records != nil {
			if place, _ := b.Origin.Record(row); place != numbers[row] {
				t.Fatalf("the row from record %s leads to %s", numbers[row], place)
			}
		}
		watermark := int64(math.MinInt64)
		if b.Watermarks != nil {
			watermark = b.Watermarks[row]
		}
		changes = append(changes, fmt.Sprint(numbers[row], texts[row], b.Weight(row), watermark))
	}
	return changes
}

func TestBatchOperationsAgreeWithAList(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 300 {
		b := randomBatch(r)
		want := changesOf(t, b)
		for range 6 {
			operation := pick(r, "Select", "Select", "Slice", "Slice", "Dense", "Take", "Replace", "Concat")
			switch operation {
			case "Select":
				var rows []int32
				for row := range int32(b.Rows()) {
					if r.IntN(4) > 0 {
						rows = append(rows, row)
					}
				}
				b, want = b.Select(rows), Gather(want, rows)
			case "Slice":
				from, to := randomRange(r, b.Rows())
				b, want = b.Slice(from, to), want[from:to]
			case "Dense":
				b = b.Dense()
			case "Take":
				rows := randomRows(r, b.Rows())
				b, want = b.Dense().Take(rows), Gather(want, rows)
			case "Replace":
				b = b.Pick([]int{1}).Replace(b.Dense().Columns)
			case "Concat":
				other := randomBatch(r)
				b, want = ConcatBatches([]*Batch{other, b}), append(changesOf(t, other), want...)
			}
			if got := changesOf(t, b); !slices.Equal(got, want) || b.Rows() != len(want) {
				t.Fatalf("%d rows after %s:\n got %v\nwant %v", b.Rows(), operation, got, want)
			}
		}
	}
}
