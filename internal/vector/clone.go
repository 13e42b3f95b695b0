package vector

// Clone returns a copy that shares no memory with v, so that keeping a slice does
// not keep the whole of what it was cut from.
func (v *Vector) Clone() *Vector {
	out := &Vector{Type: v.Type, values: v.values.concat([]*Vector{v}, v.Len())}
	if v.Valid != nil {
		out.Valid = append(out.Valid, v.Valid[:(v.Len()+63)/64]...)
	}
	return out
}
