//go:build integration && linux

package streamsql

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

var sessionZones = []string{"UTC", "America/New_York", "Europe/Berlin", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Sao_Paulo"}

func alternatives(list string) []string { return strings.Split(list, "¦") }

// awkwardValues holds values by their type, or by a vocabulary: the name for those of a
// type that make sense in some argument.
var awkwardValues = map[string][]string{
	"boolean":  {"t", "f"},
	"smallint": strings.Fields("0 1 -1 2 7 32767 -32768 255"),
	"int":      strings.Fields("0 1 -1 2 3 10 31 32 64 65536 2147483647 -2147483648 -2147483647 46341 128512"),
	"bigint":   strings.Fields("0 1 -1 2 63 2147483648 9223372036854775807 -9223372036854775808 9007199254740993 3037000500"),
	"numeric":  strings.Fields("0 0.00 1 -1 0.5 -0.5 1.5 2.5 -2.50 10 100 0.001 0.0005 9.995 32767.5 2147483647.5 -99999999999999.999 1e3"),
	"real":     strings.Fields("0 -0 1 -1 0.1 0.5 2.5 NaN Infinity -Infinity 3.4028235e38 1e-45 16777216 1e6 1234567 2147483648"),
	"double": strings.Fields("0 -0 1 -1 0.1 0.5 -0.5 1.5 2.5 30 45 90 180 270 -360 NaN Infinity -Infinity 1.7976931348623157e308 5e-324 " +
		"1e15 1e-5 1e100 9223372036854775807 2147483647.5 3.141592653589793 0.9999999999 709.9 1710054000.5"),
	"text": alternatives("¦ ¦a¦abc¦ABC¦Hello, World¦  padded  ¦a,b,,c¦,¦é¦e\u0301¦ÉCOLE été¦straße¦日本語¦😀 ok¦ǅ ﬁ İı¦it's¦say \"hi\"¦" +
		"back\\slash¦line\nbreak¦\ttab¦100%¦a_b¦select¦12¦-1.50¦true¦null¦aaa¦abab¦foo1bar22 baz¦2024-02-29¦{a,b}"),
	"bytea": strings.Fields(`\x \x00 \x61 \x616263 \xff00fe \x5c27 \xc3a9 \x0061620000 \xe6`),
	"uuid":  {"00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff", "a1b2c3d4-0000-4000-8000-0123456789ab"},
	"date": alternatives("1970-01-01¦2000-02-29¦2024-01-31¦2024-02-29¦2023-02-28¦2024-03-10¦2024-12-30¦2021-01-03¦2018-11-04¦1999-12-31¦" +
		"1900-03-01¦1582-10-10¦0001-01-01¦0001-12-31 BC¦0044-03-15 BC¦9999-12-31"),
	"time":      strings.Fields("00:00:00 24:00:00 12:00:00 23:59:59.999999 00:00:00.000001 02:30:00 12:30:45.5"),
	"timestamp": awkwardMoments, "timestamptz": awkwardMoments,
	"interval": alternatives("0¦1 day¦-1 day¦24 hours¦1 mon¦-1 mon¦30 days¦1 year¦1 mon -1 day¦-1 day +1 hour¦1 microsecond¦-0.5 seconds¦" +
		"90 minutes¦15 minutes¦1 year 2 mons 3 days 04:05:06.789¦-13 mons -45 days -100:00:00¦1000 years¦100000 hours"),
	"json": awkwardJSON, "jsonb": awkwardJSON,

	"count": strings.Fields("-3 -1 0 1 1 2 2 3 4 5 8 12 20 31"),
	"nth":   strings.Fields("-1 0 1 1 1 1 2 2 3"),
	"year":  strings.Fields("2024 2023 2018 1900 1 0 -1 -44 9999"),
	"unit": strings.Fields("microseconds milliseconds second minute hour day week month quarter year decade century millennium " +
		"dow isodow doy isoyear julian epoch timezone timezone_hour timezone_minute DAYS mon hr y ms fortnight"),
	"zone":        append(strings.Fields("utc EST PDT CET +05:30 -8 UTC+3 Etc/GMT-2 asia/tokyo Pacific/Apia Nowhere"), sessionZones...),
	"encoding":    strings.Fields("hex base64 escape HEX rot13"),
	"encoded":     alternatives("¦61¦6 1¦61 62¦6g¦YWJj¦YQ==¦YQ¦YW\nJj¦a\\000b¦\\\\¦\\9¦é"),
	"flags":       alternatives("¦¦i¦g¦gi¦n¦x¦q¦c¦w¦p¦z"),
	"replacement": alternatives(`¦X¦<\&>¦\1¦\2\1¦\\¦é\¦\0`),
	"escape":      alternatives(`#¦#¦\¦¦%¦é¦ab`),
	"key":         alternatives("a¦b¦c¦¦é¦0¦1¦-1¦x"),
	"path":        strings.Fields("{} {a} {b} {a,b} {0} {-1} {1,a} {b,0} {b,5} {b,-5} {a,NULL} {c,d} {a,b,c,d}"),
	"escaped":     alternatives(`plain¦\0061b¦\+01F600¦\u00e9\\¦\U0001F600¦\D83D\DE00¦\D83D¦\DE00x¦\00¦\0000¦\+110000¦a\`),
	"number_layout": alternatives("999¦9999.99¦0000¦FM9999.99¦FM990.00¦9,999,999¦9G999D99¦S999¦999S¦999MI¦MI999¦999PR¦SG999¦PL999¦" +
		`999th¦FM999TH¦.999¦0.9¦99.¦L999¦"n="999¦FM9,999.009¦9999999999999999999¦9.99999999999999999¦FMS0999.9¦¦9.9.9¦` +
		"RN¦FMrn¦99V99¦9.99EEEE¦9EEEE"),
	"spelled_number": alternatives("12¦-12¦ 12.5¦1,234.56¦12-¦<12>¦+7¦$12¦abc¦¦.5¦0012¦123456789"),
	"spelling": alternatives(" 12 ¦+7¦-0¦1e2¦1.5¦.5¦5.¦0x10¦1_000¦¦yes¦OFF¦tr¦NaN¦-inf¦1e400¦99999999999¦2024-02-30¦2024-2-3¦20240203¦" +
		"Feb 3 2024¦3 February 2024 4:05 PM¦02/03/2024¦2024-02-03T04:05:06Z¦2024-02-03 04:05:06.1234567+05:30¦2024-02-03 04:05 EST¦" +
		"2024-03-10 02:30 America/New_York¦epoch¦04:05¦4:05:06 pm¦25:00¦23:59:60¦1 day ago¦1.5 weeks¦1.5 mons¦P1Y2M3DT4H¦PT1.5S¦1-2¦3 4:05:06¦" +
		`@ 1 min¦1 d 2 h¦\x6¦\x41¦a\101¦{1,2}¦{ a , "b c",NULL}¦{1,¦[1, 2]¦{"a":1}¦A1B2C3D4000040008000 0123456789AB¦{a1b2c3d4-0000-4000-8000-0123456789ab}`),
}

// Clocks change at some of these in some of sessionZones.
var awkwardMoments = alternatives("1970-01-01 00:00:00¦1969-12-31 23:59:59.999999¦2000-01-01 00:00:00¦2024-01-31 12:00:00¦2024-02-29 23:59:59.5¦" +
	"2024-03-09 02:30:00¦2024-03-10 02:30:00¦2024-03-10 07:00:00+00¦2024-11-03 01:30:00¦2024-11-03 05:30:00+00¦2024-11-02 01:30:00¦" +
	"2024-03-31 02:30:00¦2024-10-27 00:30:00+00¦2024-10-27 02:30:00¦2024-04-07 01:45:00¦2024-10-06 02:15:00¦2018-11-04 00:30:00¦" +
	"2018-02-17 23:30:00¦1986-01-01 00:10:00¦2020-12-31 23:59:59.999999¦1880-06-01 12:00:00¦2100-07-01 00:00:00¦0001-01-01 00:00:00¦" +
	"0101-06-15 01:02:03.25 BC¦9999-12-31 23:59:59")

var awkwardJSON = alternatives(`null¦true¦0¦-1.50¦1e2¦12345678901234567890¦""¦"a"¦"é\n\u00e9"¦[]¦{}¦[1, "a", null]¦["a","b"]¦[[1,2],{"a":[]}]¦` +
	`{"a":1}¦{"b": [1, 2, 3], "a": {"b": null}}¦{"a": 1, "a": 2}¦ { "é" : "x", "" : 0.0, "c" : null } ¦{"aa": 1, "b": true}`)

// vocabularyKinds holds the type of each vocabulary.
var vocabularyKinds = func() map[string]string {
	kinds := map[string]string{"count": "int", "nth": "int", "year": "int", "path": "text[]", "moderate": "double"}
	for name := range strings.FieldsSeq("unit zone encoding encoded flags replacement escape key escaped number_layout " +
		"spelled_number spelling regex like similar template time_layout") {
		kinds[name] = "text"
	}
	return kinds
}()

// randomValues draws the values that are not awkward.
var randomValues = map[string]func(r *rand.Rand) string{
	"smallint": func(r *rand.Rand) string { return strconv.Itoa(r.IntN(41) - 10) },
	"int":      func(r *rand.Rand) string { return strconv.Itoa(int(r.Int32()-1<<30) >> (r.IntN(4) * 9)) },
	"bigint":   func(r *rand.Rand) string { return strconv.FormatInt((r.Int64()-1<<62)>>r.IntN(63), 10) },
	"numeric":  func(r *rand.Rand) string { return strconv.FormatFloat(anyMagnitude(r), 'f', r.IntN(7), 64) },
	"real":     func(r *rand.Rand) string { return strconv.FormatFloat(anyMagnitude(r), 'g', -1, 32) },
	"double":   func(r *rand.Rand) string { return strconv.FormatFloat(anyMagnitude(r), 'g', -1, 64) },
	"moderate": func(r *rand.Rand) string { return strconv.FormatFloat(float64(r.IntN(560)-40)/8, 'g', -1, 64) },
	"text":     joined("a¦a¦b¦b¦c¦A¦B¦1¦23¦ ¦,¦.¦-¦_¦é¦É¦語¦\n", 8),
	"date":     func(r *rand.Rand) string { return anyMoment(r).Format(time.DateOnly) },
	"time":     func(r *rand.Rand) string { return anyMoment(r).Format("15:04:05.999") },
	"timestamp": func(r *rand.Rand) string {
		return anyMoment(r).Format("2006-01-02 15:04:05.999999")
	},
	"timestamptz": func(r *rand.Rand) string { return anyMoment(r).Format(time.RFC3339Nano) },
	"interval": func(r *rand.Rand) string {
		return fmt.Sprintf("%d mons %d days %.3f seconds", r.IntN(2)*(r.IntN(60)-20), r.IntN(2)*(r.IntN(100)-30), r.NormFloat64()*1e5)
	},
	"like":    joined(`%¦%¦%¦_¦_¦a¦b¦B¦é¦É¦\%¦\_¦#%¦\\¦,`, 4),
	"similar": joined(`%¦%¦%¦_¦a¦b¦(a|b)¦[a-c]+¦[^a]*¦a?¦b{2}¦.¦é¦\d¦#%¦#"%#"¦#"[a-z]+#"¦|`, 4),
	"regex": joined(`a¦b¦c¦A¦é¦.¦.*¦.+¦a*¦b+¦a?¦ ¦,¦^¦$¦\d¦\d+¦\w+¦\W¦\s*¦\S+¦[a-c]¦[^a]+¦[[:alpha:]]+¦[[:upper:]]¦[[:punct:]]¦[]a]¦(a|b)¦(\w)¦(b)?¦`+
		`(?:ab)+¦([a-z]+)¦a{2}¦.{1,2}¦\.¦\n¦|¦\A¦\Z`, 4),
	"template": joined(`%s¦%s¦%L¦%I¦%%¦ ¦é¦%1$s¦%2$L¦%5s¦%-5s¦%3$s`, 3),
	"time_layout": joined(`YYYY¦YYY¦YY¦Y¦Y,YYY¦IYYY¦IY¦MM¦Month¦MONTH¦mon¦RM¦DDD¦IDDD¦DD¦D¦ID¦Day¦DY¦IW¦WW¦W¦J¦Q¦CC¦HH24¦HH12¦HH¦MI¦SS¦SSSS¦MS¦US¦`+
		`FF2¦AM¦p.m.¦BC¦TZ¦tz¦TZH¦TZM¦OF¦FMDD¦FMMonth¦FMHH12¦DDth¦YYYYTH¦-¦-¦:¦ ¦ ¦/¦"at"¦é`, 5),
}

func anyMagnitude(r *rand.Rand) float64 { return r.NormFloat64() * math.Pow10(r.IntN(8)-2) }

func anyMoment(r *rand.Rand) time.Time {
	const century = 100 * 365 * 24 * 3600 * 1e6
	return time.UnixMicro(r.Int64N(century) - century/3).UTC()
}

// joined draws up to some number of pieces.
func joined(list string, most int) func(r *rand.Rand) string {
	pieces := alternatives(list)
	return func(r *rand.Rand) string {
		var text strings.Builder
		for range 1 + r.IntN(most) {
			text.WriteString(oneOf(r, pieces))
		}
		return text.String()
	}
}
