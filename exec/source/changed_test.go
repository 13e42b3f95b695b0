package source

import (
	"encoding/hex"
	"errors"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql/value"
)

type partitions = map[string][]record

func plainRecords(firstID int64, n int) []record {
	records := make([]record, n)
	for i := range records {
		records[i] = record{firstID + int64(i), int64(i) * value.Second, "ab", noFault}
	}
	return records
}

// halfRead returns a process that has taken 50 of the 100 records of partition a.
func halfRead(t *testing.T) (*process, *fake) {
	p, c := newProcess(t, fakeStream, nameColumn, twiceColumn), &fake{partitions: partitions{"a": plainRecords(1, 100)}}
	p.restart(c)
	p.takeRows(50)
	return p, c
}

func TestReplayOfOtherInput(t *testing.T) {
	for name, change := range map[string]func(r []record){
		"a value":               func(r []record) { r[20].name = "ac" },
		"only lengths":          func(r []record) { r[20].name, r[21].name = "aba", "b" },
		"a NULL":                func(r []record) { r[20].name = "" },
		"the event time":        func(r []record) { r[49].ts++ },
		"what a column is from": func(r []record) { r[0].id = 7 },
		"a bad field":           func(r []record) { r[20].fault = nameColumn },
		"a bad record":          func(r []record) { r[20].fault = connector.WholeRecord },
		"the order":             func(r []record) { r[20], r[21] = r[21], r[20] },
	} {
		t.Run(name, func(t *testing.T) {
			p, original := halfRead(t)
			records := plainRecords(1, 100)
			change(records)
			p.restart(&fake{partitions: partitions{"a": records}, seed: 1})
			checkError(t, p.replay(), `partition "a" has changed`)

			p.save()
			p.restart(original)
			must(t, p.replay())
		})
	}
}

func TestMissingInput(t *testing.T) {
	other := plainRecords(1000, 30)
	for want, c := range map[string]*fake{
		`partition "a" ends after 49 records`: {partitions: partitions{"a": plainRecords(1, 49), "b": other}},
		`partition "a" ends after 10 records`: {partitions: partitions{"a": plainRecords(1, 10)}, noStart: true},
		`partition "a" is gone`:               {partitions: partitions{"b": other}},
		"no such topic":                       {openErr: errors.New("no such topic")},
		errBroken.Error():                     {partitions: partitions{"a": plainRecords(1, 100)}, broken: 50},
	} {
		for _, checkpoint := range []bool{false, true} {
			p, original := newProcess(t, fakeStream, idColumn), &fake{partitions: partitions{"a": plainRecords(1, 100)}, noStart: true}
			p.restart(original)
			if p.takeRows(50); checkpoint {
				p.save()
			}
			p.restart(c)
			err := p.replay()
			if checkpoint {
				_, err = p.finish()
			}
			checkError(t, err, want)

			p.save()
			original.partitions["b"] = other
			p.restart(original)
			must(t, p.replay())
			_, err = p.finish()
			must(t, err)
			if got := p.feed.Partitions()[0]; got.Records != 100 || !got.Ended {
				t.Errorf("%s, then repaired: %+v", want, got)
			}
		}
	}
}

func TestGoneFromAFixedList(t *testing.T) {
	p, _ := halfRead(t)
	p.reading.QueueBytes = 1
	p.restart(&fake{partitions: partitions{"b": plainRecords(1, 100_000)}, fixed: true, endless: true})
	checkError(t, p.replay(), `partition "a" is gone`)
	if n := p.feed.QueuedBytes(); n > 20_000 {
		t.Errorf("%d bytes are queued", n)
	}
}

func TestReplayKeepsToTheQueueBound(t *testing.T) {
	all := partitions{"a": plainRecords(1, 3000), "b": plainRecords(5000, 3000), "c": plainRecords(10_000, 3000)}
	p := newProcess(t, fakeStream, idColumn)
	p.restart(&fake{partitions: all, heedless: true})
	for d := p.take(20); !d.Progress.Ended; {
		d = p.take(20)
	}
	p.reading.QueueBytes = 1
	for p.restart(&fake{partitions: all, seed: 1}); p.done < len(p.journal); {
		must(t, p.retake())
		if n := p.feed.QueuedBytes(); n > 20_000 {
			t.Fatalf("%d bytes are queued", n)
		}
	}
}

func TestEndedStaysEnded(t *testing.T) {
	long := plainRecords(1000, 5000)
	for _, checkpoint := range []bool{false, true} {
		p := newProcess(t, fakeStream, idColumn)
		p.restart(&fake{partitions: partitions{"a": plainRecords(1, 30), "b": long}, heedless: true})
		for !slices.ContainsFunc(p.feed.Partitions(), func(s PartitionStatus) bool { return s.Ended }) {
			p.take(10)
		}
		changed := partitions{"a": plainRecords(1, 300), "b": long, "c": plainRecords(900, 5)}
		if checkpoint {
			p.save()
			changed["a"] = plainRecords(400, 7)
		}
		p.restart(&fake{partitions: changed, heedless: true, broken: 200})
		must(t, p.replay())
		_, err := p.finish()
		must(t, err)
		for _, s := range p.feed.Partitions() {
			if s.Records != map[string]int64{"a": 30, "b": 5000, "c": 5}[s.Name] {
				t.Errorf("got %+v", s)
			}
		}
	}
}

func TestErrorsAreNotRetaken(t *testing.T) {
	records := partitions{"a": plainRecords(1, 100)}
	p := newProcess(t, fakeStream, idColumn)
	p.restart(&fake{partitions: records, broken: 90})
	before, err := p.finish()
	checkError(t, err, errBroken.Error())
	if d := p.take(1); d.Err == nil || d.Receipt != nil {
		t.Errorf("after the error: %+v", d)
	}
	p.restart(&fake{partitions: records, seed: 1})
	must(t, p.replay())
	after, err := p.finish()
	must(t, err)
	if n := len(p.rows(slices.Concat(before, after)...)); n != 100 {
		t.Errorf("got %d records", n)
	}
}

func TestMalformedBookmarksAndReceipts(t *testing.T) {
	p, c := halfRead(t)
	bookmark, last := p.feed.Bookmark(), &p.journal[len(p.journal)-1]
	for receipt := last.Receipt; len(last.Receipt) > 0; {
		last.Receipt = receipt[:len(last.Receipt)-1]
		p.restart(c)
		checkError(t, p.replay(), "malformed")
	}
	for n := 1; n < len(bookmark); n++ {
		p.checkpoint, p.journal = bookmark[:n], nil
		p.restart(c)
		checkError(t, p.take(1).Err, "malformed")
		_, err := p.source.Recall(p.checkpoint)
		if checkError(t, err, "malformed"); !slices.Equal(p.feed.Bookmark(), p.checkpoint) {
			t.Fatal("the bookmark moved")
		}
	}
}

// A later build must resume from what this one stored.
func TestStoredFormats(t *testing.T) {
	const (
		bookmark = "0200440100639f0200000000c02090020000000000639f0200000000ffffffffffffff7f00020261c8015e64fca57e000434375e5e"
		receipt  = "02808cfb29808cfb2980dac40900000800000480ab8f12e68e82a00700000680a29511c89f81eb0800000480999b10c2f6ea821d0000068090a10f96cfa9c118"
	)
	records := plainRecords(1, 100)
	records[52].name, records[54].fault, records[56].fault = "", nameColumn, connector.WholeRecord
	p := newProcess(t, fakeStream, nameColumn, twiceColumn)
	p.checkpoint, _ = hex.DecodeString(bookmark)
	p.journal = make([]Delivery, 1)
	p.journal[0].Receipt, _ = hex.DecodeString(receipt)
	p.restart(&fake{partitions: partitions{"a": records}, seed: 1})
	d := p.awaitRetake()
	must(t, d.Err)
	if rows := p.rows(d); d.Rows != 10 || rows[0] != "a:50 ab 102" || d.Progress.At(tsColumn) != 54*value.Second {
		t.Errorf("got %q and %v", rows, d.Progress)
	}
}
