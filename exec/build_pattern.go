package exec

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/planner"
)

func (*dataflow) buildPattern(planner.Node, operator.Operator) bool { return false }
