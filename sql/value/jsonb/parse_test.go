package jsonb

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
)

// plain returns a document as Go values, with numbers as exact fractions.
func plain[D Document[D]](d D) any {
	switch text := string(d.AppendUnquoted(nil)); d.Kind() {
	case Array:
		elements := []any{}
		for element := range d.Elements() {
			elements = append(elements, plain(element))
		}
		return elements
	case Object:
		members := map[string]any{}
		for key := range d.Members() {
			members[string(key)] = plain(d.Member(key))
		}
		return members
	case Number:
		return exact(json.Number(text))
	case Boolean:
		return text == "true"
	case String:
		return text
	}
	return nil
}

// exact is plain for what encoding/json has read.
func exact(x any) any {
	switch x := x.(type) {
	case json.Number:
		if r, ok := new(big.Rat).SetString(string(x)); ok {
			return json.Number(r.RatString())
		}
		return json.Number("0") // Parse takes no other number with so great an exponent
	case []any:
		for i := range x {
			x[i] = exact(x[i])
		}
	case map[string]any:
		for key := range x {
			x[key] = exact(x[key])
		}
	}
	return x
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{
		` {"b": [1, -0.50, 12e-3, 0E4], "a": {"": null, "\u0061": true}, "b": "\"\ud83d\ude00\\"} `, `[[], {}, ",]"]`,
		`[1,]`, `{"a" 1}`, `-`, `1e+`, "\"\t\"", "1\x00", `"\u+123"`, `tru`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		parsed, err := Parse(nil, text)
		if valid := json.Valid(text) && utf8.Valid(text); err != nil {
			var e *sql.Error
			// Only escapes and limits may tell the two parsers apart.
			if valid && errors.As(err, &e) && e.Code == sql.InvalidTextRepresentation && !bytes.Contains(bytes.ToLower(text), []byte(`\ud`)) {
				t.Fatalf("%q: %v", text, err)
			}
			return
		} else if !valid {
			t.Fatalf("%q was accepted", text)
		}
		var want any
		decoder := json.NewDecoder(bytes.NewReader(text))
		if decoder.UseNumber(); decoder.Decode(&want) != nil {
			t.Fatalf("encoding/json cannot read %q", text)
		}
		want = exact(want)
		if v, w := plain(Value(parsed)), plain(Text(text)); !reflect.DeepEqual(v, want) || !reflect.DeepEqual(w, want) {
			t.Fatalf("%q is %v, and as text %v; want %v", text, v, w, want)
		}
		if again := Text(Value(parsed).AppendIndented(nil)).AppendValue(nil); !bytes.Equal(again, parsed) {
			t.Fatalf("%q changed from %q to %q", text, parsed, again)
		}
	})
}

func TestParseBoundsDepth(t *testing.T) {
	_, err := Parse(nil, []byte(strings.Repeat("[", 1_000_000)))
	if err == nil || sql.AsError(err, "").Code != sql.StatementTooComplex {
		t.Errorf("got %v", err)
	}
}
