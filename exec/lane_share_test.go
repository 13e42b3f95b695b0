package exec

import "testing"

func TestInputPilesUpOnlyForAFlowThatCanCatchUp(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Flow)
		piles  bool
	}{
		"takes all at once":     {func(*Flow) {}, true},
		"reads the clock":       {func(f *Flow) { f.needs.ReadsClock = true }, false},
		"is stepwise":           {func(f *Flow) { f.stepwise = true }, false},
		"is closing windows":    {func(f *Flow) { f.needs.ReadsClock, f.unfinished = true, true }, true},
		"has worked it all off": {func(f *Flow) { f.inbox.pop() }, false},
	} {
		f := &Flow{pipeline: &Pipeline{}, share: share{detained: true, yields: true}}
		f.pipeline.memory.limit.Store(1 << 30)
		f.inbox.add(delivery{seq: 1})
		c.change(f)
		if ready, lags := (&input{flow: f}).isReady(), f.isLagging(); ready != c.piles || lags != c.piles {
			t.Errorf("a flow that %s: it takes more: %t, it lags: %t, want %t", name, ready, lags, c.piles)
		}
	}
}
