package source

import (
	"fmt"
	"testing"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
)

func TestEachTruncationMayFollowAGap(t *testing.T) {
	// The transactions end at 20, 30 and 90. The first and the last truncate.
	ends := []int64{0, 0, 20, 30, 0, 0, 90}
	p := portion{rows: vector.NewBatch(nil, 6), locator: locator{after: func(n int) (connector.Position, int64) {
		if ends[n] == 0 {
			return "", 0
		}
		return "end", ends[n]
	}}}
	pending := &Transactions{portions: []portion{p}, written: place{"end", 10, 0}, reached: place{"end", 90, 6}, truncations: []int64{0, 4}}
	for offset, want := range map[int64]string{15: "10 20", 20: "", 25: "", 30: "30 90", 89: "30 90", 90: ""} {
		got := ""
		if from, to, found := pending.Gap(offset); found {
			got = fmt.Sprint(from, to)
		}
		if got != want {
			t.Errorf("the gap at %d is %q, want %q", offset, got, want)
		}
	}
}

func TestPositionMovesWithADeliveryThatEndsWithinATransaction(t *testing.T) {
	ends := []connector.Position{"", "", "second", ""}
	p := portion{rows: vector.NewBatch(nil, 3), locator: locator{after: func(n int) (connector.Position, int64) { return ends[n], 20 }}}
	f := new(Feed)
	f.ledger.accounts = []account{{from: place{"first", 10, 0}}}
	f.Transactions().Add(Delivery{portions: []portion{p}})
	if got := f.ledger.accounts[0].position(); got != "second" {
		t.Errorf("the position is %q", got)
	}
}
