package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

// handOverTime is how long a task gets for its last step and checkpoint. After that its successor
// recovers as from a crash, and the rebalance goes on.
const handOverTime = 10 * time.Second

var (
	errLost       = errors.New("the node no longer has the task")
	errSinkFenced = errors.New("an earlier run has taken a sink back")
)

// runner keeps a task running for as long as the node has it.
type runner struct {
	number int
	// wanted ends when the task is to stop, and allowed when it may write no more.
	wanted, allowed context.Context
	stop            context.CancelFunc
	abort           context.CancelCauseFunc
	done            chan struct{}

	// task is nil unless it is running, and failure is why it last was not.
	task    atomic.Pointer[engine.Task]
	failure atomic.Pointer[error]
}

// runners has the latest of each task that the node has had.
type runners struct {
	mu     sync.Mutex
	byTask map[int]*runner
	closed bool
}

// of returns nil unless the node has the task.
func (rs *runners) of(task int) *runner {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r := rs.byTask[task]; r != nil && r.wanted.Err() == nil {
		return r
	}
	return nil
}

func (rs *runners) all() (wanted []*runner) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range rs.byTask {
		if r.wanted.Err() == nil {
			wanted = append(wanted, r)
		}
	}
	return wanted
}

// handOver stops some tasks, each with a checkpoint if that is done in time.
func (rs *runners) handOver(tasks []int32) {
	var stopping []*runner
	for _, task := range tasks {
		if r := rs.of(int(task)); r != nil {
			r.stop()
			stopping = append(stopping, r)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), handOverTime)
	defer cancel()
	for _, r := range stopping {
		select {
		case <-r.done:
		case <-ctx.Done():
		}
		r.abort(errLost)
	}
}

// abort stops some tasks that may have other owners by now.
func (rs *runners) abort(tasks []int32) {
	for _, task := range tasks {
		if r := rs.of(int(task)); r != nil {
			r.abort(errLost)
		}
	}
}

// close hands over all tasks, and takes no more.
func (rs *runners) close() {
	rs.mu.Lock()
	rs.closed = true
	rs.mu.Unlock()
	var tasks []int32
	for _, r := range rs.all() {
		tasks = append(tasks, int32(r.number))
	}
	rs.handOver(tasks)
}

// Held implements engine.Cluster.
func (n *Node) Held() (tasks []*engine.Task) {
	for _, r := range n.runners.all() {
		if t := r.task.Load(); t != nil {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// startTasks does not wait for them, since a recovery may be long.
func (n *Node) startTasks(tasks []int32) {
	defer n.shareMemory()
	rs := &n.runners
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.byTask == nil {
		rs.byTask = map[int]*runner{}
	}
	for _, task := range tasks {
		earlier := rs.byTask[int(task)]
		if rs.closed || earlier != nil && earlier.wanted.Err() == nil {
			continue
		}
		r := &runner{number: int(task), done: make(chan struct{})}
		r.allowed, r.abort = context.WithCancelCause(n.life)
		r.wanted, r.stop = context.WithCancel(r.allowed)
		rs.byTask[r.number] = r
		n.running.Go(func() {
			defer close(r.done)
			if earlier != nil {
				<-earlier.done // it has the folder
			}
			n.keepRunning(r)
		})
	}
}

// shareOfEach returns the memory and the workers that each of the node's tasks may have.
func (n *Node) shareOfEach() (memory int64, workers int) {
	c, held := n.config.Engine, max(1, len(n.runners.all()))
	return max(engine.MinMemoryLimit, (c.MemoryLimit-c.MemoryLimit/frontShare)/int64(held)), max(1, c.Tuning.Workers/held)
}

func (n *Node) shareMemory() {
	memory, _ := n.shareOfEach()
	for _, t := range n.Held() {
		t.SetMemoryLimit(memory)
	}
}

func (n *Node) keepRunning(r *runner) {
	const firstRetry, lastRetry = 100 * time.Millisecond, 5 * time.Second
	log := n.config.Log.With("task", r.number)
	for wait := firstRetry; r.wanted.Err() == nil; {
		began := time.Now()
		err := n.run(r)
		if r.wanted.Err() != nil || errors.Is(err, engine.ErrRestart) {
			continue
		}
		r.failure.Store(&err)
		log.Warn("a task has stopped, and starts again from its journal", "cause", err.Error())
		if e, ok := errors.AsType[*sql.Error](err); ok && e.Code == sql.DataCorrupted {
			_ = os.RemoveAll(n.folderOf(r.number)) // it is only a copy
		}
		if wait = min(2*wait, lastRetry); time.Since(began) > lastRetry {
			wait = firstRetry
		}
		park.For(r.wanted, wait)
	}
	now := time.Now()
	_ = os.Chtimes(n.folderOf(r.number), now, now) // for tidy
	log.Info("a task has left the node")
}

func (n *Node) folderOf(task int) string { return filepath.Join(n.folder, fmt.Sprint("task-", task)) }

// run takes a task over, and runs it until it is not wanted or cannot go on.
func (n *Node) run(r *runner) error {
	began := time.Now()
	life, end := context.WithCancelCause(r.allowed)
	defer end(errLost)
	keepOpening := context.AfterFunc(r.wanted, func() { end(errLost) })
	m, t, err := n.open(life, r.number)
	if keepOpening(); m != nil {
		defer m.background.Wait()
		defer end(errLost)
	}
	if err != nil {
		return err
	}
	n.config.Log.Info("a task is running", "task", r.number, "seconds", time.Since(began).Round(time.Millisecond).Seconds())
	r.task.Store(t)
	r.failure.Store(nil)
	n.shareMemory()
	following, stop := context.WithCancelCause(r.wanted)
	go watchSinks(following, t, stop)
	err = t.Follow(following)
	if stop(err); errors.Is(err, context.Canceled) {
		err = context.Cause(following)
	}
	r.task.Store(nil)
	if closeErr := t.Close(); closeErr != nil && errors.Is(err, engine.ErrRestart) {
		return closeErr
	}
	return err
}

func (n *Node) open(life context.Context, task int) (*mirror, *engine.Task, error) {
	select {
	case n.recovering <- struct{}{}:
		defer func() { <-n.recovering }()
	case <-life.Done():
		return nil, nil, context.Cause(life)
	}
	if err := n.group.confirm(life); err != nil {
		return nil, nil, err
	}
	m, err := openMirror(life, n.brokers, task)
	if err != nil {
		return nil, nil, err
	}
	defer m.restored()
	if err := n.Sync(life); err != nil { // its checkpoint may have had revisions that the node has not
		return nil, nil, err
	}
	c := n.config.Engine
	memory, workers := n.shareOfEach()
	c.DataDir, c.MemoryLimit, c.Tuning.Workers = n.folderOf(task), memory, workers
	t, err := engine.OpenTask(c, engine.TaskConfig{
		Number: task, Epoch: m.epoch, Log: n.catalog, Mirror: m, Peers: n.standings.of,
		Topics: &taskTopics{n.brokers, n.consumer, task, cmp.Or(n.config.ExchangeBytes, exchangeBytes) / int64(n.Tasks())},
		OnRefusal: func(err error) {
			n.config.Log.Warn("a task could not do all that a statement asked", "task", task, "code", string(sql.AsError(err, sql.IOError).Code))
		},
	})
	return m, t, exec.StorageError(err)
}

// watchSinks stops a task whose sink was claimed by a run that woke up too late. The next run claims it back.
func watchSinks(ctx context.Context, t *engine.Task, stop context.CancelCauseFunc) {
	for park.For(ctx, time.Second) {
		if t.IsSinkFenced() {
			stop(errSinkFenced)
		}
	}
}
