package vector

import (
	"bytes"
	"testing"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

var (
	pointType = sql.StructOf([]sql.StructField{{Name: "n", Type: sql.Int.Type()}, {Name: "tags", Type: sql.ArrayOf(sql.Text.Type())}})
	// ascending lists values in their order, and ends each list with NULL.
	ascending = map[sql.Type][]string{
		sql.ArrayOf(sql.Int.Type()):              {`{}`, `{-1}`, `{0}`, `{0,0}`, `{0,NULL}`, `{256}`, `{NULL}`},
		sql.ArrayOf(sql.Text.Type()):             {`{""}`, `{"",a}`, `{"NULL"}`, `{a,z}`, `{"a \"\\"}`, `{NULL,a}`},
		sql.ArrayOf(sql.ArrayOf(sql.Int.Type())): {`{}`, `{{}}`, `{{0},{5}}`, `{{0,1}}`, `{NULL}`},
		pointType:                                {`(1,{})`, `(1,"{a,""b c""}")`, `(1,)`, `(2,{})`, `(,)`},
		sql.ArrayOf(pointType):                   {`{"(1,{a})",NULL}`, `{"(,)"}`},
		sql.JSONB.Type(): {
			`null`, `""`, `"a\n"`, `"b"`, `-100`, `-1.5`, `-1`, `-0.01`, `0.00`, `0.001`, `9`, `10.50`, `9007199254740993`,
			`false`, `true`, `[9]`, `[1, [2]]`, `{}`, `{"b": 1}`, `{"b": 1, "aa": {"c": null}}`,
		},
	}
)

func parsed(t *testing.T, typ sql.Type, texts []string) *Vector {
	t.Helper()
	b := NewBuilder(typ, 0)
	for _, text := range texts {
		if err := b.AppendText([]byte(text), nil); err != nil {
			t.Fatalf("%s as %s: %v", text, typ, err)
		}
	}
	b.AppendNull()
	return b.Finish()
}

func TestNestedValuesKeepTheirTextAndOrder(t *testing.T) {
	for typ, texts := range ascending {
		v := parsed(t, typ, texts)
		keys, printed := EncodeKeys([]*Vector{v}, v.Len()), v.ToText(value.NewZone(nil)).Bytes()
		for i, text := range texts {
			if one := v.AppendText(nil, i, nil); string(one) != text || string(printed.At(i)) != text {
				t.Errorf("%s prints as %s and %s", text, one, printed.At(i))
			}
			if bytes.Compare(keys.At(i), keys.At(i+1)) >= 0 {
				t.Errorf("%s does not sort before the next %s", text, typ)
			}
		}
	}
}

func TestNestedValuesComeApartAndTogether(t *testing.T) {
	for typ, texts := range ascending {
		v := parsed(t, typ, texts)
		v = v.Slice(1, v.Len())
		again := v.ToJSON(nil).ToJSONB(nil)
		switch typ.Kind {
		case sql.ArrayKind:
			elements, offsets := v.Elements()
			again = ArrayOf(elements, offsets, v.Valid)
		case sql.StructKind:
			again = StructOf(typ, []*Vector{v.Fields()[0], v.Field(1)}, v.Len(), v.Valid)
		}
		if want, got := EncodeKeys([]*Vector{v}, v.Len()), EncodeKeys([]*Vector{again}, v.Len()); again.Type != typ || !bytes.Equal(got.Data, want.Data) {
			t.Errorf("%s came back as %s %q, want %q", typ, again.Type, got.Data, want.Data)
		}
	}
}
