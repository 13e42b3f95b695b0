package planner

// OverFunction is what a call with OVER computes.
type OverFunction uint8

// The window functions. OverAggregate stands for all aggregates.
const (
	RowNumber OverFunction = iota
	Rank
	DenseRank
	PercentRank
	CumeDist
	Ntile
	Lag
	Lead
	FirstValue
	LastValue
	NthValue
	OverAggregate
)

var overFunctions = []string{
	RowNumber: "row_number", Rank: "rank", DenseRank: "dense_rank", PercentRank: "percent_rank", CumeDist: "cume_dist",
	Ntile: "ntile", Lag: "lag", Lead: "lead", FirstValue: "first_value", LastValue: "last_value", NthValue: "nth_value",
}

// String returns the name of a function other than OverAggregate.
func (f OverFunction) String() string { return overFunctions[f] }
