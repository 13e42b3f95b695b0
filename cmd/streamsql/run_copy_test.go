package main

import (
	"strings"
	"testing"
)

func TestCopyUsesStandardInputAndOutput(t *testing.T) {
	const load = "CREATE STREAM s (n INT, t TEXT);\nCOPY s FROM STDIN csv header;"
	got := runWith(t, "n,t\n1,\"a\tb\"\n2,\n", "run", "-c", load+"COPY s TO STDOUT; COPY (SELECT sum(n) FROM s EMIT CHANGES) TO STDOUT csv header")
	expect(t, got, outcome{out: "1\ta\\tb\n2\t\\N\nop,sum\n+,3\n"})
	expect(t, runWith(t, "n,t\n1,a\ntwo,b\n", "run", "-c", load), outcome{exitError, "", `ERROR:  invalid input syntax for type integer: "two" (SQLSTATE 22P02)
LINE 2: COPY s FROM STDIN csv header;
        ^
CONTEXT:  COPY s, line 3, column n: "two"
`})
	for owner, got := range map[string]outcome{
		"a COPY":     runWith(t, "n,t\n", "run", "-c", load+"COPY s FROM STDIN"),
		"the script": runWith(t, load, "run", "-"),
	} {
		if got.status != exitError || !strings.Contains(got.err, "standard input is taken by "+owner) {
			t.Errorf("%+v", got)
		}
	}
}
