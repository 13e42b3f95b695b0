package function

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// samples holds ordinary and extreme values of each kind. Those of text include
// what some function takes for a pattern, unit, zone or layout.
var samples = map[sql.Kind][]string{
	sql.Boolean:  {"t", "f"},
	sql.SmallInt: {"0", "1", "-1", "7", "32767", "-32768"},
	sql.Int:      {"0", "1", "1", "2", "-1", "12", "2147483647", "-2147483648"},
	sql.BigInt:   {"0", "1", "-1", "10", "9223372036854775807", "-9223372036854775808"},
	sql.Numeric:  {"0", "1", "-2.5", "0.000000001", "99999999999999999999999999999.999999999", "-99999999999999999999999999999"},
	sql.Real:     {"0", "-1.5", "3e38", "NaN", "Infinity"},
	sql.Double:   {"0", "-0", "0.5", "-3", "1e308", "5e-324", "NaN", "-Infinity"},
	sql.Text: {
		"", "", "a", "i", "añb,€ A", "12", `\`, "%_é%", "(a)|(x)*", `\1\&`, "%2$-9L%s", "hex", "base64", "escape", "utf8",
		"second", "week", "century", "epoch", "Asia/Tehran", "YYYY-MM-DD HH24:MI:SS.US", "DDDth IW J Mon Dy TZH", "S9,990.9th", "2025-01-31",
	},
	sql.Bytea:       {"", `\x00ff`, "abc"},
	sql.UUID:        {"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
	sql.Date:        {"2024-02-29", "1969-12-31", "4714-11-24 BC", "99999-12-31"},
	sql.Time:        {"00:00", "12:34:56.789", "24:00"},
	sql.Timestamp:   {"2025-03-30 02:30", "1969-12-31 23:59:59.5", "4714-11-24 BC", "99999-12-31 23:59:59.999999"},
	sql.TimestampTZ: {"2025-10-26 00:30Z", "2025-10-26 01:30Z", "4714-11-24 00:00Z BC", "99999-12-31 23:59:59Z"},
	sql.Interval:    {"0", "1 hour", "-1 month 1 day", "2147483647 months 2147483647 days", "-2562047788 hours"},
	sql.JSON:        documents,
	sql.JSONB:       documents,
}

var documents = []string{
	`null`, `"a"`, ` -1.50e1 `, `true`, `[]`, `{}`, `["a", [1, null], {"i": 2}]`, `{"a": {"12": [0], "": null}, "i": "\u00e9\n", "a": {"a": 1.0}}`,
}

func parse(t testing.TB, typ sql.Type, texts ...string) *vector.Vector {
	t.Helper()
	b := vector.NewBuilder(typ, len(texts))
	for _, text := range texts {
		if text == "NULL" {
			b.AppendNull()
		} else if err := b.AppendText([]byte(text), value.NewZone(nil)); err != nil {
			t.Fatal(err)
		}
	}
	return b.Finish()
}

// sampleFor returns values for a param, with those of standIn for any kind that is left open.
func sampleFor(t *testing.T, r *rand.Rand, spelling string, standIn sql.Kind, n int) *vector.Vector {
	element, isArray := strings.CutSuffix(strings.Replace(spelling, "array", "T[]", 1), "[]")
	switch k := kindsByName[element]; {
	case spelling == "record":
		fields := []sql.StructField{{Name: "a", Type: standIn.Type()}, {Name: "b", Type: sql.Text.Type()}}
		first, second := sample(t, r, standIn, n), sample(t, r, sql.Text, n)
		return vector.StructOf(sql.StructOf(fields), []*vector.Vector{first, second}, n, sample(t, r, sql.Int, n).Valid)
	case isArray && spelling != "nonarray":
		offsets := []int64{1}
		for i := range n {
			offsets = append(offsets, offsets[i]+r.Int64N(4))
		}
		return vector.ArrayOf(sampleFor(t, r, element, standIn, int(offsets[n])), offsets, sample(t, r, sql.Int, n).Valid)
	case samples[k] != nil:
		return sample(t, r, k, n)
	}
	return sample(t, r, standIn, n)
}

func sample(t *testing.T, r *rand.Rand, k sql.Kind, n int) *vector.Vector {
	choices := append([]string{"NULL"}, samples[k]...)
	texts := make([]string, n+1)
	for i := range texts {
		texts[i] = choices[r.IntN(len(choices))]
	}
	return parse(t, k.Type(), texts...).Slice(1, n+1) // so that offsets do not start at 0
}

// evaluate casts the arguments as the planner would, and returns each row's text, or
// the code of its first failure.
func evaluate(t *testing.T, s *Scalar, args []*vector.Vector, n int, env Env) []string {
	t.Helper()
	out := make([]string, n)
	note := func(failures []Failure) {
		for _, f := range failures {
			out[f.Row] = cmp.Or(out[f.Row], "error "+string(sql.AsError(f.Err, sql.InternalError).Code))
		}
	}
	args = slices.Clone(args)
	for i, a := range args {
		cast, err := Cast(Arg{Type: a.Type}, s.Params[i], Implicit, env)
		if err != nil {
			t.Fatal(err)
		}
		var failures []Failure
		args[i], failures = cast.Apply(args[i:i+1], n, 0)
		note(failures)
	}
	v, failures := s.Apply(args, n, 0)
	if note(failures); v.Type != s.Result || v.Len() != n || s.Cheap && len(failures) > 0 {
		t.Fatalf("%s gave %d rows of %s, and %d failures", s.Name, v.Len(), v.Type, len(failures))
	}
	for i := range out {
		switch {
		case out[i] != "":
		case v.IsNull(i):
			out[i] = "NULL"
		default:
			out[i] = string(v.AppendText(nil, i, value.NewZone(nil)))
			parse(t, v.Type, out[i]) // the value must lie in its type
		}
	}
	return out
}

// checkRows checks that each row has the same answer in a vector as alone, and
// whether or not the function was told that its arguments are constants.
func checkRows(t *testing.T, resolve func([]Arg) (*Scalar, error), columns []*vector.Vector, n int, env Env) {
	t.Helper()
	args := make([]Arg, len(columns))
	for i, c := range columns {
		args[i].Type = c.Type
	}
	varying, err := resolve(args)
	if err != nil {
		return
	}
	rows := func(from, to int) (part []*vector.Vector) {
		for _, c := range columns {
			part = append(part, c.Slice(from, to))
		}
		return part
	}
	evaluate(t, varying, rows(0, 0), 0, env)
	for row, want := range evaluate(t, varying, columns, n, env) {
		alone := rows(row, row+1)
		for i := range args {
			args[i].Const = alone[i]
		}
		s, err := resolve(args)
		if err != nil {
			if want != "NULL" && !strings.HasPrefix(want, "error ") {
				t.Errorf("%s of row %d is %q, but with constants: %v", varying.Name, row, want, err)
			}
			continue
		}
		if got := evaluate(t, s, alone, 1, env)[0]; got != want && s.Result == varying.Result && !s.Volatile {
			t.Errorf("%s%v of row %d is %q, but %q with constants", s.Name, s.Params, row, want, got)
		}
	}
}

func berlin(t *testing.T) Env {
	zone, err := value.LoadZone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	return Env{Zone: zone}
}

func TestEveryOverload(t *testing.T) {
	const n = 150
	env, kinds := berlin(t), slices.Sorted(maps.Keys(samples))
	for _, name := range slices.DeleteFunc(Names(), ReturnsRows) {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			for _, o := range registry[name] {
				standIns := kinds[:1]
				if slices.ContainsFunc(o.params, func(k sql.Kind) bool { return samples[k] == nil }) {
					standIns = kinds
				}
				for _, standIn := range standIns {
					for count := o.required; o.takes(count) && count <= len(o.params)+1; count++ {
						columns := make([]*vector.Vector, count)
						for i := range columns {
							columns[i] = sampleFor(t, r, o.spelling(i), standIn, n)
						}
						checkRows(t, func(args []Arg) (*Scalar, error) { return Resolve(name, args, env) }, columns, n, env)
					}
				}
			}
		})
	}
}

func TestEveryCast(t *testing.T) {
	const n = 60
	env, r, kinds := berlin(t), rand.New(rand.NewPCG(1, 2)), slices.Sorted(maps.Keys(samples))
	targets := []sql.Type{
		sql.NumericType(5, 2), sql.NumericType(38, 20), {Kind: sql.Text, Length: 2},
		{Kind: sql.Time, DroppedDigits: 6}, {Kind: sql.TimestampTZ, DroppedDigits: 3},
	}
	for _, k := range kinds {
		targets = append(targets, k.Type())
	}
	for _, from := range kinds {
		for _, to := range targets {
			cast := func(args []Arg) (*Scalar, error) { return Cast(args[0], to, Explicit, env) }
			checkRows(t, cast, []*vector.Vector{sample(t, r, from, n)}, n, env)
			castArray := func(args []Arg) (*Scalar, error) { return Cast(args[0], sql.ArrayOf(to), Explicit, env) }
			checkRows(t, castArray, []*vector.Vector{sampleFor(t, r, "array", from, n/4)}, n/4, env)
		}
	}
}

func TestDivideByConstant(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		d := max(r.Int64()>>r.IntN(63), 2)
		x := []int64{0, d - 1, d, -d, math.MaxInt64, math.MinInt64, math.MaxInt64 / d * d, r.Int64(), -r.Int64() >> r.IntN(63)}
		c := &Call{Args: []*vector.Vector{vector.Of(sql.BigInt.Type(), x, nil)}, Len: len(x), Result: sql.BigInt.Type()}
		quotients, remainders := divideByConstant(uint64(d), false)(c).Ints(), divideByConstant(uint64(d), true)(c).Ints()
		for i := range x {
			if quotients[i] != x[i]/d || remainders[i] != x[i]%d {
				t.Fatalf("%d / %d = %d remainder %d", x[i], d, quotients[i], remainders[i])
			}
		}
	}
}

func TestLikeAgainstRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	random := func(alphabet []rune) string {
		s := make([]rune, r.IntN(7))
		for i := range s {
			s[i] = alphabet[r.IntN(len(alphabet))]
		}
		return string(s)
	}
	var p likePattern
	for range 20000 {
		pattern, text := random([]rune("aaé%%_")), random([]rune("aaéb"))
		want := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "_", ".").Replace(pattern) + "$").MatchString(text)
		if err := p.compile([]byte(pattern)); err != nil || p.match([]byte(text)) != want {
			t.Fatalf("%q LIKE %q should be %t (error %v)", text, pattern, want, err)
		}
	}
}

func TestValuesAreCapped(t *testing.T) {
	text := func(s string) *vector.Vector { return parse(t, sql.Text.Type(), s) }
	large, many := text(strings.Repeat("a", maxValueSize/2+1)), parse(t, sql.Int.Type(), "2000000000")
	for name, columns := range map[string][]*vector.Vector{
		"||":             {large, large},
		"concat":         {large, large, large},
		"repeat":         {large, many},
		"lpad":           {text("a"), many},
		"replace":        {large, text("a"), large},
		"regexp_replace": {large, text("a"), large, text("g")},
		"format":         {text("%999999999999s"), large},
	} {
		var args []Arg
		for _, c := range columns {
			args = append(args, Arg{Type: c.Type})
		}
		s, err := Resolve(name, args, Env{})
		if err != nil {
			t.Fatal(err)
		}
		if got := evaluate(t, s, columns, 1, Env{})[0]; got != "error 54000" {
			t.Errorf("%s gave %.20q", name, got)
		}
	}
}

func TestInSet(t *testing.T) {
	for _, c := range []struct {
		kind            sql.Kind
		set, rows, want string
	}{
		{sql.Int, "1,2", "2,3,NULL", "t,f,NULL"},
		{sql.Int, "1,2,3,4,5,6,7,8,9,NULL", "9,0", "t,NULL"},
		{sql.Text, "ab,,é", "ab,ba,,abc", "t,f,t,f"},
		{sql.Double, "0,NaN", "-0,NaN,1", "t,t,f"},
		{sql.Numeric, "1.5", "1.50,2", "t,f"},
		{sql.Interval, "1 month", "720 hours,31 days", "t,f"},
	} {
		set, rows := parse(t, c.kind.Type(), strings.Split(c.set, ",")...), parse(t, c.kind.Type(), strings.Split(c.rows, ",")...)
		if got := strings.Join(evaluate(t, InSet(set), []*vector.Vector{rows}, rows.Len(), Env{}), ","); got != c.want {
			t.Errorf("%s in (%s) = %s, want %s", c.rows, c.set, got, c.want)
		}
	}
}

func TestCanonical(t *testing.T) {
	for _, v := range []*vector.Vector{
		parse(t, sql.Double.Type(), "0", "-0"),
		parse(t, sql.Interval.Type(), "1 month -1 hour", "719 hours"),
	} {
		out, _ := Canonical(v.Type).Apply([]*vector.Vector{v}, 2, 0)
		if keys := vector.EncodeKeys([]*vector.Vector{out}, 2); !bytes.Equal(keys.At(0), keys.At(1)) {
			t.Errorf("equal values of type %s have different keys", v.Type)
		}
	}
	if Canonical(sql.Text.Type()) != nil {
		t.Error("text needs no canonical form")
	}
}
