package lag

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamsql/streamsql/exec/source"
)

// ALTER starts another run, which may have no max_rate.
func TestThrottlingIsForgottenWithItsRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m Meter
		m.NoteThrottled()
		m.Reset()
		m.feed, m.since, m.sampled = new(source.Feed), time.Now().Add(-noticeable), time.Now()
		if lag, lags := m.Describe(); !lags || lag.IsThrottled {
			t.Errorf("got %+v, %v", lag, lags)
		}
	})
}
