package planner

import (
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/sql"
)

func continuous(t *testing.T, query string, options Options) (p *Plan) {
	t.Helper()
	catalog := testCatalog{}
	c := &Context{Catalog: catalog, Zone: time.UTC}
	for parsed, err := range sql.Statements(schema + ";" + query) {
		if err != nil {
			t.Fatal(err)
		}
		if q, ok := parsed.Statement.(*sql.Query); ok {
			if p, err = c.Continuous(q, options); err != nil {
				t.Fatal(err)
			}
			continue
		}
		d, err := c.Define(parsed.Statement.(*sql.CreateRelation))
		if err != nil {
			t.Fatal(err)
		}
		catalog[d.Name] = &d.Relation
	}
	return p
}

const hopping = `SELECT page, window_end, count(DISTINCT visitor) FILTER (WHERE ms > 5)
	FROM TABLE(HOP(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1 second', INTERVAL '1 minute'))
	WHERE page IN ('a', 'b') GROUP BY page, window_start, window_end`

func TestTTLAppliesToGroupsThatNothingElseFrees(t *testing.T) {
	for query, applies := range map[string]bool{
		`SELECT page, count(DISTINCT visitor) FROM clicks GROUP BY page`: true,
		`SELECT count(*) FROM clicks`:                                    false,
		`SELECT title, count(*) FROM pages GROUP BY title`:               false,
		hopping: false,
	} {
		p := continuous(t, query, Options{StateTTL: time.Hour.Microseconds()})
		explained, warnings := strings.Join(p.Explain(), "\n"), strings.Join(p.Warnings(NewBudget(time.Minute)), "\n")
		if p.Traits().Expires != applies || p.Traits().ReadsClock != applies || strings.Contains(explained, "state TTL 1h") != applies {
			t.Errorf("%s: the TTL should apply: %t, in\n%s", query, applies, explained)
		}
		if applies && warnings != "" || !applies && !strings.HasPrefix(warnings, "state_ttl has no effect") {
			t.Errorf("%s: warned %q", query, warnings)
		}
	}
}

func TestIdentity(t *testing.T) {
	// Data folders hold this text. If it changes, their views cannot be restored.
	const want = `scan ("ts" timestamp without time zone, "page" text, "visitor" bigint, "ms" integer) append_only=true
filter in['a', 'b']:text(#1):boolean
window HOP time=0 size=60000000 slide=1000000 offset=0 zone="" lateness=0 panes=true
aggregate keys=(#1, #4, #5) calls=(count(distinct #2 where >(#3, ['5']:integer):boolean):bigint) bounds=2 panes=true emit=close ttl=0
project #0, #2, #3
output text, timestamp without time zone, bigint`
	if got := continuous(t, hopping, Options{}).Identity(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if continuous(t, hopping, Options{NoSalting: true}).Identity() != want {
		t.Error("salting is part of the identity")
	}
	for _, options := range []Options{{EmitUpdates: true}, {Lateness: 1}} {
		if continuous(t, hopping, options).Identity() == want {
			t.Errorf("%+v is no part of the identity", options)
		}
	}
	const plain = `SELECT page FROM clicks GROUP BY page`
	if continuous(t, plain, Options{StateTTL: 1}).Identity() == continuous(t, plain, Options{}).Identity() {
		t.Error("the TTL is no part of the identity")
	}
}
