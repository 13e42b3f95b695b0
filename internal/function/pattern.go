package function

import (
	"bytes"
	"cmp"
	"math"
	"strings"

	"github.com/streamsql/streamsql/internal/function/regex"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var patternFunctions = []definition{
	define("like, ~~", "Whether all of a text fits a pattern, in which `%` is any text, `_` any character, and `\\` the escape.",
		bound("text, text -> boolean", bindLike(false, false))),
	define("ilike, ~~*", "The same, ignoring case.", bound("text, text -> boolean", bindLike(true, false))),
	define("!~~", "`NOT LIKE`.", bound("text, text -> boolean", bindLike(false, true))),
	define("!~~*", "`NOT ILIKE`.", bound("text, text -> boolean", bindLike(true, true))),
	define("like_escape", "`pattern ESCAPE character`: the pattern with `\\` for its escape.", on("text, text -> text", likeEscape)),
	define("similar_to_escape", "The regular expression for a pattern of `SIMILAR TO` and its escape.",
		on("text, text? -> text", similarToEscape)),
	define("~", "Whether a regular expression matches somewhere.", bound("text, text -> boolean", bindMatch("", false))),
	define("~*", "The same, ignoring case.", bound("text, text -> boolean", bindMatch("i", false))),
	define("!~", "Whether it matches nowhere.", bound("text, text -> boolean", bindMatch("", true))),
	define("!~*", "The same, ignoring case.", bound("text, text -> boolean", bindMatch("i", true))),
	define("regexp_like", "`regexp_like(s, pattern, flags)` is `~` with flags.", bound("text, text, text? -> boolean", bindMatch("", false))),
	define("substring", "`substring(s FROM pattern)`: what the first group matches, or without groups the whole; NULL if nothing.",
		bound("text, text -> text", bindRegexp(2, firstGroup))),
	define("substring", "`substring(s SIMILAR pattern ESCAPE '#')`: if all of s fits, the part between two `#\"` of the pattern.",
		bound("text, text, text -> text", bindSimilarSubstring)),
	define("regexp_substr", "`regexp_substr(s, pattern, start, n, flags, group)`: the nth match from a position on, or NULL.",
		bound("text, text, int?, int?, text?, int? -> text", bindRegexp(4, regexpSubstr))),
	define("regexp_instr", "`regexp_instr(s, pattern, start, n, end, flags, group)`: where that match starts, or if end is 1 "+
		"the position after it; 0 if there is none.",
		bound("text, text, int?, int?, int?, text?, int? -> int", bindRegexp(5, regexpInstr))),
	define("regexp_count", "`regexp_count(s, pattern, start, flags)`: the number of matches.",
		bound("text, text, int?, text? -> int", bindRegexp(3, regexpCount))),
	define("regexp_replace", "`regexp_replace(s, pattern, new, [start, n,] flags)` replaces the first or nth match, or with the flag `g` "+
		"or an n of 0 all. In new, `\\1` to `\\9` are groups and `\\&` is the match.",
		bound("text, text, text, text? -> text", bindReplace(3)),
		bound("text, text, text, int, int?, text? -> text", bindReplace(5))),
}

// regexpKernel is a kernel whose first argument is searched for the pattern in its second.
type regexpKernel func(c *Call, re *regex.Regexp) *vector.Vector

func (k regexpKernel) compile(pattern, flags string) (Kernel, error) {
	re, err := regex.Compile(pattern, flags)
	return func(c *Call) *vector.Vector { return k(c, re) }, err
}

func bindRegexp(flagsArg int, k regexpKernel) binder {
	return func(b *binding) error {
		return b.specialize(func(texts []string) (Kernel, error) { return k.compile(texts[0], texts[1]) }, 1, flagsArg)
	}
}

func bindMatch(flags string, negated bool) binder {
	var k regexpKernel = func(c *Call, re *regex.Regexp) *vector.Vector {
		texts, m := c.Args[0].Bytes(), re.Matcher()
		return fill(c, func(i int) (bool, error) { return m.Match(texts.At(i)) != negated, nil })
	}
	return func(b *binding) error {
		return b.specialize(func(texts []string) (Kernel, error) { return k.compile(texts[0], flags+texts[1]) }, 1, 2)
	}
}

func appendGroup(dst, s []byte, m *regex.Matcher, group int) ([]byte, error) {
	start, end := m.Bounds(group)
	if start < 0 {
		return dst, errNull
	}
	return append(dst, s[start:end]...), nil
}

func firstGroup(c *Call, re *regex.Regexp) *vector.Vector {
	m, group := re.Matcher(), min(re.Groups(), 1)
	return excerpt(c, func(s []byte, _ int) (from, to int, err error) {
		if !m.Find(s, 0) {
			return 0, 0, errNull
		}
		if from, to = m.Bounds(group); from < 0 {
			return 0, 0, errNull
		}
		return from, to, nil
	})
}

// parameter is an integer argument that may be left out.
type parameter struct {
	name        string
	least, most int64 // the least is the default
}

var (
	startParameter = parameter{"start", 1, math.MaxInt32}
	nthParameter   = parameter{"n", 1, math.MaxInt32}
	endParameter   = parameter{"endoption", 0, 1}
	groupParameter = parameter{"subexpr", 0, math.MaxInt32}
)

func (p parameter) read(c *Call, arg, row int) (int64, error) {
	n := optionalInt(c, arg, row, p.least)
	if n < p.least || n > p.most {
		return 0, sql.Errorf(sql.InvalidParameterValue, "invalid value for parameter %q: %d", p.name, n)
	}
	return n, nil
}

// findNth finds the nth match in s from the character at a position on.
func findNth(m *regex.Matcher, s []byte, start, n int64) bool {
	if start > 1 && start-1 > int64(countChars(s)) {
		return false
	}
	found := m.Find(s, skipChars(s, start-1))
	for ; found && n > 1; n-- {
		found = m.Next()
	}
	return found
}

// locate returns the offsets of the group of the match that the arguments of
// regexp_substr or regexp_instr ask for, or -1.
func locate(c *Call, row int, re *regex.Regexp, m *regex.Matcher, groupArg int) (from, to int, err error) {
	start, startErr := startParameter.read(c, 2, row)
	n, nErr := nthParameter.read(c, 3, row)
	group, groupErr := groupParameter.read(c, groupArg, row)
	texts := c.Args[0].Bytes()
	if err = cmp.Or(startErr, nErr, groupErr); err != nil || !findNth(m, texts.At(row), start, n) {
		return -1, -1, err
	}
	if group == 1 && re.Groups() == 0 {
		group = 0
	}
	from, to = m.Bounds(int(group))
	return from, to, nil
}

func regexpSubstr(c *Call, re *regex.Regexp) *vector.Vector {
	texts, m := c.Args[0].Bytes(), re.Matcher()
	return build(c, texts.Total()/4, func(dst []byte, i int) ([]byte, error) {
		from, to, err := locate(c, i, re, m, 5)
		if from < 0 {
			return nil, cmp.Or(err, errNull)
		}
		return append(dst, texts.At(i)[from:to]...), nil
	})
}

func regexpInstr(c *Call, re *regex.Regexp) *vector.Vector {
	texts, m := c.Args[0].Bytes(), re.Matcher()
	return fill(c, func(i int) (int64, error) {
		end, err := endParameter.read(c, 4, i)
		if err != nil {
			return 0, err
		}
		at, to, err := locate(c, i, re, m, 6)
		if at < 0 {
			return 0, err
		}
		if end == 1 {
			at = to
		}
		return int64(countChars(texts.At(i)[:at])) + 1, nil
	})
}

func regexpCount(c *Call, re *regex.Regexp) *vector.Vector {
	texts, m := c.Args[0].Bytes(), re.Matcher()
	return fill(c, func(i int) (count int64, _ error) {
		start, err := startParameter.read(c, 2, i)
		for found := err == nil && findNth(m, texts.At(i), start, 1); found; found = m.Next() {
			count++
		}
		return count, err
	})
}

func bindReplace(flagsArg int) binder {
	return func(b *binding) error {
		return b.specialize(func(texts []string) (Kernel, error) {
			flags := strings.ReplaceAll(texts[1], "g", "")
			return regexpReplace(flags != texts[1]).compile(texts[0], flags)
		}, 1, flagsArg)
	}
}

func regexpReplace(global bool) regexpKernel {
	return func(c *Call, re *regex.Regexp) *vector.Vector {
		texts, templates, m := c.Args[0].Bytes(), c.Args[2].Bytes(), re.Matcher()
		positioned := len(c.Args) > 3 && c.Args[3].Type.Kind == sql.Int
		return build(c, texts.Total(), func(dst []byte, i int) (_ []byte, err error) {
			start, n := int64(1), boolToInt(!global)
			if positioned {
				start, err = startParameter.read(c, 3, i)
			}
			if err == nil && len(c.Args) > 4 {
				n, err = parameter{"n", 0, math.MaxInt32}.read(c, 4, i)
			}
			if err != nil {
				return nil, err
			}
			s, copied, limit := texts.At(i), 0, len(dst)+maxValueSize
			for found := findNth(m, s, start, n); found && len(dst) <= limit; found = n == 0 && m.Next() {
				from, to := m.Bounds(0)
				dst, copied = appendExpanded(append(dst, s[copied:from]...), templates.At(i), s, m, limit), to
			}
			return append(dst, s[copied:]...), nil
		})
	}
}

// appendExpanded appends a replacement with the groups that it refers to. It stops
// once dst is longer than limit.
func appendExpanded(dst, template, s []byte, m *regex.Matcher, limit int) []byte {
	for len(dst) <= limit {
		at := bytes.IndexByte(template, '\\')
		if at < 0 || at == len(template)-1 {
			return append(dst, template...)
		}
		dst = append(dst, template[:at]...)
		switch b := template[at+1]; {
		case b >= '1' && b <= '9':
			dst, _ = appendGroup(dst, s, m, int(b-'0'))
		case b == '&':
			dst, _ = appendGroup(dst, s, m, 0)
		case b == '\\':
			dst = append(dst, b)
		default:
			dst = append(dst, '\\', b)
		}
		template = template[at+2:]
	}
	return dst
}
