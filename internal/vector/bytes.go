package vector

// Bytes is a column of byte strings in Arrow's large binary layout: row i is
// Data[Offsets[i]:Offsets[i+1]]. The first offset need not be zero.
type Bytes struct {
	Offsets []int64
	Data    []byte
}

// MakeBytes returns an empty column with room for the given rows and bytes.
func MakeBytes(rows, size int) Bytes {
	return Bytes{Offsets: make([]int64, 1, rows+1), Data: make([]byte, 0, size)}
}

// Len returns the number of rows.
func (b Bytes) Len() int { return len(b.Offsets) - 1 }

// At returns row i, which the caller must not change.
func (b *Bytes) At(i int) []byte { return b.Data[b.Offsets[i]:b.Offsets[i+1]] }

// Total returns the length of all rows together.
func (b Bytes) Total() int { return int(b.Offsets[b.Len()] - b.Offsets[0]) }

// Append adds a row.
func (b *Bytes) Append(s []byte) {
	b.Data = append(b.Data, s...)
	b.EndRow()
}

// EndRow makes a row of what was appended to Data since the last one.
func (b *Bytes) EndRow() { b.Offsets = append(b.Offsets, int64(len(b.Data))) }

func (b Bytes) size() int { return b.Total() + 8*len(b.Offsets) }

func (b Bytes) slice(from, to int) values {
	return Bytes{Offsets: b.Offsets[from : to+1 : to+1], Data: b.Data}
}

func (b Bytes) take(rows []int32) values { return b.Take(rows) }

// Take returns a copy of the given rows, in that order.
func (b Bytes) Take(rows []int32) Bytes {
	offsets := make([]int64, len(rows)+1)
	var total, longest int64
	for i, r := range rows {
		size := b.Offsets[r+1] - b.Offsets[r]
		total, longest = total+size, max(longest, size)
		offsets[i+1] = total
	}
	// Only the column's own bytes may be read: a builder may be writing those after them.
	from, stride := b.Data[:b.Offsets[b.Len()]], strideFor(longest, total, len(rows))
	data := make([]byte, total+stride)
	for i, r := range rows {
		move(data[offsets[i]:], from[b.Offsets[r]:], offsets[i+1]-offsets[i], stride)
	}
	return Bytes{Offsets: offsets, Data: data[:total]}
}

func (Bytes) concat(parts []*Vector, n int) values {
	total := 0
	for _, p := range parts {
		total += p.Bytes().Total()
	}
	out := MakeBytes(n, total)
	for _, p := range parts {
		b := p.Bytes()
		shift := int64(len(out.Data)) - b.Offsets[0]
		for _, end := range b.Offsets[1:] {
			out.Offsets = append(out.Offsets, end+shift)
		}
		out.Data = append(out.Data, b.Data[b.Offsets[0]:b.Offsets[b.Len()]]...)
	}
	return out
}
