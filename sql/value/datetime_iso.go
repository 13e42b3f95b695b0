package value

import "encoding/binary"

// ISOParser is the fast path for the timestamps that programs write:
// 2025-01-31[ T]09:15:00[.digits][Z|offset]. It remembers the last minute that it
// read, which the next row of a stream mostly shares.
type ISOParser struct {
	zone *Zone
	// minuteText is the 2025-01-31 09:15 that stands for minute.
	minuteText [2]uint64
	minute     int64
}

// NewISOParser returns a parser that agrees with ParseTimestampTZ in zone or, if
// that is nil, with ParseTimestamp.
func NewISOParser(zone *Zone) *ISOParser {
	const epochDate, epochClock = 0x2d31302d30373931, 0x30303a3030203130 // "1970-01-", "01 00:00"
	return &ISOParser{zone: zone, minuteText: [2]uint64{epochDate, epochClock}}
}

// Parse reads a timestamp. It declines other forms, and so every invalid one.
func (p *ISOParser) Parse(text []byte) (micros int64, ok bool) {
	const secondsEnd = len("2025-01-31 09:15:00")
	if len(text) < secondsEnd {
		return 0, false
	}
	if (binary.LittleEndian.Uint64(text) != p.minuteText[0] || binary.LittleEndian.Uint64(text[8:]) != p.minuteText[1]) &&
		!p.readMinute(text) {
		return 0, false
	}
	tens, ones := text[17]-'0', text[18]-'0'
	if text[16] != ':' || tens > 5 || ones > 9 {
		return 0, false
	}
	micros = p.minute + int64(tens*10+ones)*Second
	rest := text[secondsEnd:]
	if millis, ok := threeDigitFraction(rest); ok {
		micros, rest = micros+millis*Millisecond, rest[len(".000"):]
	} else if len(rest) > 0 && rest[0] == '.' {
		fraction, end := int64(0), 1
		for ; end < len(rest) && rest[end]-'0' <= 9; end++ {
			fraction = fraction*10 + int64(rest[end]-'0')
		}
		if end <= len(microsPerDigit) {
			micros += fraction * microsPerDigit[end-1]
		} else {
			micros += (&scanner{text: rest, at: 1}).micros()
		}
		rest = rest[end:]
	}
	switch {
	case len(rest) > 0:
		return p.applyOffset(micros, rest)
	case p.zone != nil:
		return p.zone.ToUTC(micros), true
	}
	return micros, true
}

// threeDigitFraction reads the commonest fraction without a loop.
func threeDigitFraction(text []byte) (millis int64, ok bool) {
	if len(text) < 4 || text[0] != '.' || len(text) > 4 && text[4]-'0' <= 9 {
		return 0, false
	}
	a, b, c := int64(text[1]-'0'), int64(text[2]-'0'), int64(text[3]-'0')
	return a*100 + b*10 + c, a <= 9 && b <= 9 && c <= 9
}

func (p *ISOParser) readMinute(text []byte) bool {
	date, dateOK := isoDate(text)
	hour, minute, _, clockOK := digitPairs(text[11:], ':')
	if !dateOK || !clockOK || text[10] != ' ' && text[10] != 'T' || hour > 23 || minute > 59 {
		return false
	}
	p.minute = date*Day + int64(hour*60+minute)*Minute
	p.minuteText = [2]uint64{binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[8:])}
	return true
}

func (p *ISOParser) applyOffset(local int64, text []byte) (int64, bool) {
	s := scanner{text: text}
	if !s.atSign() {
		return local, string(text) == "Z"
	}
	offset, problem := s.offset()
	if p.zone == nil {
		offset = 0
	}
	return local - offset, problem == wellFormed && s.done()
}

// microsPerDigit is the worth of the last of so many digits after the point.
var microsPerDigit = [...]int64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}

// isoDate reads the 2025-01-31 with which text starts.
func isoDate(text []byte) (int64, bool) {
	thousands, hundreds := text[0]-'0', text[1]-'0'
	year, month, day, ok := digitPairs(text[2:], '-')
	year += int(thousands)*1000 + int(hundreds)*100
	if !ok || thousands > 9 || hundreds > 9 || year == 0 || !isCivil(year, month, day) {
		return 0, false
	}
	return FromCivil(year, month, day), true
}

func isCivil(year, month, day int) bool {
	return month >= 1 && month <= 12 && day >= 1 && (day <= 28 || day <= DaysInMonth(year, month))
}

// digitPairs reads 12:34:56, with the given separator, as one word.
func digitPairs(text []byte, separator byte) (a, b, c int, ok bool) {
	const zeros, separators = 0x3030_00_3030_00_3030, 0x0000_01_0000_01_0000
	w := binary.LittleEndian.Uint64(text) ^ (zeros | separators*uint64(separator))
	// Digits are now at most 9 and separators 0; adding sets the top bit of others.
	ok = (w|(w+0x7676_7f_7676_7f_7676))&0x8080808080808080 == 0
	w = w*10 + w>>8
	return int(w & 0xff), int(w >> 24 & 0xff), int(w >> 48 & 0xff), ok
}
