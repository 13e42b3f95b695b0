package sql

// MatchRecognize is Input MATCH_RECOGNIZE (...).
type MatchRecognize struct {
	Pos
	Input       TableExpr
	PartitionBy []Expr
	OrderBy     []OrderItem
	Measures    []SelectItem
	Skip        Skip
	// SkipTo is the variable of SkipToFirst and SkipToLast.
	SkipTo  Ident
	Pattern *RowPattern
	Within  Expr
	Subsets []Subset
	Define  []VariableDefinition
	Alias   Alias
}

func (*MatchRecognize) tableExpr() {}

// Skip tells where to look for the next match after one has been found.
type Skip uint8

// The forms of AFTER MATCH SKIP. The first is the default.
const (
	SkipToNextRow Skip = iota
	SkipPastLastRow
	SkipToFirst
	SkipToLast
)

// RowPattern is a variable, or else a group of parts, with a quantifier.
type RowPattern struct {
	Pos
	Variable string
	// Parts follow one another, or are Alternatives.
	Parts        []*RowPattern
	Alternatives bool
	// Min and Max are 1 without a quantifier. Max may be NoMaximum.
	Min, Max  int
	Reluctant bool
}

// NoMaximum is the Max of *, + and {n,}.
const NoMaximum = -1

// Subset is Name = (Variables) in SUBSET.
type Subset struct {
	Name      Ident
	Variables []Ident
}

// VariableDefinition is Variable AS Condition in DEFINE.
type VariableDefinition struct {
	Variable  Ident
	Condition Expr
}
