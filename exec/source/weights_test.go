package source

import (
	"slices"
	"testing"

	"github.com/streamsql/streamsql/planner"
)

func TestWeightsThatCannotBeMeantAreRefused(t *testing.T) {
	keyed, keyless := &Source{Definition: &planner.Definition{}}, &Source{Definition: &planner.Definition{}}
	keyed.Key = []int{0}
	for _, c := range []struct {
		source        *Source
		weights, want []int64
		refused       bool
	}{
		{source: keyed, weights: []int64{-1, 0}, want: []int64{-1, 0}},
		{source: keyed, weights: []int64{1}, refused: true},
		{source: keyed, weights: []int64{1, 2}, refused: true},
		{source: keyless, weights: []int64{1, 1}},
		{source: keyless, weights: []int64{1, -1}, refused: true},
	} {
		if got, err := (&Feed{source: c.source}).checkWeights(c.weights, 2); !slices.Equal(got, c.want) || c.refused != (err != nil) {
			t.Errorf("%v with the key %v: %v, %v", c.weights, c.source.Key, got, err)
		}
	}
}
