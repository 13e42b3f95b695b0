package format

// markList has the offsets of the marks in a window of a chunk, which vector instructions list
// with no branch. Whoever knows how many marks to pass finds the next value without waiting for
// the one before to be scanned, so the processor works on many at once.
type markList struct {
	marks marks
	// The window has limit bytes from the offset base. Offsets in it count from there.
	base, limit int
	// The next record starts at the offset at, which passed of the listed marks precede.
	at, passed, listed int
	list               [windowSize + 2*blockSize]uint16
}

const windowSize = 32 << 10

func (l *markList) reset(m marks) { l.marks, l.base, l.limit = m, 0, 0 }

// seek moves on to the chunk's offset i, and reports whether that is in the window.
func (l *markList) seek(i int) bool {
	from := l.base + l.at
	if i < from || i >= l.base+l.limit {
		return false
	}
	if i > from {
		l.at, l.passed = i-l.base, l.passed+l.marks.count(from, i)
	}
	return true
}

// open starts a window with the block that holds the chunk's offset i. It goes no further than end.
func (l *markList) open(i, end int) {
	l.base = i &^ (blockSize - 1)
	l.limit = min(windowSize, end-l.base)
	blocks := (l.limit + blockSize - 1) / blockSize
	l.listed = listVectors(l.list[:], l.marks[l.base/8:][:blocks*wordSize])
	for l.listed > 0 && int(l.list[l.listed-1]) >= l.limit {
		l.listed--
	}
	l.at, l.passed = i-l.base, l.marks.count(l.base, i)
}

// canMove reports whether a window that starts with the next record would reach further.
func (l *markList) canMove(chunkSize int) bool {
	return l.at >= blockSize && l.base+l.limit < chunkSize
}
