package function

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

func column(t sql.Type) Arg { return Arg{Type: t} }

func constant(t testing.TB, k sql.Kind, text string) Arg {
	return Arg{Type: k.Type(), Const: parse(t, k.Type(), text)}
}

func TestDecimalResultTypes(t *testing.T) {
	money, quotient := column(sql.NumericType(10, 2)), column(sql.NumericType(38, 16))
	for _, c := range []struct {
		name string
		x, y Arg
		want string
	}{
		{"+", money, column(sql.Int.Type()), "numeric(13,2)"},
		{"+", money, constant(t, sql.Unknown, "0.125"), "numeric(12,3)"},
		{"*", money, constant(t, sql.Int, "100"), "numeric(13,2)"},
		{"*", column(sql.Numeric.Type()), column(sql.Numeric.Type()), "numeric(38,18)"},
		{"*", quotient, quotient, "numeric(38,18)"},
		{"/", money, money, "numeric(26,16)"},
		{"/", column(sql.NumericType(30, 0)), money, "numeric(38,8)"},
		{"/", column(sql.NumericType(38, 0)), column(sql.BigInt.Type()), "numeric(38,16)"},
		{"round", quotient, constant(t, sql.Int, "2"), "numeric(25,2)"},
		{"round", money, column(sql.Int.Type()), "numeric(11,2)"},
	} {
		s, err := Resolve(c.name, []Arg{c.x, c.y}, Env{})
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Result.String(); got != c.want {
			t.Errorf("%s %s %s is %s, want %s", c.x.Type, c.name, c.y.Type, got, c.want)
		}
	}
}

func TestRefusedBeforeAnyRow(t *testing.T) {
	text, at := column(sql.Text.Type()), column(sql.Timestamp.Type())
	literal := func(s string) Arg { return constant(t, sql.Unknown, s) }
	for _, c := range []struct {
		name string
		args []Arg
		want string
	}{
		{"lowr", []Arg{text}, `42883 function lowr(text) does not exist Did you mean "lower"?`},
		{"lower", []Arg{at}, "42883 function lower(timestamp without time zone) does not exist There is lower(text)."},
		{"+", []Arg{text, text}, "42883 operator does not exist: text + text"},
		{"-", []Arg{literal("1")}, "42725 operator is not unique: - unknown"},
		{"like", []Arg{text, literal(`a\`)}, "22025"},
		{"~", []Arg{text, literal("(")}, "2201B"},
		{"~", []Arg{text, literal(`(a)\1`)}, "0A000 a back reference"},
		{"~", []Arg{text, literal("a(?=b)")}, "0A000 lookahead"},
		{"date_trunc", []Arg{literal("huor"), at}, `22023 unit "huor" not recognized for type timestamp without time zone Did you mean "hour"?`},
		{"timezone", []Arg{literal("Nowhere"), at}, "22023"},
		{"date_bin", []Arg{literal("1 month"), at, at}, "0A000"},
	} {
		_, err := Resolve(c.name, c.args, Env{})
		if err == nil {
			t.Fatalf("%s should fail with %s", c.name, c.want)
		}
		e := sql.AsError(err, sql.InternalError)
		if got := fmt.Sprint(e.Code, " ", e.Message, " ", e.Hint); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s fails with %s, want %s", c.name, got, c.want)
		}
	}
}

func TestCommonType(t *testing.T) {
	short, null := column(sql.Type{Kind: sql.Text, Length: 2}), constant(t, sql.Unknown, "NULL")
	for want, args := range map[string][]Arg{
		"character varying(2)":     {short, null, short},
		"text":                     {short, constant(t, sql.Unknown, "abc")},
		"real":                     {column(sql.BigInt.Type()), column(sql.Real.Type())},
		"numeric(12,2)":            {column(sql.Int.Type()), column(sql.NumericType(4, 2)), null},
		"timestamp with time zone": {column(sql.TimestampTZ.Type()), column(sql.Date.Type())},

		"types integer and text cannot be matched": {column(sql.Int.Type()), short},
	} {
		common, err := CommonType(args)
		got := common.String()
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCoercions(t *testing.T) {
	for _, c := range []struct {
		from, to sql.Kind
		least    Coercion
	}{
		{sql.Int, sql.Double, Implicit},
		{sql.Unknown, sql.UUID, Implicit},
		{sql.Double, sql.Int, Assignment},
		{sql.Int, sql.Text, Assignment},
		{sql.TimestampTZ, sql.Timestamp, Assignment},
		{sql.Text, sql.Int, Explicit},
		{sql.Int, sql.Boolean, Explicit},
	} {
		for coercion := range Explicit + 1 {
			if _, err := Cast(column(c.from.Type()), c.to.Type(), coercion, Env{}); (err == nil) != (coercion >= c.least) {
				t.Errorf("%s to %s with coercion %d: %v", c.from, c.to, coercion, err)
			}
		}
	}
	s, err := Cast(column(sql.Text.Type()), sql.Type{Kind: sql.Text, Length: 2}, Assignment, Env{})
	if err != nil {
		t.Fatal(err)
	}
	got := evaluate(t, s, []*vector.Vector{parse(t, sql.Text.Type(), "añ  ", "abc")}, 2, Env{})
	if want := []string{"añ", "error 22001"}; !slices.Equal(got, want) {
		t.Errorf("storing in a varchar gives %q, want %q", got, want)
	}
}
