//go:build integration && linux

package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/park"
)

// level is something that a leak would raise.
type level struct {
	name string
	// metric is empty for the size of the data folder.
	metric string
	unit   float64
	// slack is by how much it may rise, besides a tenth.
	slack float64
	// settling is how long it rises by design, until retention and the bounds on rejects take hold.
	settling time.Duration
}

var levels = []level{
	{"goroutines", "go_goroutines", 1, 20, 0},
	{"descriptors", "process_open_fds", 1, 20, 0},
	{"live heap, MB", "go_gc_heap_live_bytes", 1 << 20, 4, 8 * time.Minute},
	{"resident, MB", "process_resident_memory_bytes", 1 << 20, 8, 8 * time.Minute},
	{"disk, MB", "", 1 << 20, 4, 8 * time.Minute},
}

func scrape(address string) []byte {
	response := must(http.Get("http://" + address + "/metrics"))
	defer response.Body.Close()
	return must(io.ReadAll(response.Body))
}

func metricOf(page []byte, name string) float64 {
	return must(strconv.ParseFloat(string(regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(page)[1]), 64))
}

func folderSize(dir string) (size float64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error { // files come and go
		if err == nil {
			size += float64(info.Size())
		}
		return nil
	})
	return size
}

// sampleLevels returns each level's value for every second, until ctx ends.
func (s *soak) sampleLevels(ctx context.Context) [][]float64 {
	samples := make([][]float64, len(levels))
	for park.For(ctx, time.Second) {
		page := scrape(s.http)
		for i, l := range levels {
			value := folderSize(s.data)
			if l.metric != "" {
				value = metricOf(page, l.metric)
			}
			samples[i] = append(samples[i], value/l.unit)
		}
	}
	return samples
}

// checkLevels compares the medians of the first and last fifths of some samples, which began after some time.
func checkLevels(t *testing.T, samples [][]float64, after time.Duration) {
	const parts = 5
	for i, l := range levels {
		var medians []float64
		for part := range parts {
			n := len(samples[i])
			sorted := slices.Sorted(slices.Values(samples[i][part*n/parts : (part+1)*n/parts]))
			medians = append(medians, sorted[len(sorted)/2])
		}
		report := fmt.Sprintf("%-13s medians %6.1f, most %.1f", l.name, medians, slices.Max(samples[i]))
		switch {
		case after < l.settling:
			t.Log(report, "(too early to judge)")
		case medians[parts-1] > 1.1*medians[0]+l.slack:
			t.Error(report, "is not level")
		default:
			t.Log(report)
		}
	}
}
