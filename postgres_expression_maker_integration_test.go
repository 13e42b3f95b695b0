//go:build integration && linux

package streamsql

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// term is an expression with its type, and its value in each row of the table.
type term struct {
	sql, kind                   string
	values                      []string
	constant, vocabulary, grown bool
}

// call is a form with operands in its holes.
type call struct {
	form
	sql      string
	operands []term
	constant bool
}

func (c call) operandsAt(rows []int) (values []string) {
	for _, t := range c.operands {
		for _, row := range rows {
			values = append(values, t.values[row])
		}
	}
	return values
}

// expressionMaker writes expressions over constants, the columns of a table, and the
// expressions that have grown from those.
type expressionMaker struct {
	r              *rand.Rand
	columns, grown []term
}

var (
	scalarKinds = strings.Fields("boolean smallint int bigint numeric real double text bytea uuid " +
		"date time timestamp timestamptz interval json jsonb")
	// narrower holds the types that are cast to a type implicitly.
	narrower = map[string][]string{
		"int": {"smallint"}, "bigint": {"smallint", "int"}, "numeric": {"int", "bigint"}, "real": {"int", "numeric"},
		"double": {"int", "bigint", "numeric", "real"}, "timestamp": {"date"}, "timestamptz": {"date", "timestamp"}, "interval": {"time"},
	}
	shortTypeName = strings.NewReplacer("integer", "int", "double precision", "double", "character varying", "text",
		" without time zone", "", " with time zone", "tz")
	longTypeName = strings.NewReplacer("double", "float8")
	// Columns and arrays of NUMERIC are declared with a scale, which makes it PostgreSQL's too.
	numericTypes = []string{"numeric(18,3)", "numeric(30,10)"}
)

func quoted(text string) string {
	if text == "NULL" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// value returns the text of a value of a type or from a vocabulary, or NULL.
func (m *expressionMaker) value(kind string) string {
	element, isArray := strings.CutSuffix(kind, "[]")
	switch random := randomValues[kind]; {
	case m.r.IntN(14) == 0:
		return "NULL"
	case isArray:
		elements := make([]string, m.r.IntN(5))
		for i := range elements {
			if elements[i] = m.value(element); elements[i] != "NULL" {
				elements[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(elements[i]) + `"`
			}
		}
		return "{" + strings.Join(elements, ",") + "}"
	case random != nil && (awkwardValues[kind] == nil || m.r.IntN(2) == 0):
		return random(m.r)
	}
	return oneOf(m.r, awkwardValues[kind])
}

// table returns the statements that make and fill t.
func (m *expressionMaker) table() string {
	definitions, rows := []string{"id INT"}, make([]string, expressionRows)
	for _, scalar := range scalarKinds {
		for i, kind := range []string{scalar, scalar, scalar + "[]"} {
			column := term{sql: fmt.Sprintf("%s_%d", scalar, i), kind: kind}
			for row := range rows {
				column.values = append(column.values, m.value(kind))
				rows[row] += ", " + quoted(column.values[row])
			}
			m.columns = append(m.columns, column)
			definitions = append(definitions, column.sql+" "+strings.Replace(longTypeName.Replace(kind), "numeric", numericTypes[i%2], 1))
		}
	}
	for row := range rows {
		rows[row] = "(" + strconv.Itoa(row) + rows[row] + ")"
	}
	return "CREATE TABLE t (" + strings.Join(definitions, ", ") + "); INSERT INTO t VALUES " + strings.Join(rows, ", ")
}

var holePattern = regexp.MustCompile(`\{([a-zA-Z_]+(?:\[\])?)\}`)

// call fills each hole of a form.
func (m *expressionMaker) call(f form) call {
	c := call{form: f, constant: true}
	common, constant := oneOf(m.r, scalarKinds), m.r.IntN(3) == 0 && !f.aggregate
	// One literal may be left without a type, to be given one by the other operands, unless
	// PostgreSQL would take it for a bit string or a POSIX zone.
	bare := m.r.IntN(3) == 0 && !among(f.name, "get_bit set_bit timezone") && len(holePattern.FindAllString(f.pattern, 2)) > 1
	c.sql = holePattern.ReplaceAllStringFunc(f.pattern, func(hole string) string {
		hole = strings.Trim(hole, "{}")
		t := m.operand(m.kindFor(hole, common), constant)
		if literal, _, ok := strings.Cut(t.sql, "'::"); ok && bare && literal[0] == '\'' && hole == t.kind && !strings.Contains(hole, "[]") {
			t.sql, bare = literal+"'", false
		}
		c.operands, c.constant = append(c.operands, t), c.constant && t.constant
		return t.sql
	})
	return c
}

// kindFor chooses the type or the vocabulary for a hole, given what T stands for.
func (m *expressionMaker) kindFor(hole, common string) string {
	switch hole {
	case "T":
		hole = common
	case "T[]", "array":
		return common + "[]"
	case "nonarray":
		return oneOf(m.r, scalarKinds)
	case "any":
		return oneOf(m.r, scalarKinds) + oneOf(m.r, []string{"", "", "", "[]"})
	}
	if narrower[hole] != nil && m.r.IntN(8) == 0 {
		return oneOf(m.r, narrower[hole])
	}
	return hole
}

func (m *expressionMaker) operand(kind string, constant bool) term {
	fitting := func(terms []term) []term {
		return slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return t.kind != kind || constant && !t.constant })
	}
	if grown := fitting(m.grown); len(grown) > 0 && m.r.IntN(3) == 0 {
		return oneOf(m.r, grown)
	}
	if columns := fitting(m.columns); len(columns) > 0 && m.r.IntN(4) > 0 {
		return oneOf(m.r, columns)
	}
	t := term{kind: cmp.Or(vocabularyKinds[kind], kind), vocabulary: vocabularyKinds[kind] != ""}
	t.constant = constant || !t.vocabulary || m.r.IntN(2) == 0
	cast := "::" + strings.Replace(longTypeName.Replace(t.kind), "numeric[]", numericTypes[0]+"[]", 1)
	if t.constant {
		t.values = slices.Repeat([]string{m.value(kind)}, expressionRows)
		t.sql = quoted(t.values[0]) + cast
		return t
	}
	// A word of a vocabulary that differs from row to row.
	words := []string{m.value(kind), m.value(kind), m.value(kind)}
	t.values = slices.Repeat(words, expressionRows)
	t.sql = fmt.Sprintf("(CASE id %% 3 WHEN 0 THEN %s%[4]s WHEN 1 THEN %[2]s%[4]s ELSE %[3]s%[4]s END)",
		quoted(words[0]), quoted(words[1]), quoted(words[2]), cast)
	return t
}
