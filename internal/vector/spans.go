package vector

// Span is the bytes [From, To) of some data.
type Span struct{ From, To int64 }

// CopySpans returns a column with a row for each span of data.
func CopySpans(data []byte, spans []Span) Bytes {
	offsets := make([]int64, len(spans)+1)
	var total, longest int64
	for i, s := range spans {
		total, longest = total+s.To-s.From, max(longest, s.To-s.From)
		offsets[i+1] = total
	}
	stride := strideFor(longest, total, len(spans))
	out := make([]byte, total+stride)
	for i, s := range spans {
		move(out[offsets[i]:], data[s.From:], s.To-s.From, stride)
	}
	return Bytes{Offsets: offsets, Data: out[:total]}
}

// strideFor returns how many bytes to copy for each of some rows, or 0 for each row's own.
//
// A copy branches on its length, which the processor guesses wrongly half of the time if that
// varies. So short rows are all copied at one length, and each overwrites the excess of the one before.
func strideFor(longest, total int64, rows int) int64 {
	const cheap, most = 64, 256
	if longest > cheap && (longest > most || longest*int64(rows) > 2*total) {
		return 0
	}
	return max(longest, shortStride)
}

const shortStride = 16

// move copies at least n bytes, and no more than the greater of n and stride, for which dst has room.
func move(dst, src []byte, n, stride int64) {
	if stride == shortStride && len(src) >= shortStride {
		*(*[shortStride]byte)(dst) = [shortStride]byte(src)
	} else {
		copy(dst[:max(n, stride)], src)
	}
}
