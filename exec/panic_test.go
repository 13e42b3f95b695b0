package exec

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

// faultyBuffer stands for a bug in the upkeep of an operator's state.
type faultyBuffer struct{}

func (faultyBuffer) Usage() state.Usage { return state.Usage{Rows: 1} }
func (faultyBuffer) Flush()             { panic("a bug") }

func TestPanicBetweenStepsFailsOnlyItsView(t *testing.T) {
	for name, upkeep := range map[string]func(p *Pipeline, view *Object) error{
		"a checkpoint": func(p *Pipeline, _ *Object) error { return p.Checkpoint(t.Context()) },
		"an audit": func(p *Pipeline, view *Object) error {
			_, err := p.Inspect(t.Context(), Audit, view)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newSmallCatalog(must(storage.Open("data", storage.Options{FS: vfs.NewMem()})))
			p := c.pipeline
			must(0, p.Open(c.build))
			defer func() { must(0, p.Close()) }()
			stream, table, view := must(c.build(p.NewID(), nil)), must(c.build(p.NewID(), nil)), must(c.build(p.NewID(), nil))
			must(0, p.Define(t.Context(), &Change{Added: []*Object{stream, table, view}}))
			write := func(o *Object) {
				must(0, p.Commit(t.Context(), Commit{Stores: []*Store{o.Store}, Prepare: func([]result.Rows) ([]Write, error) {
					return []Write{{Changes: []*vector.Batch{smallBatch()}}}, nil
				}}))
			}
			write(stream)
			must(p.Settle(t.Context(), AwaitPaused, view.Flow))
			must(0, p.do(t.Context(), func() bool {
				if !view.Flow.running {
					view.Flow.dataflow.state.AddBuffer(faultyBuffer{})
				}
				return !view.Flow.running
			}))

			if err := upkeep(p, view); err != nil {
				t.Fatal(err)
			}
			if _, err := p.Read(t.Context(), view.Store); err == nil || sql.AsError(err, "").Code != sql.InternalError {
				t.Errorf("reading the view gives %v", err)
			}
			write(table)
			must(0, p.Checkpoint(t.Context()))
			must(p.Read(t.Context(), table.Store))[0].Release()
		})
	}
}
