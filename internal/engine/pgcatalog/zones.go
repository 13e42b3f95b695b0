package pgcatalog

import (
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/streamsql/streamsql/sql/value"
)

var zoneViews = []table{
	{oid: 12126, name: "pg_timezone_names", columns: `name text, abbrev text, utc_offset interval, is_dst bool`,
		live: func(db *Database) []Row {
			return each(zoneNames(), func(name string) Row {
				zone, err := value.LoadZone(name)
				if err != nil {
					return nil
				}
				now := db.state().Now.In(zone)
				abbreviation, seconds := now.Zone()
				return Row{"name": name, "abbrev": abbreviation, "utc_offset": time.Duration(seconds) * time.Second, "is_dst": now.IsDST()}
			})
		}},
}

// zoneNames asks the system, since package time cannot list its zones. If that has no list, there
// is only UTC.
var zoneNames = sync.OnceValue(func() []string {
	names := []string{"UTC"}
	list, _ := os.ReadFile("/usr/share/zoneinfo/tzdata.zi")
	for line := range strings.Lines(string(list)) {
		switch fields := strings.Fields(line); {
		case len(fields) > 2 && fields[0] == "Z":
			names = append(names, fields[1])
		case len(fields) > 2 && fields[0] == "L":
			names = append(names, fields[2])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
})
