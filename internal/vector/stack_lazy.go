package vector

import "slices"

// stackedLazy is a column of byte strings of which some batches' are lazy. It reads those where
// they were collected from, so they are copied only once.
type stackedLazy struct {
	sources stackedBytes
	parts   []lazyPart
}

// lazyPart has where a batch's sources begin, and the places in them if it is lazy.
type lazyPart struct {
	first  int32
	places []Place
}

func (v *Vector) isLazy() bool {
	_, is := v.values.(*lazyBytes)
	return is
}

func stackLazy(parts []*Vector) stackedLazy {
	c := stackedLazy{parts: make([]lazyPart, len(parts))}
	for i, p := range parts {
		c.parts[i].first = int32(len(c.sources))
		if l, isLazy := p.values.(*lazyBytes); isLazy {
			c.sources, c.parts[i].places = append(c.sources, l.parts...), l.places
		} else {
			c.sources = append(c.sources, p.Bytes())
		}
	}
	return c
}

// source returns a row's place among the sources.
func (c stackedLazy) source(p Place) Place {
	part := &c.parts[p.Part]
	if part.places == nil {
		return Place{part.first, p.Row}
	}
	p = part.places[p.Row]
	return Place{part.first + p.Part, p.Row}
}

func (stackedLazy) stream(extent) {}

func (c stackedLazy) take(places []Place, _ bool) values {
	sources := make([]Place, len(places))
	for i, p := range places {
		sources[i] = c.source(p)
	}
	return c.sources.take(sources, false)
}

func (c stackedLazy) load(rows []Headed, agreed int) int {
	var few [16]Headed
	sources := slices.Grow(few[:0], len(rows))[:len(rows)]
	for i, r := range rows {
		sources[i].Place = c.source(r.Place)
	}
	agreed = c.sources.load(sources, agreed)
	for i, r := range sources {
		rows[i].Head = r.Head
	}
	return agreed
}
