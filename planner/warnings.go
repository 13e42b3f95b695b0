package planner

// Warnings returns what the maker of a continuous query should know of its costs.
func (p *Plan) Warnings(b Budget) []string {
	var warnings []string
	hasTTL := false
	walk(p.Root, func(n Node) {
		if _, ok := n.(*Temporal); !ok {
			hasTTL = hasTTL || traitsOf(n).Expires
		}
		warnings = appendGrowth(warnings, n)
		if n, ok := n.(interface{ warnings(Budget) []string }); ok {
			warnings = append(warnings, n.warnings(b)...)
		}
	})
	if p.options.StateTTL > 0 && !hasTTL {
		warnings = append(warnings,
			"state_ttl has no effect: it applies only to append-only input of a GROUP BY with keys or of a join, where no watermark frees it")
	}
	return warnings
}

// Growth returns those of the Warnings that say why state has no bound.
func (p *Plan) Growth() (causes []string) {
	walk(p.Root, func(n Node) { causes = appendGrowth(causes, n) })
	return causes
}

func appendGrowth(causes []string, n Node) []string {
	if n, ok := n.(interface{ growth() string }); ok && n.growth() != "" {
		return append(causes, n.growth())
	}
	return causes
}

// Waiting is how time decides when a plan shows its rows.
type Waiting struct {
	// OnWatermarks says that event time closes windows, or frees state.
	OnWatermarks bool
	// Windows says that some are shown only once they have closed, and Rows that other rows are
	// held until a watermark has passed them.
	Windows, Rows bool
}

// Waiting returns the plan's.
func (p *Plan) Waiting() (w Waiting) {
	walk(p.Root, func(n Node) {
		awaits := traitsOf(n).AwaitsWatermarks
		switch n := n.(type) {
		case *Window:
			awaits = n.Time != Clock
		case *AsOfJoin, *Over, *Match:
			w.Rows = w.Rows || awaits
		}
		if n, ok := n.(interface{ awaitsClose() bool }); ok && n.awaitsClose() {
			w.Windows = true
		}
		w.OnWatermarks = w.OnWatermarks || awaits
	})
	return w
}
