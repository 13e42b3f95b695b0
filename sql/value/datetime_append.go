package value

// AppendDate appends a DATE as 2025-01-31.
func AppendDate(dst []byte, date int64) []byte {
	return appendEra(appendCivil(dst, date), date)
}

// AppendTime appends a TIME as 09:15:00.25.
func AppendTime(dst []byte, micros int64) []byte { return appendClock(dst, uint64(micros)) }

// AppendTimestamp appends a TIMESTAMP as 2025-01-31 09:15:00.25.
func AppendTimestamp(dst []byte, micros int64) []byte {
	date, clock := SplitTimestamp(micros)
	return appendEra(AppendTime(append(appendCivil(dst, date), ' '), clock), date)
}

// AppendTimestampTZ appends a TIMESTAMPTZ as the zone's clocks show it, with the
// offset: 2025-01-31 09:15:00.25+05:30.
func AppendTimestampTZ(dst []byte, micros int64, zone *Zone) []byte {
	offset := zone.Offset(micros)
	date, clock := SplitTimestamp(micros + offset)
	dst = AppendTime(append(appendCivil(dst, date), ' '), clock)
	return appendEra(appendOffset(dst, offset), date)
}

func appendCivil(dst []byte, date int64) []byte {
	year, month, day := Civil(date)
	dst = append(appendPadded(dst, yearOfEra(int64(year)), 4), '-')
	dst = append(appendPadded(dst, int64(month), 2), '-')
	return appendPadded(dst, int64(day), 2)
}

// yearOfEra returns the number that a year has before AD or BC.
func yearOfEra(year int64) int64 {
	if year <= 0 {
		return 1 - year
	}
	return year
}

func appendEra(dst []byte, date int64) []byte {
	if date < FromCivil(1, 1, 1) {
		return append(dst, " BC"...)
	}
	return dst
}

func appendClock(dst []byte, micros uint64) []byte {
	seconds, fraction := int64(micros/uint64(Second)), int64(micros%uint64(Second))
	dst = append(appendPadded(dst, seconds/3600, 2), ':')
	dst = append(appendPadded(dst, seconds/60%60, 2), ':')
	dst = appendPadded(dst, seconds%60, 2)
	if fraction == 0 {
		return dst
	}
	width := 6
	for ; fraction%10 == 0; fraction /= 10 {
		width--
	}
	return appendPadded(append(dst, '.'), fraction, width)
}

// appendOffset appends +05, +05:30 or +05:53:28.
func appendOffset(dst []byte, offset int64) []byte {
	dst, offset = appendSign(dst, offset)
	dst = appendPadded(dst, offset/Hour, 2)
	if offset%Hour != 0 {
		dst = appendPadded(append(dst, ':'), offset/Minute%60, 2)
	}
	if offset%Minute != 0 {
		dst = appendPadded(append(dst, ':'), offset/Second%60, 2)
	}
	return dst
}

// appendSign appends the sign of n, and returns n without it.
func appendSign(dst []byte, n int64) ([]byte, int64) {
	if n < 0 {
		return append(dst, '-'), -n
	}
	return append(dst, '+'), n
}
