package webhook

import (
	"encoding/hex"
	"testing"
	"time"

	"github.com/streamsql/streamsql/connector/format/message"
)

func TestRetryAfter(t *testing.T) {
	now := time.Date(2025, 3, 4, 10, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{
		"": 0, "-1": 0, "soon": 0, "7": 7 * time.Second, "999999": time.Hour,
		"Tue, 04 Mar 2025 10:02:00 GMT": 2 * time.Minute, "Tue, 04 Mar 2025 09:00:00 GMT": 0,
	} {
		if got := retryAfter(text, now); got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

// A commit can be in doubt across an upgrade.
func TestIDsStayAsTheyAre(t *testing.T) {
	for appendOnly, want := range map[bool]string{true: "f7ae960695f869e8e58e1056a30a94ee", false: "42d691cbeec5d13d0a7d39f3c8514b3f"} {
		n, m := newNamer("sink", 7, appendOnly), message.Message{Key: []byte(`{"k":1}`), Value: []byte(`{}`)}
		n.name(m)
		if second := n.name(m); hex.EncodeToString(second[:]) != want {
			t.Errorf("got %x, want %s", second, want)
		}
	}
}
