//go:build integration && linux

package main

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// receiver is a webhook's target that does as docs/http.md says: it drops the ids that it has seen.
type receiver struct {
	mu   sync.Mutex
	down bool
	seen map[string]bool
	// rows has them by their key or, without one, by their message's id.
	rows map[string]event
}

func (rc *receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	type message struct {
		ID    string
		Key   json.RawMessage
		Value *event
	}
	var batch []message
	err := json.NewDecoder(r.Body).Decode(&batch)
	rc.mu.Lock()
	defer rc.mu.Unlock()
	if rc.down || err != nil {
		panic(http.ErrAbortHandler)
	}
	if slices.ContainsFunc(batch, func(m message) bool { return m.Value != nil && m.Value.Note == "poison" }) {
		http.Error(w, "bad note", http.StatusBadRequest)
		return
	}
	for _, m := range batch {
		key := string(m.Key)
		if m.Key == nil {
			key = m.ID
		}
		switch {
		case rc.seen[m.ID]:
		case m.Value == nil:
			delete(rc.rows, key)
		default:
			rc.rows[key] = *m.Value
		}
		rc.seen[m.ID] = true
	}
}

func (rc *receiver) setDown(down bool) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	rc.down = down
}

func (rc *receiver) read() ([]event, error) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	return slices.Collect(maps.Values(rc.rows)), nil
}

func TestIntegrationWebhookConforms(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]string{"append": "concurrency = 3", "upsert": "key = 'id', envelope = 'upsert'"} {
		t.Run(name, func(t *testing.T) {
			conformSink(t, func(t *testing.T) sinkRig {
				rc := &receiver{seen: map[string]bool{}, rows: map[string]event{}}
				target := httptest.NewServer(rc)
				t.Cleanup(target.Close)
				return sinkRig{
					options: "connector = 'webhook', batch_messages = 50, url = '" + target.URL + "', " + options, keyed: name == "upsert",
					read: rc.read, poison: "'poison'", down: func() { rc.setDown(true) }, up: func() { rc.setDown(false) },
				}
			})
		})
	}
}
