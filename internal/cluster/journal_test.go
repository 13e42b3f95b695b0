package cluster

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/kafkaclient"
	"github.com/streamsql/streamsql/internal/kafkatest"
	"github.com/streamsql/streamsql/storage"
)

// oneTask returns what takes over the only task of a new cluster.
func oneTask(t *testing.T) (takeOver func() *mirror) {
	_, address := kafkatest.Fake(t)
	b, err := connect(t.Context(), Config{Name: "test", NewClient: kafkaclient.Config{Brokers: []string{address}}.NewClient})
	succeed(t, err)
	t.Cleanup(b.close)
	succeed(t, b.createOwnTopics(t.Context(), 1))
	return func() *mirror {
		m, err := openMirror(t.Context(), b, 0)
		succeed(t, err)
		t.Cleanup(m.restored)
		return m
	}
}

func succeed(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// entry is large enough for several records, as is a table.
func entry(number uint64) storage.Frame {
	return storage.Frame{First: number, Entries: 1, Payload: bytes.Repeat([]byte{byte(number)}, 1+int(number%2)*2*maxValueBytes)}
}

func checkpoint(cut uint64) storage.Tables {
	return func(yield func([]byte, error) bool) { yield(entry(cut).Payload, nil) }
}

func expectLack(t *testing.T, lack storage.Lack, cuts []uint64, entries ...uint64) {
	t.Helper()
	var got, want [][]byte
	for _, tables := range lack.Checkpoints {
		for table, err := range tables {
			succeed(t, err)
			got = append(got, table)
		}
	}
	for _, f := range lack.Frames {
		got = append(got, f.Payload)
	}
	for _, number := range slices.Concat(cuts, entries) {
		want = append(want, entry(number).Payload)
	}
	if len(lack.Checkpoints) != len(cuts) || !slices.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("got %d checkpoints and %d frames, want %v and %v", len(lack.Checkpoints), len(lack.Frames), cuts, entries)
	}
}

func TestSuccessorGetsAllThatIsDurable(t *testing.T) {
	takeOver := oneTask(t)
	first := takeOver()
	succeed(t, errors.Join(first.Append(entry(1)), first.Commit(2, checkpoint(2)), first.Append(entry(3)), first.Append(entry(5)), first.Commit(4, checkpoint(4))))
	first.background.Wait()
	second := takeOver()
	expectLack(t, second.Since(0), []uint64{2, 4}, 5)
	expectLack(t, second.Since(2), []uint64{4}, 5)
	if second.Since(2).Afresh || !second.Since(3).Afresh {
		t.Error("only a copy with a checkpoint of the chain is of use")
	}
	succeed(t, second.Append(entry(6)))
	expectLack(t, takeOver().Since(4), nil, 5, 6)
}

func TestEarlierRunIsFenced(t *testing.T) {
	for name, write := range map[string]func(*mirror) error{
		"entry":      func(m *mirror) error { return m.Append(entry(3)) },
		"checkpoint": func(m *mirror) error { return m.Commit(3, checkpoint(3)) },
	} {
		for _, deletes := range []bool{false, true} {
			takeOver := oneTask(t)
			paused := takeOver()
			succeed(t, paused.Append(entry(1)))
			successor, cuts, entries := takeOver(), []uint64(nil), []uint64{1, 2, 4}
			if succeed(t, successor.Append(entry(2))); deletes {
				succeed(t, successor.Commit(2, checkpoint(2)))
				successor.background.Wait()
				cuts, entries = []uint64{2}, []uint64{4}
			}
			if err := write(paused); !errors.Is(err, errFenced) {
				t.Fatalf("its %s: %v", name, err)
			}
			succeed(t, successor.Append(entry(4)))
			expectLack(t, takeOver().Since(0), cuts, entries...)
		}
	}
}
