package sql

import "strings"

// over rewrites what follows OVER. MySQL allows a window after its own functions
// only, so ROW_NUMBER carries it.
func (r *rewriter) over() {
	r.write("ROW_NUMBER() OVER")
	if r.at("(") {
		r.windowSpec()
		return
	}
	name := r.ident()
	r.write("(")
	r.leaf(&WindowSpec{Pos: name.Pos, Base: name.Name})
	r.write(")")
}

// namedWindow rewrites "name AS (spec)".
func (r *rewriter) namedWindow() {
	r.leaf(r.ident())
	r.expect("as")
	r.write("AS")
	r.windowSpec()
}

var frameWords = wordSet("rows range groups")

// windowSpec rewrites a window in parentheses. Its leaf stands where MySQL names
// the window being extended. The frame's offsets, which MySQL allows to be
// numbers only, travel in ORDER BY.
func (r *rewriter) windowSpec() {
	spec := &WindowSpec{Pos: r.pos()}
	r.expect("(")
	r.write("(")
	r.leaf(spec)
	if t := r.peek(0); t.isName() && !t.is("partition") && !t.in(frameWords) && !r.peek(1).is("by") {
		spec.Base = r.next().text
	}
	if r.accept("partition") {
		r.expect("by")
		r.write("PARTITION BY")
		r.list(r.expr)
	}
	r.write("ORDER BY")
	r.leaf(nil)
	if r.accept("order") {
		r.sortKeys()
	}
	if keyword := r.acceptAny("rows", "range", "groups"); keyword != "" {
		spec.Frame = &Frame{Keyword: strings.ToUpper(keyword)}
		r.frame(spec.Frame)
	}
	r.expect(")")
	r.write(")")
}

func (r *rewriter) frame(f *Frame) {
	pos := r.pos()
	between := r.accept("between")
	r.frameBound(&f.Start, "preceding")
	if between {
		r.expect("and")
		r.frameBound(&f.End, "following")
	}
	if f.Start.Direction > f.End.Direction {
		fail(Errorf(WindowingError, "frame cannot end before it starts").At(pos))
	}
	if !r.accept("exclude", "no", "others") {
		r.refuse("EXCLUDE in a window frame", "exclude")
	}
}

// frameBound rewrites one end of a frame, which can be unbounded on one side.
func (r *rewriter) frameBound(bound *FrameBound, openSide string) {
	if r.accept("current", "row") {
		return
	}
	pos := r.pos()
	unbounded := r.accept("unbounded")
	if !unbounded {
		r.fill(&bound.Offset)
	}
	side := r.expectAny("preceding", "following")
	if unbounded && side != openSide {
		fail(Errorf(WindowingError, "this end of a frame cannot be UNBOUNDED %s", strings.ToUpper(side)).At(pos))
	}
	bound.Direction = +1
	if side == "preceding" {
		bound.Direction = -1
	}
}

// sortKeys rewrites the "BY keys" of any ORDER BY as further items of the open
// list. Each is mN(key), with an *OrderItem as its leaf: MySQL has no NULLS FIRST.
func (r *rewriter) sortKeys() {
	r.expect("by")
	r.comma()
	r.list(func() {
		item := &OrderItem{}
		r.carry(item, r.expr)
		r.refuse("ORDER BY ... USING", "using")
		item.Descending = r.acceptAny("asc", "desc") == "desc"
		item.NullsFirst = item.Descending
		if r.accept("nulls") {
			item.NullsFirst = r.expectAny("first", "last") == "first"
		}
	})
}
