package reject

import (
	"errors"
	"testing"

	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/storage"
	"github.com/streamsql/streamsql/storage/storagetest"
)

func TestRestoreRefusesMalformedEntries(t *testing.T) {
	key, entry := wire.NumberKey(int64(3)), Entry{At: 1, Reason: "why"}.AppendTo(nil)
	for name, c := range map[string]struct {
		key, value []byte
		want       error
	}{
		"whole":         {key, entry, nil},
		"a short key":   {key[1:], entry, wire.ErrMalformed},
		"a short entry": {key, entry[:len(entry)-1], wire.ErrMalformed},
	} {
		disk, err := new(storagetest.Store).Commit([]storage.Section{{Space: storage.Space{Object: 1}, Write: func(w storage.Writer) error {
			w.Set(c.key, c.value)
			return nil
		}}})
		if err != nil {
			t.Fatal(err)
		}
		if err := new(Log).Restore(1, disk); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
