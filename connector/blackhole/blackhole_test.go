package blackhole

import (
	"errors"
	"testing"

	"github.com/streamsql/streamsql/connector"
)

func TestTakesAnyChanges(t *testing.T) {
	sink, err := Connector().NewSink(connector.SinkConfig{AppendOnly: false})
	if err != nil {
		t.Fatal(err)
	}
	w, err := sink.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(w.Write(t.Context(), connector.Changes{Weights: []int64{-1}}), w.Commit(t.Context(), 1), w.Close()); err != nil {
		t.Error(err)
	}
}
