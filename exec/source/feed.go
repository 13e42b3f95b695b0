package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// Reading says how to read a source.
type Reading struct {
	// Columns are those that some query reads.
	Columns []int
	Workers int
	// Align reads the partitions level in event time, so that windows can close
	// early. Without it they are read one after another, as far as they allow.
	Align bool
	// UntilNow ends the reading of a source that is Queryable with what that has now.
	UntilNow bool
	// Patient waits out a connector.Outage, which otherwise ends the feed.
	Patient bool
	// Kept says that the reading is that of a view, a sink or a table.
	Kept bool
	// Budget is as in connector.Reading.
	Budget time.Duration
	// QueueBytes bounds the queue of decoded chunks, and so what one step takes. The
	// default is 32 MB.
	QueueBytes int
	// Pool lowers that bound while many feeds are under way. It may be nil.
	Pool *Pool
	// Wake is called, on any goroutine, when there may be more to take.
	Wake func()
	// Strict ends the feed with a BadRecord before the first that has a fault in Columns,
	// unless Skipped has it, or a later one, for its partition.
	Strict  bool
	Skipped map[string]int64

	// From is a Bookmark, or nil for the start.
	From []byte
	// Receipts are those of the Takes that followed From. All must be retaken before
	// the first Take.
	Receipts [][]byte
	// Journaled has Take make receipts.
	Journaled bool
	// Checked are the columns whose values the receipts vouch for, beside the event
	// time. Unlike Columns, they must be the same when the receipts are retaken.
	Checked []int
}

// Feed is one reading of a source. One goroutine takes from it.
//
// A record is known by its partition and its number there, which no restart changes,
// and never by its chunk. So:
//
//   - The ledger says what has been taken, and nothing that is only queued shows in it.
//   - A slot in the queue never changes. What is left of it follows from the ledger,
//     and that is also how a resumed reading skips records.
//   - A partition's slots are in order and without gaps, and the first that has
//     records left holds the next one to take.
//   - A partition has the same number here as in the ledger. Those past the ledger's
//     last account have not been met by a Take yet.
type Feed struct {
	Reading
	source  *Source
	setup   *setup
	aliases Aliases
	// A source that isTransactional is a log too.
	isLog, isTransactional bool
	// idleAfter is how long a partition may be silent, or 0.
	idleAfter int64
	// vouched lists the decoded columns from which Checked and the event time come.
	vouched []int
	// opened is when the reading began, leaving out the time between processes.
	opened time.Time
	// began is the clock when it was opened.
	began  int64
	cancel context.CancelFunc
	room   chan struct{}
	// unusable says why From or Receipts could not be decoded.
	unusable error
	// completer is for Retake.
	completer *completer
	copier    copier

	mu     sync.Mutex
	ledger ledger
	// receipts are yet to be retaken, and wanted is their items from the first whose
	// records may not be queued.
	receipts []receipt
	wanted   []item
	queue
}

// Open starts a reading. A failure to do so is its first delivery.
func (s *Source) Open(r Reading) *Feed {
	if r.Checked = slices.Clone(r.Checked); s.EventTime >= 0 {
		r.Checked = append(r.Checked, s.EventTime)
	}
	r.Columns = slices.Concat(r.Columns, r.Checked)
	slices.Sort(r.Columns)
	r.Columns, r.QueueBytes = slices.Compact(r.Columns), cmp.Or(r.QueueBytes, defaultQueueBytes)
	ctx, cancel := context.WithCancel(s.life)
	f := &Feed{
		Reading: r, source: s, setup: s.setup.Load(), aliases: s.Aliases(), vouched: s.decodedFor(r.Checked), opened: time.Now(), cancel: cancel,
		began: s.clock(), room: make(chan struct{}, 1), ledger: s.newLedger(),
		queue: queue{unlisted: map[string]int{}, fetched: window.NewTracker(0, 0)},
	}
	if f.isLog, f.isTransactional = s.IsLog(), IsTransactional(f.setup.connector); s.EventTime >= 0 {
		f.idleAfter = f.setup.idleTimeout()
	}
	switch err := f.resume(); {
	case err != nil:
		f.unusable = sql.AsError(err, sql.IOError)
		f.ledger, f.receipts, f.partitions = s.newLedger(), nil, nil
		f.seal(f.unusable)
	case f.ledger.ended:
		f.seal(errEnded)
	}
	work := f.Wake
	if !f.sealed {
		reading := f.ledger.resumption(f.aliases)
		reading.UntilNow, reading.Aligned, reading.Budget = f.UntilNow, f.Align && s.EventTime >= 0, f.Budget
		reading.ReadAhead = f.queueBound
		f.skipCopied(&reading)
		work = func() { f.run(ctx, reading) }
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !f.UntilNow { // its end is not that of the source
		s.latest, s.open = f, append(s.open, f)
	}
	if ctx.Err() == nil {
		s.running.Go(work)
	}
	return f
}

// resume decodes From and Receipts, and adds each partition in them.
func (f *Feed) resume() (err error) {
	if err = f.ledger.restore(f.From); err != nil {
		return err
	}
	if f.receipts, err = decodeReceipts(f.Receipts, &f.ledger); err != nil {
		return err
	}
	var busy time.Duration
	for _, a := range f.ledger.accounts {
		f.partitions, busy = append(f.partitions, newPartition(a.Partition, a.from)), max(busy, a.busy)
	}
	f.opened = f.opened.Add(-busy)
	for _, r := range f.receipts {
		for _, name := range r.appeared {
			f.partitions = append(f.partitions, newPartition(connector.Partition{Name: name}, place{}))
		}
		f.wanted = append(f.wanted, r.items...)
	}
	for i, p := range f.partitions {
		if _, twice := f.unlisted[p.Name]; twice {
			return fmt.Errorf("the connector listed two partitions named %q, so its reading cannot be resumed", p.Name)
		}
		f.unlisted[p.Name] = i
	}
	return nil
}

// Close ends the reading. It does not wait for the connector, which may be slow.
func (f *Feed) Close() {
	f.source.forget(f)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seal(context.Canceled)
	f.cancel()
}

// Bookmark returns where the next Take or Retake begins, for Reading.From. It may be
// called at any time, also after Close.
func (f *Feed) Bookmark() []byte {
	if f.unusable != nil {
		return slices.Clone(f.From)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ledger.bookmark()
}
