package vector

func (c stackedBytes) stream(e extent) {
	const longest = 256 // a longer string is streamed in by its own copy
	offsets := c[e.part].Offsets[e.from : e.to+1]
	stream(offsets)
	if data := c[e.part].Data[offsets[0]:offsets[len(offsets)-1]]; len(data) <= longest*len(offsets) {
		stream(data)
	}
}

func (c stackedBytes) take(places []Place, areWarm bool) values {
	offsets := make([]int64, len(places)+1)
	var total, longest int64
	for i, p := range places {
		from := c[p.Part].Offsets
		size := from[p.Row+1] - from[p.Row]
		total, longest = total+size, max(longest, size)
		offsets[i+1] = total
	}
	stride := strideFor(longest, total, len(places))
	data := make([]byte, total+stride)
	for i, p := range places {
		if i%warmRows == 0 && !areWarm {
			c.warm(places[i:min(i+warmRows, len(places))])
		}
		from := &c[p.Part]
		move(data[offsets[i]:], from.Data[from.Offsets[p.Row]:from.Offsets[len(from.Offsets)-1]], offsets[i+1]-offsets[i], stride)
	}
	return Bytes{Offsets: offsets, Data: data[:total]}
}

func (c stackedBytes) warm(places []Place) {
	var w Warmer
	for _, p := range places {
		w.Touch(c.at(p))
	}
	w.Done()
}

type stackedFixed[T Fixed] [][]T

func (c stackedFixed[T]) stream(e extent) { stream(c[e.part][e.from:e.to]) }

func (c stackedFixed[T]) take(places []Place, _ bool) values {
	out := make(fixed[T], len(places))
	for i, p := range places {
		out[i] = c[p.Part][p.Row]
	}
	return out
}

func (c stackedFixed[T]) by(head func(T) uint64) criterion { return byHeadOf[T]{c, head} }

type byHeadOf[T Fixed] struct {
	values stackedFixed[T]
	head   func(T) uint64
}

func (c byHeadOf[T]) load(rows []Headed, _ int) int {
	for i, r := range rows {
		rows[i].Head = c.head(c.values[r.Part][r.Row])
	}
	return 0
}

// byInt spares the commonest columns a call for each row.
type byInt [][]int64

func (c byInt) load(rows []Headed, _ int) int {
	for i, r := range rows {
		rows[i].Head = uint64(c[r.Part][r.Row]) ^ signBit
	}
	return 0
}

// stackedValid is the criterion that puts NULLs last.
type stackedValid []Bitmap

func (c stackedValid) isNull(p Place) bool { return !c[p.Part].Get(int(p.Row)) }

func (c stackedValid) load(rows []Headed, _ int) int {
	for i, r := range rows {
		rows[i].Head = oneIf(c.isNull(r.Place))
	}
	return 0
}

func (c stackedValid) take(places []Place) (valid Bitmap) {
	if c == nil {
		return nil
	}
	for i, p := range places {
		if c.isNull(p) {
			valid.SetNull(i, len(places))
		}
	}
	return valid
}

// before returns the criteria of a column, given those of its values.
func (c stackedValid) before(criteria []criterion) []criterion {
	all := []criterion{c}
	for _, values := range criteria {
		all = append(all, unlessNull{c, values})
	}
	return all
}

// unlessNull ignores the values under NULLs. It is given only such rows, or none.
type unlessNull struct {
	valid  stackedValid
	values criterion
}

func (c unlessNull) load(rows []Headed, agreed int) int {
	if c.valid.isNull(rows[0].Place) {
		return 0 // their heads are equal as it is
	}
	return c.values.load(rows, agreed)
}
