package fork

import (
	"strings"
	"testing"
)

func causeOf(g *Group) (cause any) {
	defer func() { cause = recover() }()
	g.Wait()
	return nil
}

func TestWaitPanicsOnceAllHaveEnded(t *testing.T) {
	type stop struct{}
	var g Group
	panicked, ended := make(chan struct{}), false
	g.Go(func() { <-panicked; ended = true })
	g.Do(func() { defer close(panicked); panic(stop{}) })
	if cause := causeOf(&g); cause != (stop{}) || !ended {
		t.Errorf("got %v, with the other part ended: %v", cause, ended)
	}
}

func TestRuntimeErrorKeepsItsStack(t *testing.T) {
	var g Group
	var none []int
	g.Go(func() { none[0]++ })
	if text, _ := causeOf(&g).(string); !strings.Contains(text, "index out of range") || !strings.Contains(text, t.Name()) {
		t.Errorf("got %q", text)
	}
}
