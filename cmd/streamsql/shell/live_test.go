package shell

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
)

func liveCounts(out io.Writer, width, height *int) *live {
	columns := []render.Column{{Name: "n", Number: true}, {Name: "page"}}
	return newLive(out, render.Layout{Columns: columns}, nil, func() (int, int) { return *width, *height })
}

// apply takes changes such as "+ 1 a".
func apply(t *testing.T, l *live, changes ...string) {
	t.Helper()
	for _, change := range changes {
		var cells [][]byte
		for cell := range strings.SplitSeq(change, " ") {
			if cells = append(cells, []byte(cell)); cell == "NULL" {
				cells[len(cells)-1] = nil
			}
		}
		if err := l.row(cells); err != nil {
			t.Fatal(err)
		}
	}
}

func expectAfterTick(t *testing.T, l *live, want string) {
	t.Helper()
	if err := l.tick(); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(l.rows.shown(100)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestUpdatesStayInTheirRows(t *testing.T) {
	l := liveCounts(io.Discard, new(80), new(24))
	apply(t, l, "+ 1 a", "+ 2 b")
	apply(t, l, "- 1 a", "+ 1 c", "+ 2 a")
	expectAfterTick(t, l, "[[2 a] [2 b] [1 c]]")
	apply(t, l, "- 1 c", "- 2 a", "+ 3 a", "+ 2 c", "- 2 b", "- 3 a", "+ 4 a")
	expectAfterTick(t, l, "[[3 a] [2 b] [2 c]]")
	expectAfterTick(t, l, "[[4 a] [2 c]]")
}

func TestHalfAnUpdateIsNotShown(t *testing.T) {
	l := liveCounts(io.Discard, new(80), new(24))
	apply(t, l, "+ 1 a", "+ 1 b", "- 1 a", "- 1 b", "+ 2 b")
	expectAfterTick(t, l, "[[1 a] [1 b]]")
	apply(t, l, "+ 2 a")
	expectAfterTick(t, l, "[[2 a] [2 b]]")
	apply(t, l, "- 2 a")
	expectAfterTick(t, l, "[[2 a] [2 b]]")
	expectAfterTick(t, l, "[[2 b]]")
}

func TestNullIsNotTheEmptyString(t *testing.T) {
	l := liveCounts(io.Discard, new(80), new(24))
	l.layout.Null = "?"
	apply(t, l, "+ 1 ", "+ 1 NULL", "+ 1 ?", "+ 2 x", "- 1 ?", "- 2 x", "+ 3 x")
	l.rows.settle()
	expectAfterTick(t, l, "[[1 ] [1 ?] [3 x]]")
}

func TestLiveRowsEqualTheResult(t *testing.T) {
	random, l := rand.New(rand.NewPCG(1, 2)), liveCounts(io.Discard, new(80), new(24))
	var want []string
	for range 500 {
		for range random.IntN(min(len(want), 5) + 1) {
			i := random.IntN(len(want))
			apply(t, l, "- "+want[i])
			want = slices.Delete(want, i, i+1)
		}
		for range random.IntN(5) {
			want = append(want, fmt.Sprint(random.IntN(3), random.IntN(4)))
			apply(t, l, "+ "+want[len(want)-1])
		}
		if random.IntN(3) > 0 {
			continue
		}
		l.rows.settle()
		var got []string
		for _, cells := range l.rows.shown(heldRows) {
			got = append(got, strings.Join(cells, " "))
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) || l.rows.count() != int64(len(want)) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestLongResultShowsItsEndAndHoldsLittle(t *testing.T) {
	l := liveCounts(io.Discard, new(80), new(24))
	apply(t, l, "+ 0 gone", "- 0 gone")
	for n := range 3 * heldRows {
		apply(t, l, "+ "+strconv.Itoa(n)+" 漢字漢字漢字漢字漢字漢字漢字")
	}
	apply(t, l, "- 0 漢字漢字漢字漢字漢字漢字漢字")
	l.rows.settle()
	if len(l.rows.rows) > heldRows || len(l.rows.byKey) > heldRows {
		t.Errorf("%d rows are held", len(l.rows.rows))
	}
	const want = `   n   |      page
-------+----------------
 59998 | 漢字漢字漢字…
 59999 | 漢字漢字漢字…
(last 2 of 59999 rows)`
	if got := strings.Join(l.frame(25, 7, true), "\n"); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := l.frame(1, 1, false); len(got) != 1 || render.Width(got[0]) > 1 {
		t.Errorf("got %q", got)
	}
}

func TestOnlyWhatChangedIsDrawn(t *testing.T) {
	var out strings.Builder
	width := 80
	l := liveCounts(&out, &width, new(24))
	drawn := func(changes ...string) string {
		out.Reset()
		apply(t, l, changes...)
		if err := l.tick(); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	drawn("+ 1 steady", "+ 1 busy")
	if got := drawn(); got != "" {
		t.Errorf("without a change: %q", got)
	}
	if got := drawn("- 1 busy", "+ 2 busy"); !strings.Contains(got, "2 | busy") || strings.Contains(got, "steady") {
		t.Errorf("after an update: %q", got)
	}
	if width--; !strings.Contains(drawn(), "steady") {
		t.Error("a new size draws nothing")
	}
}
