package cluster

import "testing"

func TestShorteningSparesAnUploadUnderWay(t *testing.T) {
	takeOver := oneTask(t)
	m := takeOver()
	succeed(t, m.Commit(1, checkpoint(1)))
	succeed(t, m.Commit(2, checkpoint(2)))
	succeed(t, m.Commit(3, func(yield func([]byte, error) bool) {
		yield(entry(3).Payload, nil)
		m.shorten(2, checkpoint(2))
	}))
	expectLack(t, takeOver().Since(0), []uint64{2, 3})
	if start, err := bound(t.Context(), m.brokers.admin.ListStartOffsets, m.tables); start != m.chain[1].from || err != nil {
		t.Errorf("the topic starts at %d, and is needed from %d: %v", start, m.chain[1].from, err)
	}
}
