package window

import "sort"

// Span is a session, or rows that will be in one: the times of the first row and
// the last.
type Span struct{ First, Last int64 }

// Union returns the span that covers both.
func (s Span) Union(o Span) Span { return Span{min(s.First, o.First), max(s.Last, o.Last)} }

// Touching returns which of a key's n sessions, in time order, lie at most gap
// from s and so merge with it: [from, to). If none do, from is where s belongs.
func (s Span) Touching(gap int64, n int, session func(i int) Span) (from, to int) {
	from = sort.Search(n, func(i int) bool { return session(i).Last+gap >= s.First })
	for to = from; to < n && session(to).First <= s.Last+gap; {
		to++
	}
	return from, to
}
