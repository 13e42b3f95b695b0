package sql

import (
	"fmt"
	"reflect"
	"strings"
)

// printer writes a tree on one line. Nodes appear as Type{Field: value}, without
// their zero fields; the commonest have a shorter form.
type printer struct {
	positions bool // whether to print each node's as @pos
}

var enumNames = map[reflect.Type][]string{
	reflect.TypeFor[Test]():         {"null", "true", "false", "unknown"},
	reflect.TypeFor[SubqueryKind](): {"scalar", "exists", "array", "rows"},
	reflect.TypeFor[JoinKind]():     {"cross", "inner", "left", "right", "full"},
}

func (p printer) print(node any) string {
	switch n := node.(type) {
	case *Literal:
		text := map[LiteralKind]string{NullLiteral: "NULL", StringLiteral: QuoteLiteral(n.Text)}[n.Kind]
		if text == "" {
			text = n.Text
		}
		return text + p.at(n)
	case *Param:
		return fmt.Sprintf("$%d%s", n.Number, p.at(n))
	case *ColumnRef:
		return p.join(n.Parts, ".") + p.at(n)
	case *Operator:
		if n.Left == nil {
			return fmt.Sprintf("(%s%s %s)", n.Symbol, p.at(n), p.print(n.Right))
		}
		return fmt.Sprintf("(%s %s%s %s)", p.print(n.Left), n.Symbol, p.at(n), p.print(n.Right))
	case *Logical:
		keyword := map[bool]string{false: "AND", true: "OR"}[n.Or]
		return "(" + p.join(n.Operands, " "+keyword+p.at(n)+" ") + ")"
	case SelectItem:
		if n.Alias == "" {
			return p.print(n.Expr)
		}
		return p.print(n.Expr) + " AS " + p.print(n.Alias)
	case Ident:
		return p.print(n.Name) + p.at(n)
	case Name:
		return n.String() + p.at(n)
	case string:
		if isPlainName(strings.ToLower(n)) {
			return n
		}
		return fmt.Sprintf("%q", n)
	case Isolation:
		return p.print(string(n))
	case fmt.Stringer:
		if _, embedsName := n.(*Table); !embedsName {
			return n.String()
		}
	}
	return p.reflected(reflect.Indirect(reflect.ValueOf(node)))
}

func (p printer) reflected(v reflect.Value) string {
	switch {
	case v.Kind() == reflect.Slice:
		return "[" + p.join(v.Interface(), ", ") + "]"
	case enumNames[v.Type()] != nil:
		return enumNames[v.Type()][v.Uint()]
	case v.Kind() != reflect.Struct:
		return fmt.Sprint(v)
	}
	name, fields := v.Type().Name(), []string(nil)
	for field, value := range v.Fields() {
		switch {
		case field.Name == "Pos":
			name += p.at(value.Interface().(Pos))
		case value.IsZero() && enumNames[field.Type] == nil, field.Name == "ValuePos" && !p.positions, field.Name == "Text":
		case value.Kind() == reflect.Bool:
			fields = append(fields, field.Name)
		default:
			fields = append(fields, field.Name+": "+p.print(value.Interface()))
		}
	}
	return name + "{" + strings.Join(fields, ", ") + "}"
}

func (p printer) join(slice any, separator string) string {
	var parts []string
	for _, element := range reflect.ValueOf(slice).Seq2() {
		parts = append(parts, p.print(element.Interface()))
	}
	return strings.Join(parts, separator)
}

func (p printer) at(n Node) string {
	if !p.positions {
		return ""
	}
	return fmt.Sprintf("@%d", n.Position())
}
