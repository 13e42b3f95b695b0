package engine

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/streamsql/streamsql/exec/operator"
)

// rejectLog keeps the latest rejects, and counts all of them.
type rejectLog struct {
	notify func(object string, r operator.Reject)

	mu sync.Mutex
	// Late rows are kept apart, so that a flood of them pushes out no bad record.
	bad, late           rejectQueue
	badCount, lateCount int64
}

type rejectQueue struct {
	entries []rejectEntry
	bytes   int
}

type rejectEntry struct {
	at                             time.Time
	object, kind, place, why, text string
}

const (
	maxRejects     = 10_000
	maxLateRejects = 1000
	maxRejectBytes = 32 << 20
	// maxRejectText bounds one record or reason.
	maxRejectText = 64 << 10
)

func (q *rejectQueue) add(e rejectEntry, most int) {
	q.entries, q.bytes = append(q.entries, e), q.bytes+len(e.text)+len(e.why)
	for len(q.entries) > most || q.bytes > maxRejectBytes {
		q.bytes -= len(q.entries[0].text) + len(q.entries[0].why)
		q.entries[0], q.entries = rejectEntry{}, q.entries[1:]
	}
}

// reporter returns what logs an object's rejects.
func (e *Engine) reporter(object string) func(operator.Report) {
	return func(report operator.Report) {
		l, now := &e.rejects, e.config.Clock()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.badCount, l.lateCount = l.badCount+report.Failed, l.lateCount+report.Late
		for _, r := range report.Rejects {
			entry := rejectEntry{now, object, string(r.Kind), asText(r.Place), asText(r.Err.Error()), asText(string(r.Record))}
			if r.Kind == operator.Late {
				l.late.add(entry, maxLateRejects)
			} else {
				l.bad.add(entry, maxRejects)
			}
			if l.notify != nil {
				l.notify(object, r)
			}
		}
	}
}

// Rejected returns how many records and rows have been rejected as bad, and how
// many rows as late.
func (e *Engine) Rejected() (bad, late int64) {
	e.rejects.mu.Lock()
	defer e.rejects.mu.Unlock()
	return e.rejects.badCount, e.rejects.lateCount
}

func (l *rejectLog) rows() [][]any {
	l.mu.Lock()
	entries := slices.Concat(l.bad.entries, l.late.entries)
	l.mu.Unlock()
	slices.SortStableFunc(entries, func(a, b rejectEntry) int { return a.at.Compare(b.at) })
	rows := make([][]any, len(entries))
	for i, e := range entries {
		rows[i] = []any{e.at, nullIfEmpty(e.object), e.kind, nullIfEmpty(e.place), e.why, e.text}
	}
	return rows
}

// asText writes the bytes that TEXT cannot hold as \xNN, and cuts what is too long.
func asText(s string) string {
	if len(s) <= maxRejectText && utf8.ValidString(s) && !strings.Contains(s, "\x00") {
		return s
	}
	var text strings.Builder
	for s != "" && text.Len() < maxRejectText {
		r, size := utf8.DecodeRuneInString(s)
		if r == 0 || r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&text, `\x%02x`, s[0])
		} else {
			text.WriteRune(r)
		}
		s = s[size:]
	}
	if s != "" {
		text.WriteString("...")
	}
	return text.String()
}
