package value

import (
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Zones must work on machines that have no zone files.

	"github.com/streamsql/streamsql/sql"
)

// LoadZone finds a time zone as AT TIME ZONE does: a common abbreviation (a fixed
// offset), an IANA name in any case, or a POSIX offset such as UTC+3 or -05:30, in
// which positive is west of Greenwich. The result's String loads it again.
func LoadZone(name string) (*time.Location, error) { return loadZone([]byte(name)) }

// FixedZone returns the zone that is always the given number of seconds ahead of
// UTC, named as PostgreSQL names it after SET TIME ZONE with a number.
func FixedZone(seconds int) *time.Location {
	offset := int64(seconds) * Second
	name := "<" + string(appendOffset(nil, offset)) + ">" + string(appendOffset(nil, -offset))
	return time.FixedZone(name, seconds)
}

// namedZones holds the IANA zones loaded so far, by their names in lower case.
var namedZones = struct {
	sync.RWMutex
	byName map[string]*time.Location
}{byName: map[string]*time.Location{"utc": time.UTC}}

func loadZone(name []byte) (*time.Location, error) {
	namedZones.RLock()
	location, ok := lookupFold(namedZones.byName, name)
	namedZones.RUnlock()
	if ok {
		return location, nil
	}
	if minutes, ok := lookupFold(zoneAbbreviations, name); ok {
		return time.FixedZone(strings.ToUpper(string(name)), minutes*60), nil
	}
	lower := strings.ToLower(string(name))
	if location, err := time.LoadLocation(ianaSpelling(lower)); err == nil && lower != "" && lower != "local" {
		// Only the spelling without stray slashes is kept, so that input cannot
		// grow the map without bound.
		if !strings.Contains(lower, "//") && !strings.Contains(lower, ".") {
			namedZones.Lock()
			defer namedZones.Unlock()
			namedZones.byName[lower] = location
			return location, nil
		}
	}
	if offset, ok := posixOffset(name); ok {
		return time.FixedZone(strings.ToUpper(lower), int(offset/Second)), nil
	}
	return nil, sql.Errorf(sql.InvalidParameterValue, `time zone "%s" not recognized`, excerpt(name))
}

// posixOffset reads an optional label and an offset west of Greenwich.
func posixOffset(name []byte) (east int64, ok bool) {
	s := scanner{text: name}
	if s.accept('<') {
		for s.atDigit() || s.atLetter() || s.atSign() || s.peek() == ':' {
			s.at++
		}
		if !s.accept('>') {
			return 0, false
		}
	} else {
		s.word()
	}
	sign := s.sign()
	hours, width := s.digits(2)
	minutes, seconds := s.minutesAndSeconds()
	if width == 0 || !s.done() || hours > 23 || minutes > 59 || seconds > 59 {
		return 0, false
	}
	return -sign * (hours*Hour + max(minutes, 0)*Minute + max(seconds, 0)*Second), true
}

var zoneWord = regexp.MustCompile(`[a-z]+`)

// ianaSpelling restores the case of a zone's name, since package time can neither
// list the zones nor ignore case.
func ianaSpelling(lower string) string {
	return zoneWord.ReplaceAllStringFunc(lower, func(word string) string {
		for _, irregular := range irregularZoneWords {
			if strings.EqualFold(word, irregular) {
				return irregular
			}
		}
		return strings.ToUpper(word[:1]) + word[1:]
	})
}

var irregularZoneWords = strings.Fields(`
	au es of BajaNorte BajaSur ComodRivadavia DeNoronha DumontDUrville EasterIsland McMurdo
	ACT CDT CET CHAT CST EDT EET EST GB GMT HST IN LHI MDT MET MST NSW NZ PDT PRC PST ROC ROK SU UCT US UTC WET`)

// zoneAbbreviations gives minutes east of Greenwich. Where an abbreviation has
// several meanings (CST, IST), it has PostgreSQL's default one.
var zoneAbbreviations = map[string]int{
	"z": 0, "zulu": 0, "ut": 0, "utc": 0, "uct": 0, "gmt": 0,
	"hst": -600, "akst": -540, "akdt": -480, "pst": -480, "pdt": -420, "mst": -420, "mdt": -360,
	"cst": -360, "cdt": -300, "est": -300, "edt": -240, "ast": -240, "adt": -180,
	"nst": -210, "ndt": -150, "brt": -180, "brst": -120, "art": -180,
	"wet": 0, "bst": 60, "cet": 60, "cest": 120, "met": 60, "mest": 120, "mez": 60, "mesz": 120,
	"eet": 120, "eest": 180, "msk": 180, "ist": 120, "idt": 180, "wat": 60, "sast": 120, "eat": 180,
	"pkt": 300, "npt": 345, "ict": 420, "hkt": 480, "sgt": 480, "myt": 480, "pht": 480, "jst": 540, "kst": 540,
	"awst": 480, "acst": 570, "acdt": 630, "aest": 600, "aedt": 660, "nzst": 720, "nzdt": 780,
}
