package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func define(t testing.TB, create string) (d *planner.Definition) {
	for parsed, err := range sql.Statements(create) {
		must(t, err)
		d, err = (&planner.Context{Zone: time.UTC}).Define(parsed.Statement.(*sql.CreateRelation))
		must(t, err)
	}
	return d
}

// process plays an engine that crashes: it keeps what one would store, and opens a
// new Source at each start.
type process struct {
	t          testing.TB
	definition *planner.Definition
	options    Options
	reading    Reading
	clock      atomic.Int64

	checkpoint []byte
	journal    []Delivery
	marks      []Mark
	rejected   []string

	source *Source
	feed   *Feed
	woken  chan struct{}
	// done is how many of the journal's deliveries this life has had.
	done int
}

func newProcess(t testing.TB, create string, checked ...int) *process {
	p := &process{t: t, definition: define(t, create), options: Options{MaxFuture: value.Hour}}
	p.reading = Reading{Columns: checked, Checked: checked, Workers: 2, Journaled: true}
	t.Cleanup(p.crash)
	return p
}

func (p *process) now() int64 { return p.clock.Add(value.Second) }

func (p *process) crash() {
	if p.source != nil {
		p.feed.Close()
		must(p.t, p.source.Close(nil))
	}
}

func (p *process) restart(c connector.Source) {
	p.crash()
	p.source = New(p.definition, p.options, c, p.now, func(r operator.Report, marks []Mark) {
		p.marks = append(p.marks, marks...)
		for _, reject := range r.Rejects {
			p.rejected = append(p.rejected, reject.Place)
		}
	})
	p.source.Reported(p.marks)
	r, woken := p.reading, make(chan struct{}, 1)
	r.From, r.Wake = p.checkpoint, func() { park.Wake(woken) }
	for _, d := range p.journal {
		r.Receipts = append(r.Receipts, d.Receipt)
	}
	p.feed, p.woken, p.done = p.source.Open(r), woken, 0
}

func (p *process) save() {
	p.checkpoint, p.journal, p.done = p.feed.Bookmark(), p.journal[p.done:], 0
}

func (p *process) wait() {
	p.t.Helper()
	select {
	case <-p.woken:
	case <-time.After(10 * time.Second):
		p.t.Fatal("the feed is stuck")
	}
}

// take journals a Take, for which it waits until there is something.
func (p *process) take(rows int) Delivery {
	p.t.Helper()
	for p.feed.Backlog().Since.IsZero() {
		p.wait()
	}
	return p.takeNow(rows)
}

func (p *process) takeNow(rows int) Delivery {
	d := p.feed.Take(rows, p.now())
	if d.Receipt != nil {
		p.journal, p.done = append(p.journal, d), p.done+1
	}
	return d
}

// takeRows takes exactly n records.
func (p *process) takeRows(n int) {
	for n > 0 {
		d := p.take(n)
		must(p.t, d.Err)
		n -= d.Rows
	}
}

// finish takes until the end or an error.
func (p *process) finish() (deliveries []Delivery, err error) {
	for {
		d := p.take(1 << 16)
		if deliveries = append(deliveries, d); d.Err != nil || d.Progress.Ended {
			return deliveries, d.Err
		}
	}
}

func (p *process) awaitRetake() Delivery {
	d, ok := p.feed.Retake()
	for ; !ok; d, ok = p.feed.Retake() {
		p.wait()
	}
	return d
}

// retake checks the next retaken delivery against its original.
func (p *process) retake() error {
	p.t.Helper()
	before := p.feed.Bookmark()
	d := p.awaitRetake()
	if d.Err != nil {
		if d.Rows > 0 || d.Receipt != nil || !slices.Equal(before, p.feed.Bookmark()) {
			p.t.Fatalf("a Retake that failed had an effect: %v", d.Err)
		}
		return d.Err
	}
	if got, want := p.describe(d), p.describe(p.journal[p.done]); got != want {
		p.t.Fatalf("retook\n%s\nin place of\n%s", got, want)
	}
	p.done++
	return nil
}

func (p *process) replay() (err error) {
	p.t.Helper()
	for err == nil && p.done < len(p.journal) {
		err = p.retake()
	}
	return err
}

// describe returns all that a reader of the checked columns can see of a delivery.
func (p *process) describe(d Delivery) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d rows at %d to %v, receipt %x\n", d.Rows, d.Now, d.Progress, d.Receipt)
	for _, part := range d.portions {
		_, err := part.read(p.reading.Checked, true)
		fmt.Fprintln(&text, part.partition, part.first, part.rows.Watermarks, err)
	}
	return text.String() + strings.Join(p.rows(d), "\n")
}

// rows returns the place and the checked columns of each fit record.
func (p *process) rows(deliveries ...Delivery) (rows []string) {
	for _, d := range deliveries {
		batches, _ := d.Read(p.reading.Checked, false)
		for _, b := range batches {
			b = b.Dense()
			for row := range b.Len {
				text, _ := b.Origin.Record(row)
				for _, v := range b.Columns {
					text += fmt.Sprint(" ", v.Value(row))
				}
				rows = append(rows, text)
			}
		}
	}
	return rows
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if got := cmp.Or(err, error(sql.Errorf("", "no error"))).Error(); !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}

func checkSame(t *testing.T, what string, got, want []string) {
	t.Helper()
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("%s: got\n%q\nwant\n%q", what, got, want)
	}
}
