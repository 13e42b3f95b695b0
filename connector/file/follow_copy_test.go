package file

import (
	"os"
	"testing"
)

func TestFollowTakesNoShorterFileForACopy(t *testing.T) {
	upAndDown(t, func(t *testing.T, away func(*tracker)) {
		writeFiles(t, map[string]string{"d/export.1.json": "[\n{\"n\": 1},\n{\"n\": 2}\n]\n"})
		k := follow(t, options{"path": "d"})
		k.expect("1, 2")
		away(k)
		must(t, os.Remove("d/export.1.json"))
		add(t, "d/export.2.json", "[\n{\"n\": 3}\n]\n")
		k.expect("3")
	})
}

func TestFollowFindsTheCopyAmongRotationsThatStartAlike(t *testing.T) {
	writeFiles(t, map[string]string{"a.json": records(0, 1, 2), "a.json-20250101": records(0, 9)})
	k := follow(t, options{"path": "a.json"})
	k.expect("0, 1, 2")
	k.stop()
	add(t, "a.json-20250102", records(0, 1, 2, 3))
	must(t, os.Truncate("a.json", 0))
	k.expect("3")
}
