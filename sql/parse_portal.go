package sql

import (
	"math"
	"strconv"
)

// Statements about a session's cursors and prepared statements.
type (
	// Declare is DECLARE Name [BINARY] CURSOR [WITH HOLD] FOR Query.
	Declare struct {
		Pos
		Name         Ident
		Binary, Hold bool
		Query        *Query
	}

	// Fetch is FETCH or MOVE. Its Count is negative to go backward.
	Fetch struct {
		Pos
		Cursor Ident
		Move   bool
		Count  int64
		// With either of these it takes only the one row that Count leads to, from the start
		// or from the present row.
		Absolute, Relative bool
	}

	// Close is CLOSE Cursor, whose name is empty for ALL.
	Close struct {
		Pos
		Cursor Ident
	}

	// Prepare is PREPARE Name [(Types)] AS Body.
	Prepare struct {
		Pos
		Name  Ident
		Types []Type
		Body  Parsed
	}

	// Execute is EXECUTE Name [(Args)].
	Execute struct {
		Pos
		Name Ident
		Args []Expr
	}

	// Deallocate is DEALLOCATE Name, which is empty for ALL.
	Deallocate struct {
		Pos
		Name Ident
	}
)

// AllRows is the Count of FETCH ALL.
const AllRows = math.MaxInt64

func (*Declare) statement()    {}
func (*Fetch) statement()      {}
func (*Close) statement()      {}
func (*Prepare) statement()    {}
func (*Execute) statement()    {}
func (*Deallocate) statement() {}

func (*Declare) command() string { return "DECLARE CURSOR" }
func (*Prepare) command() string { return "PREPARE" }
func (*Execute) command() string { return "EXECUTE" }

func (s *Fetch) command() string {
	if s.Move {
		return "MOVE"
	}
	return "FETCH"
}

func (s *Close) command() string {
	if s.Cursor.Name == "" {
		return "CLOSE CURSOR ALL"
	}
	return "CLOSE CURSOR"
}

func (s *Deallocate) command() string {
	if s.Name.Name == "" {
		return "DEALLOCATE ALL"
	}
	return "DEALLOCATE"
}

// IsAboutSession reports whether a statement by itself touches nothing but the session that
// runs it. The statement that EXECUTE runs is another matter.
func IsAboutSession(s Statement) bool {
	switch s.(type) {
	case *Set, *SetDefaultModes, *Show, *Discard, *Unlisten, *Declare, *Fetch, *Close, *Prepare, *Execute, *Deallocate:
		return true
	}
	return false
}

// sessionStatement reads a statement of IsAboutSession other than SHOW, or returns nil.
func (c *cursor) sessionStatement() Statement {
	switch pos := c.pos(); {
	case c.accept("set"):
		return c.set(pos)
	case c.accept("reset"):
		return &Set{Pos: pos, Name: c.settingName(), Reset: true}
	case c.accept("discard"):
		return c.discard(pos)
	case c.accept("unlisten"):
		return c.unlisten(pos)
	case c.accept("declare"):
		return c.declare(pos)
	case c.accept("fetch"):
		return c.fetch(&Fetch{Pos: pos})
	case c.accept("move"):
		return c.fetch(&Fetch{Pos: pos, Move: true})
	case c.accept("close"):
		return &Close{Pos: pos, Cursor: c.identOrAll()}
	case c.accept("prepare"):
		return c.prepare(pos)
	case c.accept("execute"):
		return c.execute(pos)
	case c.accept("deallocate"):
		if c.peek(1).isLabel() {
			c.accept("prepare")
		}
		return &Deallocate{Pos: pos, Name: c.identOrAll()}
	}
	return nil
}

func (c *cursor) identOrAll() Ident {
	if c.accept("all") {
		return Ident{}
	}
	return c.ident()
}

func (c *cursor) declare(pos Pos) *Declare {
	d := &Declare{Pos: pos, Name: c.ident()}
	for !c.accept("cursor") {
		c.refuse("SCROLL", "scroll")
		switch c.expectAny("binary", "no", "insensitive", "asensitive") {
		case "binary":
			d.Binary = true
		case "no":
			c.expect("scroll")
		}
	}
	if with := c.acceptAny("with", "without"); with != "" {
		c.expect("hold")
		d.Hold = with == "with"
	}
	if c.expect("for"); !c.atQuery() {
		fail(c.unexpected())
	}
	d.Query = c.queryStatement()
	return d
}

func (c *cursor) fetch(f *Fetch) *Fetch {
	// The last word is the cursor's name, even if that is "next".
	var direction string
	if c.peek(1).kind != endToken {
		direction = c.acceptAny("next", "prior", "first", "last", "absolute", "relative", "forward", "backward")
	}
	f.Absolute, f.Relative = direction == "first" || direction == "last" || direction == "absolute", direction == "relative"
	switch direction {
	case "absolute", "relative":
		f.Count = c.rowCount()
	case "", "forward", "backward":
		if f.Count = 1; c.accept("all") {
			f.Count = AllRows
		} else if !c.peek(0).isLabel() {
			f.Count = c.rowCount()
		}
	default:
		f.Count = 1
	}
	if direction == "prior" || direction == "last" || direction == "backward" {
		f.Count = -f.Count
	}
	c.acceptAny("from", "in")
	f.Cursor = c.ident()
	return f
}

func (c *cursor) rowCount() int64 {
	sign := c.acceptAny("-", "+")
	t := c.expectKind(numberToken)
	n, err := strconv.ParseInt(t.text, 10, 64)
	if err != nil {
		fail(c.syntaxErrorAt(t))
	}
	if sign == "-" {
		return -n
	}
	return n
}

func (c *cursor) prepare(pos Pos) *Prepare {
	if c.at("transaction") && c.peek(1).kind == stringToken {
		fail(Unsupported(pos, "a prepared transaction"))
	}
	p := &Prepare{Pos: pos, Name: c.ident()}
	if c.accept("(") {
		p.Types = commaList(c, func() Type {
			if c.accept("unknown") {
				return Type{}
			}
			typ, _ := c.typeName()
			return typ
		})
		c.expect(")")
	}
	if c.expect("as"); !c.atQuery() && !c.at("insert") && !c.at("update") && !c.at("delete") {
		fail(c.unexpected())
	}
	first := c.peek(0)
	p.Body.Statement = c.statement()
	p.Body.Text = c.script[first.start:c.tokens[c.index-1].end]
	p.Body.Params, c.params = c.params, 0 // they are not those of PREPARE itself
	return p
}

func (c *cursor) execute(pos Pos) *Execute {
	e := &Execute{Pos: pos, Name: c.ident()}
	if c.accept("(") {
		e.Args = commaList(c, c.parseExpr)
		c.expect(")")
	}
	return e
}
