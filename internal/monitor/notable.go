package monitor

import (
	"cmp"
	"slices"
)

// concerns are the ways in which a partition can stand out. Each orders the worst first.
var concerns = []func(a, b *Partition) int{
	func(a, b *Partition) int { return cmp.Or(FalseFirst(a.Idle, b.Idle), a.Watermark.Compare(b.Watermark)) },
	func(a, b *Partition) int { return cmp.Compare(b.knownLag(), a.knownLag()) },
	func(a, b *Partition) int { return cmp.Compare(b.Silent, a.Silent) },
}

// Notable returns a copy of all of a few partitions. Of too many it takes those that are named, and then by
// turns the one that holds the watermark back most, the one with most lag, and the one that has been
// silent longest. Those that have ended come last.
func Notable(all []Partition, most int, named []string) (chosen []Partition) {
	if len(all) <= most {
		return slices.Clone(all)
	}
	var others []*Partition
	for i := range all {
		if p := &all[i]; len(chosen) < most && slices.Contains(named, p.Name) {
			chosen = append(chosen, *p)
		} else {
			others = append(others, p)
		}
	}
	for turn := 0; len(chosen) < most; turn++ {
		concern := concerns[turn%len(concerns)]
		worst := slices.MinFunc(others, func(a, b *Partition) int { return cmp.Or(FalseFirst(a.Ended, b.Ended), concern(a, b)) })
		chosen, others = append(chosen, *worst), slices.DeleteFunc(others, func(p *Partition) bool { return p == worst })
	}
	return chosen
}

func (p *Partition) knownLag() int64 {
	if p.Lag == nil {
		return 0
	}
	return *p.Lag
}

// FalseFirst compares two truth values.
func FalseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
