package expr

import (
	"strings"
	"time"
	"unicode"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Format writes e much as SQL, for EXPLAIN, with names for the input columns.
func (e *Expr) Format(names []string) string {
	args := make([]string, len(e.Args))
	for i, a := range e.Args {
		if args[i] = a.Format(names); e.isInfix() && a.isInfix() || e.isCast() && a.isInfix() {
			args[i] = "(" + args[i] + ")"
		}
	}
	switch e.Op {
	case OpColumn:
		return names[e.Column]
	case OpConstant:
		return formatValue(e.Value, 0)
	case OpAnd:
		return strings.Join(args, " AND ")
	case OpOr:
		return strings.Join(args, " OR ")
	case OpCoalesce:
		return "coalesce(" + strings.Join(args, ", ") + ")"
	case OpPlaceholder:
		return "?"
	case OpCase:
		text := "CASE"
		for ; len(args) > 1; args = args[2:] {
			text += " WHEN " + args[0] + " THEN " + args[1]
		}
		return text + " ELSE " + args[0] + " END"
	default:
		return e.formatCall(args)
	}
}

func (e *Expr) formatCall(args []string) string {
	name := e.Func.Name
	switch {
	case e.isCast():
		return args[0] + "::" + e.Type.String()
	case e.Value != nil:
		set := make([]string, e.Value.Len())
		for i := range set {
			set[i] = formatValue(e.Value, i)
		}
		return args[0] + " IN (" + strings.Join(set, ", ") + ")"
	case name == "[]", name == "[:]":
		return e.Args[0].enclosed(args[0]) + "[" + strings.Join(args[1:], ":") + "]"
	case name[0] == '.':
		return e.Args[0].enclosed(args[0]) + name
	case name == "array":
		return "ARRAY[" + strings.Join(args, ", ") + "]"
	case strings.HasSuffix(name, " any"), strings.HasSuffix(name, " all"):
		return args[0] + " " + strings.ToUpper(name) + " (" + args[1] + ")"
	case !e.isInfix():
		return name + "(" + strings.Join(args, ", ") + ")"
	case len(args) == 2:
		return args[0] + " " + strings.ToUpper(name) + " " + args[1]
	case strings.HasPrefix(name, "is "):
		return args[0] + " " + strings.ToUpper(name)
	default:
		return strings.ToUpper(name) + " " + args[0]
	}
}

// enclosed returns e's text as the operand of a subscript or a field.
func (e *Expr) enclosed(text string) string {
	if e.Op == OpColumn || e.isPart() {
		return text
	}
	return "(" + text + ")"
}

// isPart reports whether e is a subscript or a field.
func (e *Expr) isPart() bool {
	return e.Op == OpCall && (e.Func.Name[0] == '[' || e.Func.Name[0] == '.')
}

func (e *Expr) isCast() bool { return e.Op == OpCall && e.Func.Name == "cast" }

// isInfix reports whether e is written with an operator or keywords.
func (e *Expr) isInfix() bool {
	if e.Op != OpCall {
		return e.Op == OpAnd || e.Op == OpOr
	}
	name := e.Func.Name
	return !unicode.IsLetter(rune(name[0])) && !e.isPart() || name == "not" || name == "in" || strings.HasPrefix(name, "is ")
}

func formatValue(v *vector.Vector, row int) string {
	switch {
	case v.IsNull(row):
		return "NULL"
	case v.Type.Kind == sql.Boolean && v.Bools()[row]:
		return "true"
	case v.Type.Kind == sql.Boolean:
		return "false"
	}
	text := string(v.AppendText(nil, row, value.NewZone(time.UTC)))
	if v.Type.Kind.IsNumber() {
		return text
	}
	return sql.QuoteLiteral(text)
}
