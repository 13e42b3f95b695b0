package exec

// An intent is the step up to which a sink's reader is about to commit. Commits are otherwise cut
// by timing, so one that an outage or a crash has left in doubt would come back in another shape.
// With an intent, the next reader's first commit covers the very same input.

// Intend fixes the end of the reader's next commit at an output that is not Partial, and waits
// until that is sure to hold after a crash, as then does the commit before it.
func (o *Outbox) Intend(out Output) error {
	o.mu.Lock()
	o.intent = out.Step
	o.mu.Unlock()
	if !o.isDurable() {
		return nil
	}
	p := o.flow.pipeline
	return p.sync(p.lockAndRecord(beginRecord(intentKind, int64(o.flow.ID), int64(out.Step))))
}

// Committed returns the step of the reader's latest commit, or 0.
func (o *Outbox) Committed() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.committed
}

// MayEnd reports whether a commit may end with an output.
func (o *Outbox) MayEnd(out Output) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return !out.Partial && (out.Step >= o.intent || o.intent <= o.committed)
}

// CommitBytes returns about how much output a commit covers, unless one step has more.
func (o *Outbox) CommitBytes() int64 { return o.shortBytes() }

// awaitsIntent reports whether a replay has yet to come to the intent. The mutex must be held.
func (o *Outbox) awaitsIntent() bool { return o.intent > max(o.latest, o.committed) }

// reachesIntent reports whether an output is the one that the reader waits for, even if it is empty.
func (o *Outbox) reachesIntent(out Output) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.awaitsIntent() && !out.Partial && out.Step >= o.intent
}
