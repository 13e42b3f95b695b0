package regex

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
)

// checkAgainstRegexp compares every way of searching with package regexp.
func checkAgainstRegexp(t *testing.T, pattern, text string) {
	t.Helper()
	re, err := compile(pattern)
	if err != nil || !utf8.ValidString(text) {
		return
	}
	subject, m := []byte(text), re.Matcher()
	if got, want := m.Match(subject), re.general.Match(subject); got != want {
		t.Fatalf("%q in %q: Match = %t, want %t", pattern, text, got, want)
	}
	// Package regexp leaves out an empty match that touches the one before it.
	var got [][]int
	for ok, last := m.Find(subject, 0), -1; ok; ok = m.Next() {
		start, end := m.Bounds(0)
		if start < end || end != last {
			got = append(got, slices.Clone(m.found))
		}
		last = end
	}
	if want := re.general.FindAllSubmatchIndex(subject, -1); !slices.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("%q in %q: found %v, want %v", pattern, text, got, want)
	}
}

func randomPattern(r *rand.Rand, depth int) string {
	atoms := []string{"a", "b", "ab", "é", "k", " ", ".", "(?s:.)", "[ab]", "[^a]", "[^ab]", "[a-é]", `\pL`, "(?i:K)", "(?i:aÉ)"}
	empties := []string{"^", "$", "(?m:^)", "(?m:$)", `\b`, `\B`, "|", "|"}
	quantifiers := []string{"", "", "", "", "", "", "*", "*", "+", "+", "?", "?", "{2}", "{1,3}", "{2,}", "*?", "??", "{0,2}?"}
	pick := func(from []string) string { return from[r.IntN(len(from))] }
	var pattern string
	for range 1 + r.IntN(4) {
		switch n := r.IntN(10); {
		case n < 2:
			pattern += pick(empties)
		case n < 4 && depth > 0:
			pattern += pick([]string{"(", "(?:"}) + randomPattern(r, depth-1) + ")" + pick(quantifiers)
		default:
			pattern += pick(atoms) + pick(quantifiers)
		}
	}
	return pattern
}

func TestRandomPatterns(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("aaabbAké É\n\u212a")
	for range 20000 {
		pattern := randomPattern(r, 2)
		for range 3 {
			text := make([]rune, r.IntN(10))
			for i := range text {
				text[i] = alphabet[r.IntN(len(alphabet))]
			}
			checkAgainstRegexp(t, pattern, string(text))
		}
	}
}

func TestBacktrackingGivesUp(t *testing.T) {
	const pattern = `(a*)(a*)(a*)(a*)(a*)[bc]`
	text := strings.Repeat("a", 2000) + "-ab"
	re, err := compile(pattern)
	if err != nil {
		t.Fatal(err)
	}
	m := re.Matcher()
	m.text = []byte(text)
	if _, decided := m.search(0); decided {
		t.Error("the search should have been left to package regexp")
	}
	checkAgainstRegexp(t, pattern, text)
}

func TestSimplePatternsDoNotAllocate(t *testing.T) {
	text := []byte("https://example.com/a/b?from=ann@example.org&ip=10.0.0.12&id=42")
	for _, pattern := range []string{`(?:&|^)id=([^&]*)`, `^https?://([^/]+)`, `(\w+)@(\w+)\.(com|org)`, `(\d{1,3}\.){3}\d+`, `(?i)FROM=(.*?)&`} {
		re, err := Compile(pattern, "")
		if err != nil {
			t.Fatal(err)
		}
		m, found := re.Matcher(), false
		if n := testing.AllocsPerRun(10, func() { found = m.Find(text, 0) }); n > 0 || !found {
			t.Errorf("%s: found = %t, with %v allocations", pattern, found, n)
		}
	}
}

// FuzzPattern takes any pattern both in Go's syntax and in PostgreSQL's.
func FuzzPattern(f *testing.F) {
	f.Add(`(?:&|^)id=([^&]*)`, "", "a=1&id=42&b")
	f.Add(`(\d{1,3}\.){3}(\d+)$`, "x", "at 10.0.0.12")
	f.Add(`(?i)\b(a|ab)(c|bcd)?.*?é`, "q", "x ABCD É")
	f.Add(`(?x) [^]\W[:alpha:]] \u00e9 \012 # comment`, "in", "1é\n")
	f.Fuzz(func(t *testing.T, pattern, flags, text string) {
		checkAgainstRegexp(t, pattern, text)
		if re, err := Compile(pattern, flags); err == nil {
			checkAgainstRegexp(t, re.general.String(), text)
		} else if sql.AsError(err, sql.InternalError).Code == sql.InternalError {
			t.Errorf("%q has no SQLSTATE", err)
		}
	})
}
