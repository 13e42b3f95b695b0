package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/ingest"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/sql"
)

// Push is records that a client sends to a stream or a table.
type Push struct {
	Name sql.Name
	Kind sql.ObjectKind
	Body io.Reader
	// Options are those of the format, and of package ingest.
	Options map[string]string
	// Key, unless it is empty, keeps a repeat from being written.
	Key string
}

// Pushed is the answer to a Push, and to each repeat of it.
type Pushed struct {
	Rows     int64
	Notices  []string
	Repeated bool
}

// busy is a refusal that a later try may not meet. Nothing has been written.
type busy struct{ error }

func (b busy) Unwrap() error { return b.error }

// IsBusy reports whether a Push has failed for back-pressure alone.
func IsBusy(err error) bool { return errors.As(err, new(busy)) }

// pushPatience is how long a Push waits for room. Short waits are part of any heavy load.
const pushPatience = time.Second

var (
	errLowDisk   = busy{sql.Errorf(sql.DiskFull, "input is paused, because too little disk space is free")}
	errKeyReused = sql.Errorf(sql.DuplicateObject, "the idempotency key has been used for another request").
			WithDetail("Its body or its options were different.").WithHint("Give each request a key of its own, and repeat it only to retry.")
)

// Push writes all records or none, as COPY does, and returns once they are sure to be there after
// a crash. Unlike COPY it fails rather than wait long for room. It must not run in a transaction.
func (s *Session) Push(ctx context.Context, p Push) (answer Pushed, err error) {
	l := &pushLoad{memory: s.engine.pipeline.Reserve(), most: s.engine.pipeline.MostReserved()}
	defer l.memory.Release()
	err = s.run(ctx, "", nil, func(st *statement) (err error) {
		if l.object, err = st.pushTarget(p); err != nil {
			return err
		}
		if l.body == nil { // as it is not after ADD COLUMN has come between
			if l.body, err = ingest.Read(p.Body, p.Options, st.Context.Zone.String(), l.reserve); err != nil {
				return err
			}
		}
		answer, err = st.push(ctx, l, p.Key)
		return err
	})
	return answer, err
}

func (st *statement) pushTarget(p Push) (*object, error) {
	if err := st.authorize(&sql.Insert{}); err != nil {
		return nil, err
	}
	if _, err := st.lookup(p.Name, p.Kind); err != nil {
		return nil, err
	}
	return st.writable(p.Name)
}

func (st *statement) push(ctx context.Context, l *pushLoad, key string) (Pushed, error) {
	var token *exec.Token
	if key != "" {
		sum := sha256.Sum256([]byte(key))
		token = &exec.Token{Key: [16]byte(sum[:]), Digest: l.body.Digest()}
		if answer, err := st.recall(ctx, l.object, token); answer.Repeated || err != nil {
			return answer, err
		}
	}
	if st.pipeline.IsPaused() {
		return Pushed{}, errLowDisk
	}
	answer, err := l.gather(ctx, st.Now)
	if err != nil || answer.Rows == 0 && token == nil {
		return answer, err
	}
	if token != nil {
		token.Rows, token.Note = answer.Rows, strings.Join(answer.Notices, "\n")
	}
	for {
		if err := st.commitPush(ctx, l, token); !errors.Is(err, exec.ErrRepeated) {
			return answer, err
		}
		if answer, err := st.recall(ctx, l.object, token); answer.Repeated || err != nil {
			return answer, err
		}
	}
}

// recall returns the answer that a token's key has had, if any.
func (st *statement) recall(ctx context.Context, o *object, token *exec.Token) (Pushed, error) {
	switch first, err := st.recallToken(ctx, o, token); {
	case first == nil || err != nil:
		return Pushed{}, err
	case first.Digest != token.Digest:
		return Pushed{}, errKeyReused
	default:
		o.Store.Meter.Add(monitor.InputCounts{Duplicates: first.Rows})
		return Pushed{first.Rows, strings.FieldsFunc(first.Note, func(r rune) bool { return r == '\n' }), true}, nil
	}
}

func (st *statement) commitPush(ctx context.Context, l *pushLoad, token *exec.Token) error {
	if st.front != nil {
		return st.writeInFront(ctx, l.object, adding, token, l.write)
	}
	// Only the waits before a commit heed its context.
	waiting, cancel := context.WithTimeout(ctx, pushPatience)
	defer cancel()
	err := st.pipeline.Commit(waiting, exec.Commit{Stores: []*exec.Store{l.Store}, Token: token, Prepare: func(rows []result.Rows) ([]exec.Write, error) {
		if len(rows[0].Types) != len(l.Columns) {
			return nil, errAltered
		}
		w, err := l.write(table{object: l.object, rows: rows[0]})
		return []exec.Write{w}, err
	}})
	switch {
	case !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil:
		return err
	case st.pipeline.IsPaused():
		return errLowDisk
	}
	return errCrowded(l.object)
}

func errCrowded(o *object) error {
	return busy{sql.Errorf(sql.ConfigurationLimitExceeded, "%s cannot take more rows now", o).
		WithDetail("Its views and sinks are behind, or other writes come first.")}
}
