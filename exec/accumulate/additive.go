package accumulate

// IsAdditive reports whether the call's accumulator is a few sums, so that merging takes
// constant time and a slot may hold rows of either sign.
func (c Call) IsAdditive() bool {
	_, isStatistic := statistics[c.Func.Name]
	name := c.Func.Name
	return !c.Distinct && c.Func.Folder == nil && (isStatistic || name == "count" || name == "sum" || name == "avg")
}
