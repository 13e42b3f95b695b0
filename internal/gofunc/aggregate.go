package gofunc

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Aggregator is the root package's.
type Aggregator[In, State, Out any] struct {
	Row      func(In) (State, error)
	Merge    func(State, State) State
	Subtract func(State, State) State
	Result   func(State) (Out, error)
}

// A state that is not empty starts with a byte that says what follows.
const (
	soundState  = 0 // what the codec wrote
	brokenState = 1 // the message of the failure that lost it
)

// folder implements function.Folder.
type folder[In, State, Out any] struct {
	Aggregator[In, State, Out]
	name   string
	params parameters
	codec  *codec[State]
	result column
}

// Aggregate returns the aggregate function that a defines.
func Aggregate[In, State, Out any](name string, a Aggregator[In, State, Out]) (function.Custom, error) {
	if a.Row == nil || a.Merge == nil || a.Result == nil {
		return function.Custom{}, errors.New("it needs Row, Merge and Result")
	}
	params, paramsErr := parametersOf(reflect.TypeFor[In]())
	codec, codecErr := newCodec[State]()
	result, resultErr := columnOf(reflect.TypeFor[Out]())
	if err := cmp.Or(paramsErr, codecErr, resultErr); err != nil {
		return function.Custom{}, err
	}
	f := &folder[In, State, Out]{a, name, params, codec, result}
	// The name is in a view's identity, which keeps other code from reading its state.
	form := codec.String()
	if f.Subtracts() {
		form += "; subtracts"
	}
	row := &function.Scalar{Params: params.types(), Result: sql.Bytea.Type(), Lenient: true, Kernel: f.rows}
	row.Name = fmt.Sprintf("%s%s.row[%s]", function.CustomPrefix, name, form)
	return function.Custom{Scalar: row, Folder: f}, nil
}

func (f *folder[In, State, Out]) Subtracts() bool      { return f.Subtract != nil }
func (f *folder[In, State, Out]) ResultType() sql.Type { return f.result.Type }

// rows is the kernel that makes the state of each row.
func (f *folder[In, State, Out]) rows(c *function.Call) *vector.Vector {
	r := &run{n: c.Len}
	in, states := read[In](r, f.params, c.Args), make([]State, c.Len)
	r.each(func(row int) (err error) {
		states[row], err = f.Row(in[row])
		return err
	})
	encoded := f.encode(r, states)
	return r.report(c, f.name, vector.OfBytes(c.Result, encoded, r.valid))
}

// encode leaves the states of rows that are not valid empty.
func (f *folder[In, State, Out]) encode(r *run, states []State) vector.Bytes {
	out := vector.MakeBytes(r.n, r.n*(1+f.codec.size))
	padTo := func(row int) {
		for out.Len() < row {
			out.EndRow()
		}
	}
	r.each(func(row int) error {
		padTo(row)
		data, err := f.codec.append(append(out.Data, soundState), &states[row])
		if err == nil {
			out.Data = data
			out.EndRow()
		}
		return err
	})
	padTo(r.n)
	return out
}

func (f *folder[In, State, Out]) decode(data []byte, state *State) error {
	if data[0] == brokenState {
		return errors.New(string(data[1:]))
	}
	return f.codec.read(data[1:], state)
}

func (f *folder[In, State, Out]) Fold(stored, parts vector.Bytes, targets []int32, weights []int64) vector.Bytes {
	var (
		whole  = &run{n: stored.Len()}
		states = make([]State, whole.n)
		begun  = make([]bool, whole.n)
		part   State
	)
	whole.each(func(i int) error {
		if begun[i] = len(stored.At(i)) > 0; begun[i] {
			return f.decode(stored.At(i), &states[i])
		}
		return nil
	})
	adding := &run{n: parts.Len()}
	adding.each(func(i int) error {
		if to := targets[i]; whole.valid.Get(int(to)) && len(parts.At(i)) > 0 {
			return f.add(&states[to], &begun[to], parts.At(i), weights[i], &part)
		}
		return nil
	})
	for _, failure := range adding.failures {
		whole.fail(int(targets[failure.Row]), failure.Err)
	}
	for i := range begun {
		if !begun[i] {
			whole.skip(i)
		}
	}
	return withFailures(f.encode(whole, states), whole)
}

// add adds a stored part to a state some number of times, by doubling it.
func (f *folder[In, State, Out]) add(state *State, begun *bool, stored []byte, weight int64, part *State) error {
	for times := max(weight, -weight); times > 0; times /= 2 {
		if times%2 == 1 {
			if err := f.decode(stored, part); err != nil {
				return err
			}
			switch {
			case weight < 0:
				*state = f.Subtract(*state, *part)
			case *begun:
				*state = f.Merge(*state, *part)
			default:
				*state = *part
			}
			*begun = true
		}
		if times > 1 {
			var err error
			if stored, err = f.double(stored); err != nil {
				return err
			}
		}
	}
	return nil
}

// double decodes a state twice, since Merge may change one and keep the other.
func (f *folder[In, State, Out]) double(stored []byte) ([]byte, error) {
	var a, b State
	if err := cmp.Or(f.decode(stored, &a), f.decode(stored, &b)); err != nil {
		return nil, err
	}
	a = f.Merge(a, b)
	return f.codec.append([]byte{soundState}, &a)
}

// withFailures puts a broken state in the place of each that failed.
func withFailures(states vector.Bytes, r *run) vector.Bytes {
	if len(r.failures) == 0 {
		return states
	}
	rows := vector.Sequence(r.n)
	for _, failure := range r.failures {
		rows[failure.Row] = int32(states.Len())
		states.Append(append([]byte{brokenState}, failure.Err.Error()...))
	}
	return states.Take(rows)
}

func (f *folder[In, State, Out]) Finish(stored vector.Bytes) (*vector.Vector, []function.Failure) {
	var (
		r     = &run{n: stored.Len()}
		out   = make([]Out, r.n)
		state State
	)
	r.each(func(i int) (err error) {
		if len(stored.At(i)) == 0 {
			r.skip(i)
		} else if err = f.decode(stored.At(i), &state); err == nil {
			out[i], err = f.Result(state)
		}
		return err
	})
	result := f.result.write(r, reflect.ValueOf(out))
	return result, r.finish(f.name)
}
