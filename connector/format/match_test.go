package format

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// eachInstructionSet calls f with each that the processor has, from the portable one up.
func eachInstructionSet(f func()) {
	best := vectors
	defer func() { vectors = best }()
	for vectors = portable; vectors <= best; vectors++ {
		f()
	}
}

// recordMaker writes random records, with as much variety as it is told.
type recordMaker struct {
	*rand.Rand
	// One choice in odd is an unusual one, and one record in bad is then damaged.
	odd, bad int
}

func (r recordMaker) choose(usual string, others ...string) string {
	if r.IntN(r.odd) > 0 {
		return usual
	}
	return others[r.IntN(len(others))]
}

func (r recordMaker) space() string { return r.choose("", "", " ", " ", "  ", "\t", "\r") }

func (r recordMaker) digits() string {
	return r.choose(fmt.Sprint(r.IntN(1000)), "0", fmt.Sprint(r.Int64()>>r.IntN(64)), strings.Repeat("7", 26+r.IntN(10)))
}

func (r recordMaker) value(depth int) string {
	switch r.IntN(7 - min(depth, 2)) {
	case 0, 1:
		return r.choose("", "-") + r.digits() + r.choose("", "."+r.digits()) + r.choose("", "e"+r.digits(), "E-5", "e+100", "e1000")
	case 2, 3:
		var text strings.Builder
		for range r.IntN(5) {
			text.WriteString(r.choose("word", `\"`, `\\`, `\n`, `\u00e9`, `\ud83d\ude00`, `\u0000`, "é", ",}", strings.Repeat("x", r.IntN(200))))
		}
		return `"` + text.String() + `"`
	case 4:
		return []string{"true", "false", "null"}[r.IntN(3)]
	case 5:
		elements := make([]string, r.IntN(4))
		for i := range elements {
			elements[i] = r.space() + r.value(depth+1) + r.space()
		}
		return "[" + strings.Join(elements, ",") + r.space() + "]"
	}
	return r.object(depth + 1)
}

var longKey = strings.Repeat("k", stepSize-4)

func (r recordMaker) object(depth int) string {
	var members []string
	for _, key := range []string{"a", "b", "o", "j"} {
		if key = r.choose(key, "", "A", "a", `\u0062`, `x\"`, longKey, longKey+"k", longKey+longKey+longKey); key != "" {
			members = append(members, r.space()+`"`+key+`"`+r.space()+":"+r.space()+r.value(depth)+r.space())
		}
	}
	return "{" + strings.Join(members, ",") + r.space() + "}"
}

// harmful is bytes with which to damage a record.
const harmful = "\"\\{}[],:.-+0e \n\r\t\x00\xffux"

func (r recordMaker) record() []byte {
	text := []byte(r.space() + r.object(0) + r.space())
	if r.IntN(500) == 0 {
		text = fmt.Appendf(nil, `{"a":"%s","b":1}`, strings.Repeat("x", r.IntN(2*windowSize)))
	}
	if r.IntN(r.bad) > 0 {
		return text
	}
	i, c := r.IntN(len(text)), harmful[r.IntN(len(harmful))]
	switch r.IntN(4) {
	case 0:
		return text[:i]
	case 1:
		return slices.Delete(text, i, i+1)
	case 2:
		return slices.Insert(text, i, c)
	}
	text[i] = c
	return text
}

var matchedFields = []arrow.Field{
	field("a", sql.Text), field("b", sql.BigInt), field("j", sql.JSON), field(longKey, sql.Text),
	vector.ArrowField("o", sql.StructOf([]sql.StructField{{Name: "a", Type: sql.Text.Type()}, {Name: "b", Type: sql.Double.Type()}})),
}

// describe prints all of some rows.
func describe(rows Rows) string {
	var b strings.Builder
	fmt.Fprintln(&b, rows.Starts, rows.Lines)
	for _, f := range rows.Faults {
		fmt.Fprintln(&b, f.Row, f.Column, f.Err)
	}
	for _, column := range rows.Columns {
		for row := range column.Len() {
			fmt.Fprintln(&b, row, column.ValueStr(row))
		}
	}
	return b.String()
}

// checkInstructionSets wants the same rows with each.
func checkInstructionSets(t *testing.T, decode func() Rows) {
	t.Helper()
	var want []string
	eachInstructionSet(func() {
		got := strings.Split(describe(decode()), "\n")
		if vectors == portable {
			want = got
		}
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				t.Fatalf("instruction set %d:\n got %.300s\nwant %.300s", vectors, got[i], want[i])
			}
		}
	})
}

func FuzzMatcher(f *testing.F) {
	for seed := range uint64(12) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		r := recordMaker{rand.New(rand.NewPCG(seed, 1)), []int{3, 12, 60}[seed%3], []int{3, 30}[seed%2]}
		lines, _ := begin(t, newFormat(t, JSON, nil, matchedFields...), "")
		config := configOf(nil, matchedFields...)
		codec, _ := NewJSON(CodecConfig{Options: config.Options})
		messages, err := codec.NewDecoder(config.Schema, nil)
		if err != nil {
			t.Fatal(err)
		}
		for range 3 {
			records := make([][]byte, 1+r.IntN(400))
			for i := range records {
				records[i] = r.record()
			}
			columns := slices.DeleteFunc([]int{0, 1, 2, 3, 4}, func(int) bool { return r.IntN(4) == 0 })
			data := slices.Clip(bytes.Join(records, []byte("\n")))
			checkInstructionSets(t, func() Rows {
				keepTrying(lines.format.schema)
				return lines.Decode(data, columns)
			})
			checkInstructionSets(t, func() Rows {
				keepTrying(messages.(*jsonDecoder).format.schema)
				rows, _ := messages.Decode(t.Context(), records, columns)
				return rows
			})
		}
	})
}

// keepTrying has a schema's matcher start afresh, however irregular the records were.
func keepTrying(s *schema) {
	if m, _ := s.matchers.Get().(*matcher); m != nil {
		m.debt, m.rest = 0, 0
		s.matchers.Put(m)
	}
}

func TestMatcherAcceptsNoDamageToAFamiliarRecord(t *testing.T) {
	const record = `{"a":"x\"\\\u00e9y", "b":-10,"n":[0,12.50,-1e+10,3E7,[],{}],"o":{"a":true,"b":false},"j":null}` + "\r\n"
	for i := range len(record) {
		// The good records keep the matcher from resting.
		good := strings.Repeat(record, lessonCost+1)
		data := []byte(good + record[:i] + record[i+1:] + good + record[:i] + "\n")
		for _, c := range []byte(harmful) {
			data = fmt.Appendf(data, "%[1]s%[2]s%[3]s%[4]s%[1]s%[2]s%[3]s%[5]s", good, record[:i], []byte{c}, record[i:], record[i+1:])
		}
		d, _ := begin(t, newFormat(t, JSON, nil, matchedFields...), "")
		checkInstructionSets(t, func() Rows { return d.Decode(data, []int{i % 3}) })
	}
}

func TestMatcherKeepsTheLimitOfNesting(t *testing.T) {
	nest := func(value string) string {
		return `{"a":` + strings.Repeat("[", maxDepth-1) + value + strings.Repeat("]", maxDepth-1) + "}\n"
	}
	d, _ := begin(t, newFormat(t, JSON, nil, matchedFields...), "")
	eachInstructionSet(func() {
		if faults := d.Decode([]byte(nest("1")+nest("[]")), nil).Faults; len(faults) != 1 || faults[0].Row != 1 {
			t.Errorf("instruction set %d: got the faults %v, want one in row 1", vectors, faults)
		}
	})
}

func TestGrammarStaysSmallWithAHugeKey(t *testing.T) {
	if vectors == portable {
		t.Skip("there are no vector instructions")
	}
	table := newTable(fmt.Appendf(nil, `{"%s":1}`, strings.Repeat("k", 2*maxSteps*stepSize)), nil, 1)
	table.mark(stringStops)
	s := newRecordScanner(table, table.marks, newFormat(t, JSON, nil, field("id", sql.BigInt)).schema, false)
	s.end = len(table.data)
	if end := s.object(0, nil); end != s.end || len(s.matcher.steps) > maxSteps {
		t.Errorf("the record ends at %d of %d, and leaves %d steps", end, s.end, len(s.matcher.steps))
	}
}

func TestMatcherTakesWhatItHasLearnt(t *testing.T) {
	if vectors == portable {
		t.Skip("there are no vector instructions")
	}
	for _, shape := range shapes {
		r := rand.New(rand.NewPCG(1, 2))
		var data []byte
		for range 200 {
			data = append(append(data, shape.record(r)...), '\n')
		}
		f := newFormat(t, JSON, nil, field("id", sql.BigInt))
		table := newTable(data, []int{0}, 1)
		table.mark(stringStops)
		s := newRecordScanner(table, table.marks, f.schema, true)
		for i := 0; i < len(data); i = lineEnd(data, i) + 1 {
			s.matcher.learn(&s, i)
		}
		if end := s.matcher.matchLines(0); end != len(data) {
			t.Errorf("%s: stopped at %.200q", shape.name, data[end:])
		}
	}
}
