package operator

import "github.com/streamsql/streamsql/internal/vector"

// union passes on the rows of several inputs, those of one input after another.
type union struct {
	Output
	inputs   []*unionInput
	finished int
}

type unionInput struct {
	*Collector
	union *union
}

// NewUnion returns the inputs of an operator for UNION ALL.
func NewUnion(out Output, inputs int) []Operator {
	u, all := &union{Output: out}, make([]Operator, inputs)
	for i := range all {
		u.inputs = append(u.inputs, &unionInput{NewCollector(len(out.Stats.Workers)), u})
		all[i] = u.inputs[i]
	}
	return all
}

func (in *unionInput) Finish(s *Step, p Progress) {
	u := in.union
	if in.Progress, u.finished = p, u.finished+1; u.finished < len(u.inputs) {
		return
	}
	u.finished = 0
	var batches []*vector.Batch
	for _, other := range u.inputs {
		batches, p = append(batches, other.Take()...), p.Slower(other.Progress)
	}
	s.Feed(u.Output, batches)
	u.Next.Finish(s, p)
}
