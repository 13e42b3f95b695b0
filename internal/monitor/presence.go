package monitor

// Gob makes nil of a pointer to zero, and so of a lag of 0 one that is unknown. A snapshot that goes to another
// node takes along which values it has.

// Presence returns a byte for each partition and hot key, with a bit for each pointer that is set.
func (s *Snapshot) Presence() (present []uint8) {
	s.eachOptional(func(values ...optional) {
		var bits uint8
		for i, v := range values {
			if v.isSet {
				bits |= 1 << i
			}
		}
		present = append(present, bits)
	})
	return present
}

// RestoreZeros gives a snapshot that has been decoded the Presence that it had before.
func (s *Snapshot) RestoreZeros(present []uint8) {
	s.eachOptional(func(values ...optional) {
		if len(present) == 0 {
			return
		}
		for i, v := range values {
			if !v.isSet && present[0]&(1<<i) != 0 {
				v.setZero()
			}
		}
		present = present[1:]
	})
}

type optional struct {
	isSet   bool
	setZero func()
}

func optionalAt[T any](p **T) optional { return optional{*p != nil, func() { *p = new(T) }} }

func (s *Snapshot) eachOptional(visit func(...optional)) {
	for _, in := range s.Inputs {
		for i := range in.Partitions {
			p := &in.Partitions[i]
			visit(optionalAt(&p.Lag), optionalAt(&p.LagSeconds), optionalAt(&p.BytesPerSecond), optionalAt(&p.RetainedBytes))
		}
	}
	for _, f := range s.Flows {
		for i := range f.HotKeys {
			visit(optionalAt(&f.HotKeys[i].Key))
		}
	}
}
