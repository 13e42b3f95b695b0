package value

import (
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// Pattern reads timestamps in a layout such as DD/MM/YYYY HH24:MI, spelled with
// the keywords of PostgreSQL's to_timestamp. Unlike that function it guesses
// nothing: the text must have the pattern's punctuation, and only the time of day
// may be left out.
type Pattern struct {
	steps []patternStep
	// dateSteps is how many steps it takes to read the year, month and day.
	dateSteps int
}

// patternField is the part of a timestamp that a keyword stands for.
type patternField uint8

const (
	literalField patternField = iota
	yearField
	monthField
	dayField
	hourField
	minuteField
	secondField
	fractionField
	meridiemField
	weekdayField
	offsetField
	patternFields
)

type patternStep struct {
	field patternField
	// text is a literal's, or the keyword.
	text string
	// A number has at most digits digits. A name is one of names.
	digits int
	names  []string
}

// patternKeywords lists each keyword before those that it starts with.
var patternKeywords = []patternStep{
	{yearField, "YYYY", 4, nil},
	{yearField, "YY", 2, nil},
	{monthField, "MONTH", 0, monthNames},
	{monthField, "MON", 0, monthNames},
	{monthField, "MM", 2, nil},
	{weekdayField, "DAY", 0, weekdayNames},
	{weekdayField, "DY", 0, weekdayNames},
	{dayField, "DD", 2, nil},
	{hourField, "HH24", 2, nil},
	{hourField, "HH12", 2, nil},
	{hourField, "HH", 2, nil},
	{minuteField, "MI", 2, nil},
	{secondField, "SS", 2, nil},
	{fractionField, "MS", 0, nil},
	{fractionField, "US", 0, nil},
	{fractionField, "FF1", 0, nil},
	{fractionField, "FF2", 0, nil},
	{fractionField, "FF3", 0, nil},
	{fractionField, "FF4", 0, nil},
	{fractionField, "FF5", 0, nil},
	{fractionField, "FF6", 0, nil},
	{meridiemField, "AM", 0, nil},
	{meridiemField, "PM", 0, nil},
	{offsetField, "TZH:TZM", 0, nil},
	{offsetField, "TZHTZM", 0, nil},
	{offsetField, "TZH", 0, nil},
	{offsetField, "OF", 0, nil},
}

// CompilePattern checks a pattern and prepares it for use. Letters other than the
// keywords and T must stand in double quotes.
func CompilePattern(pattern string) (*Pattern, error) {
	p := new(Pattern)
	var keywords [patternFields]string
	for s := (scanner{text: []byte(pattern)}); !s.done(); {
		step, err := nextPatternStep(&s)
		if err != nil {
			return nil, err
		}
		if step.field != literalField && keywords[step.field] != "" {
			return nil, badPattern("%s repeats a field (months are MM, minutes MI)", step.text)
		}
		keywords[step.field] = step.text
		p.steps = append(p.steps, step)
		if step.field >= yearField && step.field <= dayField {
			p.dateSteps = len(p.steps)
		}
	}
	twelveHours := keywords[hourField] == "HH" || keywords[hourField] == "HH12"
	switch {
	case keywords[yearField] == "" || keywords[monthField] == "" || keywords[dayField] == "":
		return nil, badPattern("a pattern needs a year, a month and a day")
	case twelveHours != (keywords[meridiemField] != ""):
		return nil, badPattern("hours are either HH24, or HH12 with AM")
	}
	return p, nil
}

func nextPatternStep(s *scanner) (patternStep, error) {
	for _, keyword := range patternKeywords {
		if s.acceptFold(keyword.text) {
			return keyword, nil
		}
	}
	switch start := s.at; {
	case s.accept('"'):
		literal, _, closed := strings.Cut(string(s.text[s.at:]), `"`)
		if !closed {
			return patternStep{}, badPattern("a double quote is not closed")
		}
		s.at += len(literal) + 1
		return patternStep{text: literal}, nil
	case s.atLetter() && s.peek() != 'T':
		return patternStep{}, badPattern("%q is not a keyword of patterns", s.word())
	default:
		s.at++
		return patternStep{text: string(s.text[start:s.at])}, nil
	}
}

func badPattern(format string, args ...any) error {
	return sql.Errorf(sql.InvalidDatetimeFormat, format, args...)
}

// Parse reads a TIMESTAMPTZ, in zone unless the text has an offset, or with a nil
// zone a TIMESTAMP. It reports whether text has the pattern's layout; if so, an
// error is a field out of range.
func (p *Pattern) Parse(text []byte, zone *Zone) (micros int64, matched bool, err error) {
	s := scanner{text: trimBlanks(text)}
	var fields [patternFields]int64
	var hasOffset bool
	for i := range p.steps {
		if i == p.dateSteps && s.done() {
			break
		}
		step := &p.steps[i]
		if fields[step.field], matched = step.read(&s); !matched {
			return 0, false, nil
		}
		hasOffset = hasOffset || step.field == offsetField
	}
	if !s.done() {
		return 0, false, nil
	}
	year, month, day := int(fields[yearField]), int(fields[monthField]), int(fields[dayField])
	hour, meridiem := fields[hourField], fields[meridiemField]
	if year == 0 || !isCivil(year, month, day) || hour > 23 || meridiem != 0 && (hour < 1 || hour > 12) ||
		fields[minuteField] > 59 || fields[secondField] > 59 {
		return 0, true, fieldOutOfRange(text)
	}
	if meridiem != 0 {
		hour = hour%12 + 12*(meridiem-1)
	}
	micros = FromCivil(year, month, day)*Day + hour*Hour + fields[minuteField]*Minute + fields[secondField]*Second + fields[fractionField]
	switch {
	case zone == nil:
		return micros, true, nil
	case hasOffset:
		return micros - fields[offsetField], true, nil
	}
	return zone.ToUTC(micros), true, nil
}

// read returns the step's field. Names, and AM and PM, count from 1.
func (step *patternStep) read(s *scanner) (n int64, ok bool) {
	switch {
	case step.field == yearField:
		year, width := s.digits(step.digits)
		if width == 2 { // 1970 to 2069, as in PostgreSQL
			year = 1970 + (year+30)%100
		}
		return year, width == step.digits
	case step.digits > 0:
		n, width := s.digits(step.digits)
		return n, width > 0
	case step.names != nil:
		i := indexOfName(step.names, s.word())
		return int64(i + 1), i >= 0
	case step.field == fractionField:
		ok = s.atDigit()
		return s.micros(), ok
	case step.field == meridiemField:
		if s.acceptFold("am") {
			return 1, true
		}
		return 2, s.acceptFold("pm")
	case step.field == offsetField:
		if !s.atSign() {
			return 0, s.accept('Z')
		}
		offset, problem := s.offset()
		return offset, problem == wellFormed
	case step.text == " ":
		ok = isBlank(s.peek())
		s.skipBlanks()
		return 0, ok
	}
	return 0, s.acceptFold(step.text)
}
