package source

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/window"
)

func randomPartitions(r *rand.Rand) map[string][]record {
	partitions, id := map[string][]record{}, int64(0)
	for i := range 1 + r.IntN(5) {
		records := make([]record, r.IntN(3)*r.IntN(150))
		for row := range records {
			id++
			records[row] = record{id, (int64(row) + r.Int64N(12)) * value.Second, "abcd"[:r.IntN(5)], noFault}
			if r.IntN(10) == 0 {
				records[row].fault = []int{connector.WholeRecord, tsColumn, nameColumn, extraColumn}[r.IntN(4)]
			}
		}
		partitions["p"+strconv.Itoa(i)] = records
	}
	return partitions
}

// crashUntilTheEnd reads with crashes and checkpoints at any point, also in replays.
// It returns each delivery once.
func crashUntilTheEnd(p *process, r *rand.Rand, open func() connector.Source) (all []Delivery) {
	for ended := false; ; {
		p.reading.Workers, p.reading.Align, p.reading.QueueBytes = 1+r.IntN(3), r.IntN(2) == 0, r.IntN(3)*r.IntN(4000)
		p.clock.Add(r.Int64N(20) * value.Second)
		p.restart(open())
		if ended {
			must(p.t, p.replay())
			if d := p.take(1); d.Rows > 0 || !d.Progress.Ended {
				p.t.Fatalf("after the end: %+v", d)
			}
			return all
		}
		for steps := r.IntN(25); steps > 0 && !ended; steps-- {
			switch {
			case r.IntN(12) == 0:
				p.save()
			case p.done < len(p.journal):
				must(p.t, p.retake())
			default:
				take := p.take
				if r.IntN(5) == 0 {
					take = p.takeNow
				}
				d := take(r.IntN(60))
				must(p.t, d.Err)
				all, ended = append(all, d), d.Progress.Ended
			}
		}
	}
}

func TestCrashes(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			partitions, clocked := randomPartitions(r), seed%2 == 1
			p := newProcess(t, fakeStream, nameColumn, seenColumn, twiceColumn)
			if clocked {
				p.options = Options{IdleTimeout: value.Second, MaxFuture: 10 * value.Second}
			}
			noStart := r.IntN(4) == 0
			all := crashUntilTheEnd(p, r, func() connector.Source {
				return &fake{partitions: partitions, seed: r.Uint64(), noStart: noStart, heedless: r.IntN(3) == 0, lazy: clocked && r.IntN(2) == 0}
			})
			checkEachRecordOnce(t, partitions, all)
			var faulty []string
			for _, d := range all {
				for _, part := range d.portions {
					for faults := range part.faultsByRow() {
						faulty = append(faulty, part.reject(faults[0]).Place)
					}
				}
			}
			if checkSame(t, "rejects", p.rejected, faulty); !clocked {
				checkLateness(t, partitions, all)
			}
			status, err := p.source.Recall(p.feed.Bookmark())
			must(t, err)
			for _, s := range status {
				if n := int64(len(partitions[s.Name])); !s.Ended || s.Records != n || s.Read != n {
					t.Errorf("status of %d records: %+v", n, s)
				}
			}
		})
	}
}

func checkEachRecordOnce(t *testing.T, partitions map[string][]record, all []Delivery) {
	next, watermark := map[string]int{}, window.Beginning
	for _, d := range all {
		for _, part := range d.portions {
			for row, twice := range part.column(twiceColumn).Ints() {
				if want := partitions[part.partition][next[part.partition]+row]; want.fault == noFault && twice != 2*want.id {
					t.Fatalf("got record %d in place of %d", twice/2, want.id)
				}
			}
			next[part.partition] += part.Len()
		}
		if d.Progress.At(tsColumn) < watermark {
			t.Fatalf("the watermark went back from %d to %v", watermark, d.Progress)
		}
		watermark = d.Progress.At(tsColumn)
	}
	for name, records := range partitions {
		if next[name] != len(records) {
			t.Fatalf("got %d of the %d records of %s", next[name], len(records), name)
		}
	}
}

// checkLateness compares with the watermarks of partitions that are read in one go.
func checkLateness(t *testing.T, partitions map[string][]record, all []Delivery) {
	var got, want []string
	for name, records := range partitions {
		watermark := window.Beginning
		for i, rec := range records {
			if rec.fault == connector.WholeRecord || rec.fault == tsColumn {
				continue
			}
			if rec.ts < watermark {
				want = append(want, fmt.Sprint(name, i, watermark))
			}
			watermark = max(watermark, rec.ts-5*value.Second)
		}
	}
	for _, d := range all {
		for _, part := range d.portions {
			for row, watermark := range part.rows.Watermarks {
				if part.column(tsColumn).Ints()[row] < watermark {
					got = append(got, fmt.Sprint(part.partition, int(part.first)+row, watermark))
				}
			}
		}
	}
	checkSame(t, "late rows", got, want)
}

func TestColumnsMayDifferInAReplay(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		partitions := randomPartitions(r)
		p := newProcess(t, fakeStream, nameColumn)
		all := crashUntilTheEnd(p, r, func() connector.Source {
			p.reading.Columns = []int{nameColumn, twiceColumn, extraColumn, seenColumn}[:2+r.IntN(3)]
			return &fake{partitions: partitions, seed: r.Uint64()}
		})
		checkEachRecordOnce(t, partitions, all)
		if slices.Sort(p.rejected); len(slices.Compact(slices.Clone(p.rejected))) != len(p.rejected) {
			t.Errorf("some were rejected twice: %q", p.rejected)
		}
	}
}

func TestDowntimeIsNotIdleness(t *testing.T) {
	c := &fake{partitions: map[string][]record{"a": plainRecords(1, 20)}, endless: true}
	p := newProcess(t, fakeStream, idColumn)
	p.options.IdleTimeout = 3 * value.Second
	p.restart(c)
	untilIdle := func() {
		for !p.feed.Partitions()[0].Idle {
			runtime.Gosched()
			p.takeNow(100)
		}
	}
	p.takeRows(20)
	untilIdle()
	for _, checkpoint := range []bool{false, true} {
		before := p.takeNow(1).Progress.At(tsColumn)
		if checkpoint {
			p.save()
		}
		p.clock.Add(1e6 * value.Hour)
		p.restart(c)
		must(t, p.replay())
		if got := p.takeNow(1).Progress.At(tsColumn); got != before || p.feed.Partitions()[0].Idle {
			t.Fatalf("the watermark went from %d to %d: %+v", before, got, p.feed.Partitions())
		}
		untilIdle()
		if got := p.takeNow(1).Progress.At(tsColumn); got <= before || got > before+1e5*value.Hour {
			t.Fatalf("once idle, the watermark went from %d to %d", before, got)
		}
	}
}

// The end of a queue may overtake a chunk that is still being decoded.
func TestEndBehindAnUndecodedChunk(t *testing.T) {
	f := &Feed{setup: new(setup), idleAfter: value.Second, ledger: ledger{tracker: window.NewTracker(0, value.Second), accounts: make([]account, 1)}}
	f.ledger.tracker.Grow(1)
	f.ledger.tracker.CaughtUp(0, 0)
	f.pending = []*slot{{partition: 0}, {partition: noPartition, arrived: time.Now(), err: errEnded}}
	f.advance(5 * value.Second)
	if _, idle := f.ledger.tracker.Partition(0); idle {
		t.Error("a partition with a chunk under way is idle")
	}
}
