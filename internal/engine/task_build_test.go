package engine

import (
	"testing"

	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

func TestSharesOfAStreamDivideItsRate(t *testing.T) {
	for whole, want := range map[int64]int64{0: 0, 1: 1, 1000: 250} {
		o := &object{Relation: &planner.Relation{Kind: sql.StreamObject}, placed: placed{shares: 4}}
		o.options.MaxRate = whole
		if new(Task).adapt(o); o.options.MaxRate != want {
			t.Errorf("a share of %d is %d, want %d", whole, o.options.MaxRate, want)
		}
	}
}
