package window

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestLatenessDoesNotDependOnBatching(t *testing.T) {
	const partitions, delay = 3, 5
	r := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		tracker := NewTracker(delay, 0)
		tracker.Grow(partitions)
		own := [partitions]int64{Beginning, Beginning, Beginning}
		for now := range int64(40) {
			p, times := r.IntN(partitions), make([]int64, r.IntN(6))
			for i := range times {
				times[i] = 2*now - r.Int64N(20)
			}
			before := tracker.Observe(p, times)
			for i, at := range times {
				if late := before != nil && at < before[i]; late != (at < own[p]) || late && before[i] != own[p] {
					t.Fatalf("row %d of %v: got %v, want %d", i, times, before, own[p])
				}
				own[p] = max(own[p], at-delay)
			}
			lowest := min(own[0], own[1], own[2])
			if got := tracker.Advance(now); got != lowest || own[tracker.Lagging()] != lowest {
				t.Fatalf("partitions at %v: got %d, held back by %d", own, got, tracker.Lagging())
			}
		}
	}
}

func checkAdvance(t *testing.T, tracker *Tracker, now, want int64) {
	t.Helper()
	if got := tracker.Advance(now); got != want {
		t.Fatalf("at %d the watermark is %d, want %d", now, got, want)
	}
}

func TestPartitionsComeAndGo(t *testing.T) {
	tracker := NewTracker(0, 0)
	checkAdvance(t, tracker, 0, Beginning)
	tracker.Grow(2)
	tracker.Observe(0, []int64{100})
	tracker.CaughtUp(1, 0)
	checkAdvance(t, tracker, 1000, Beginning)
	tracker.EndPartition(1)
	checkAdvance(t, tracker, 1000, 100)

	tracker.Grow(3)
	if before := tracker.Observe(2, []int64{50}); len(before) != 1 || before[0] != 100 {
		t.Errorf("a new partition starts at %v, want 100", before)
	}
	tracker.Raise(150)
	checkAdvance(t, tracker, 1000, 150)
	tracker.Raise(120)
	tracker.EndPartition(0)
	tracker.EndPartition(2)
	checkAdvance(t, tracker, 1000, 150)
}

func TestIdlePartitions(t *testing.T) {
	tracker := NewTracker(0, 10)
	tracker.Grow(2)
	tracker.Observe(0, []int64{100})
	tracker.Observe(1, []int64{500})
	checkAdvance(t, tracker, 50, 100) // silent, but with unread rows

	tracker.CaughtUp(0, 50)
	tracker.CaughtUp(0, 55)
	checkAdvance(t, tracker, 59, 100)
	checkAdvance(t, tracker, 60, 500)
	if _, idle := tracker.Partition(0); !idle || tracker.Lagging() != 1 {
		t.Errorf("idle is %t, and partition %d lags", idle, tracker.Lagging())
	}

	// From 70 on all are idle, and the clock takes over.
	tracker.CaughtUp(1, 60)
	checkAdvance(t, tracker, 73, 503)
	checkAdvance(t, tracker, 72, 503)
	checkAdvance(t, tracker, 80, 510)

	if before := tracker.Observe(0, []int64{200}); len(before) != 1 || before[0] != 510 {
		t.Errorf("a woken partition starts at %v, want 510", before)
	}
	checkAdvance(t, tracker, 200, 510)
}

func TestSaveKeepsAllState(t *testing.T) {
	tracker := NewTracker(3, 10)
	tracker.Grow(4)
	tracker.Observe(0, []int64{100})
	tracker.CaughtUp(0, 5)
	tracker.EndPartition(1)
	tracker.SetUnread(2, true)
	tracker.Raise(-7)
	checkAdvance(t, tracker, 20, -7)

	saved, restored := tracker.Save(), NewTracker(3, 10)
	restored.Grow(9)
	if err := restored.Restore(saved); err != nil {
		t.Fatal(err)
	}
	for _, bad := range [][]byte{nil, saved[:len(saved)-1], make([]byte, len(saved))} {
		if restored.Restore(bad) == nil {
			t.Errorf("restored %x", bad)
		}
	}
	if !reflect.DeepEqual(restored, tracker) {
		t.Errorf("got %+v, want %+v", restored, tracker)
	}
}

func TestDowntimeDoesNotMoveTheWatermark(t *testing.T) {
	tracker := NewTracker(0, 10)
	tracker.Grow(1)
	tracker.Observe(0, []int64{100})
	tracker.CaughtUp(0, 0)
	checkAdvance(t, tracker, 15, 105)
	tracker.AdvanceTo(110, 20)

	tracker.Interrupt()
	checkAdvance(t, tracker, 1000, 110)
	tracker.CaughtUp(0, 1000)
	checkAdvance(t, tracker, 1012, 112)
}

func TestObserveSummaryAgreesWithObserve(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	bySummary, byRow, now, taken := NewTracker(10, 0), NewTracker(10, 0), int64(0), 0
	bySummary.Grow(2)
	byRow.Grow(2)
	for range 2000 {
		partition, times := r.IntN(2), make([]int64, 1+r.IntN(6))
		for i := range times {
			now += r.Int64N(3)
			times[i] = now - r.Int64N(15)
		}
		onTime := byRow.Observe(partition, times) == nil
		if bySummary.ObserveSummary(partition, Summarize(times)) != onTime {
			t.Fatalf("%v are on time: %t, but not by their summary", times, onTime)
		}
		if onTime {
			taken++
		} else {
			bySummary.Observe(partition, times)
		}
		if bySummary.Advance(0) != byRow.Advance(0) || !slices.Equal(bySummary.Save(), byRow.Save()) {
			t.Fatalf("the trackers differ after %v", times)
		}
	}
	if taken < 100 || taken > 1900 {
		t.Errorf("%d summaries were on time, which tests only one case", taken)
	}
}
