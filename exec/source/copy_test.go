package source

import (
	"maps"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/connector"
)

func TestALogIsToldOfEveryPartitionThatItHasListed(t *testing.T) {
	f := &Feed{isLog: true, wanted: []item{
		{partition: 1, to: 1, copied: []byte{0}, after: place{start: "b1"}, last: true},
		{partition: 2, to: 1, after: place{start: "c1"}, last: true}, // it has to be read again
	}}
	for _, name := range []string{"a", "b", "c"} {
		f.partitions = append(f.partitions, newPartition(connector.Partition{Name: name}, place{}))
	}
	r := connector.Reading{From: map[string]connector.Position{}}
	f.skipCopied(&r)
	if !maps.Equal(r.From, map[string]connector.Position{"a": "", "b": "b1", "c": ""}) || !slices.Equal(r.Ended, []string{"b"}) {
		t.Errorf("got %q, with %q ended", r.From, r.Ended)
	}
}
