package main

import "testing"

func TestHeadroomFollowsWhatIsScanned(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct {
		live, scanned uint64
		want          int
	}{
		{0, 0, 100},
		{100 * mb, mb, 100},
		{512 * mb, mb, 25},
		{512 * mb, 16 * mb, 50},
		{512 * mb, 400 * mb, 100},
		{100_000 * mb, mb, 10},
	} {
		if got := gcPercent(c.live, c.scanned); got != c.want {
			t.Errorf("with %d MB live and %d MB scanned: got %d%%, want %d%%", c.live/mb, c.scanned/mb, got, c.want)
		}
	}
}
