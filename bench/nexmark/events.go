//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	firstID    = 1000
	partitions = 2
	tick       = time.Second / 10_000
	stamp      = "2006-01-02 15:04:05.000"
)

var (
	firstTime = time.Date(2025, 3, 1, 7, 55, 0, 0, time.UTC)
	states    = []string{"AZ", "CA", "ID", "OR", "WA", "WY"}
	cities    = []string{"Tucson", "Fresno", "Nampa", "Salem", "Tacoma", "Casper", "Eugene", "Yuma"}
	brands    = []string{"Apple", "Google", "Facebook", "Baidu"}
)

// dataset returns the folder that has so many events, and fills it unless an earlier run has.
func (s *suite) dataset(ctx context.Context, events int) (folder string, isNew bool, err error) {
	folder = filepath.Join(s.data, fmt.Sprint("nexmark-", events))
	if _, err := os.Stat(folder); err == nil {
		return folder, false, nil
	}
	s.log.Printf("writing %s events to %s", humanize.Comma(int64(events)), folder)
	partial := filepath.Join(s.scratch, "events")
	if err := generate(ctx, partial, events); err != nil {
		return "", false, err
	}
	return folder, true, os.Rename(partial, folder)
}

func partitionFile(folder, table string, partition int) string {
	return filepath.Join(folder, table, fmt.Sprintf("part-%d.jsonl", partition))
}

// generate writes the same events each time, in Nexmark's published shape: 1 person and 3 auctions
// to 46 bids, 10,000 events per second of event time, half the bids on one moving hot auction,
// three quarters by one hot bidder, and a tenth of the bids up to 3 s out of order.
func generate(ctx context.Context, folder string, events int) (err error) {
	var g generator
	for name, table := range map[string]*tableWriter{"person": &g.people, "auction": &g.auctions, "bid": &g.bids, "side_input": &g.labels} {
		defer func() { err = errors.Join(err, table.close()) }()
		if err := table.create(folder, name); err != nil {
			return err
		}
	}
	g.start()
	for i := 0; i < events && g.bids.err == nil && ctx.Err() == nil; i++ {
		switch slot, now := i%50, firstTime.Add(time.Duration(i)*tick); {
		case slot == 0:
			g.person(now)
		case slot < 4:
			g.auction(now)
		default:
			g.bid(now)
		}
	}
	return ctx.Err()
}

type generator struct {
	*rand.Rand
	people, auctions, bids, labels tableWriter
	urls                           [10_000]string
}

func (g *generator) start() {
	g.Rand = rand.New(rand.NewPCG(2002, 46))
	for key := range 10_000 {
		g.labels.printf(`{"id":%d,"label":"label-%d"}`, key, key)
	}
	for i := range g.urls {
		g.urls[i] = fmt.Sprintf("https://auctions.example/%s/%s/%s/item.htm?query=1", g.word(5), g.word(5), g.word(5))
		if i >= len(brands) && i%10 != 0 {
			g.urls[i] += "&channel_id=" + strconv.Itoa(g.IntN(1<<30))
		}
	}
}

func (g *generator) person(now time.Time) {
	g.people.printf(`{"id":%d,"name":"%s %s","email":"%s@%s.example","card":"%016d","city":"%s","state":"%s","date_time":"%s","extra":"%s"}`,
		firstID+g.people.rows, g.word(5), g.word(7), g.word(7), g.word(5), g.Int64N(1e16),
		cities[g.IntN(len(cities))], states[g.IntN(len(states))], now.Format(stamp), g.word(110+g.IntN(40)))
}

func (g *generator) auction(now time.Time) {
	opening := g.price()
	expires := now.Add(time.Duration(1+g.IntN(333)) * time.Millisecond)
	g.auctions.printf(`{"id":%d,"item":"%s","description":"%s","initial_bid":%d,"reserve":%d,"date_time":"%s","expires":"%s","seller":%d,"category":%d,"extra":"%s"}`,
		firstID+g.auctions.rows, g.word(3+g.IntN(17)), g.word(3+g.IntN(97)), opening, opening+g.price(),
		now.Format(stamp), expires.Format(stamp), g.pick(g.people.rows, 1000, 0.75), 10+g.IntN(5), g.word(320+g.IntN(140)))
}

func (g *generator) bid(now time.Time) {
	if g.IntN(10) == 0 {
		now = now.Add(-time.Duration(g.IntN(3000)) * time.Millisecond)
	}
	n := g.IntN(len(brands))
	channel := brands[n]
	if g.IntN(2) == 0 {
		n = g.IntN(len(g.urls))
		channel = "channel-" + strconv.Itoa(n)
	}
	g.bids.printf(`{"auction":%d,"bidder":%d,"price":%d,"channel":"%s","url":"%s","date_time":"%s","extra":"%s"}`,
		g.pick(g.auctions.rows, 100, 0.5), g.pick(g.people.rows, 1000, 0.75), g.price(), channel, g.urls[n],
		now.Format(stamp), g.word(55+g.IntN(27)))
}

// pick returns the current hot id with probability hot, else one of the newest active ids.
func (g *generator) pick(created, active int, hot float64) int {
	if g.Float64() < hot {
		return firstID + (created-1)/100*100
	}
	return firstID + created - 1 - g.IntN(min(created, active))
}

// price is log-uniform between one dollar and a million, in cents.
func (g *generator) price() int { return int(math.Round(100 * math.Pow(10, 6*g.Float64()))) }

func (g *generator) word(n int) string {
	letters := make([]byte, n)
	for i := range letters {
		letters[i] = byte('a' + g.IntN(26))
	}
	return string(letters)
}

// tableWriter deals a table's rows over a file for each partition.
type tableWriter struct {
	files   []*os.File
	buffers []*bufio.Writer
	rows    int
	err     error
}

func (w *tableWriter) create(folder, table string) error {
	if err := os.MkdirAll(filepath.Join(folder, table), 0o755); err != nil {
		return err
	}
	for p := range partitions {
		file, err := os.Create(partitionFile(folder, table, p))
		if err != nil {
			return err
		}
		w.files, w.buffers = append(w.files, file), append(w.buffers, bufio.NewWriterSize(file, 1<<20))
	}
	return nil
}

func (w *tableWriter) printf(format string, args ...any) {
	if _, err := fmt.Fprintf(w.buffers[w.rows%partitions], format+"\n", args...); err != nil {
		w.err = err
	}
	w.rows++
}

// close syncs, so that the kernel does not write the files while an engine is timed.
func (w *tableWriter) close() (err error) {
	for p, file := range w.files {
		err = errors.Join(err, w.buffers[p].Flush(), file.Sync(), file.Close())
	}
	return err
}
