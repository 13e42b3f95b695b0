package state

import "slices"

// SetAll is Set for several slots.
func (t *Timers) SetAll(slots []int32, time int64) {
	if len(slots) == 0 {
		return
	}
	times, flags, waiting := t.times.Values, t.flags.Values, t.waiting
	for _, slot := range slots {
		if flags[slot] == 0 {
			waiting++
		} else if times[slot] == time {
			continue
		}
		times[slot], flags[slot] = time, armed
	}
	t.waiting = waiting
	t.queue.pushAll(slots, time)
	t.dropStale()
}

// SetEach makes each slot due at the time that timeOf gives it. Slots with the same
// time take one place in the queue even if those of a few other times come between them.
func (t *Timers) SetEach(slots []int32, timeOf func(slot int32) int64) {
	if len(slots) == 0 {
		return
	}
	var (
		own, same [setRows]int32
		times     [setRows]int64
	)
	for part := range slices.Chunk(slots, setRows) {
		for i, slot := range part {
			own[i], times[i] = slot, timeOf(slot)
		}
		t.setByTime(own[:len(part)], times[:len(part)], same[:])
	}
}

const setRows = 256

// setByTime uses up slots and times.
func (t *Timers) setByTime(slots []int32, times []int64, same []int32) {
	const mostPasses = 4
	for pass := 0; pass < mostPasses && len(slots) > 0; pass++ {
		time := times[0]
		left := setAside(same, slots, times, time)
		t.SetAll(same[:len(slots)-left], time)
		slots, times = slots[:left], times[:left]
	}
	for i, slot := range slots {
		t.Set(slot, times[i])
	}
}

// setAside moves the slots that have a time to same, closes the gaps, and returns how many
// are left.
func setAside(same, slots []int32, times []int64, time int64) (left int) {
	for i, other := range times[:len(slots)] {
		slot := slots[i]
		same[i-left], slots[left], times[left] = slot, slot, other
		differs := uint64(other ^ time)
		left += int((differs | -differs) >> 63)
	}
	return left
}
