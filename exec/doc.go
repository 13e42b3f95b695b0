// Package exec runs plans. A Query runs one once, for its caller. A Pipeline keeps
// continuous ones current, in steps that it sizes to their latency targets.
//
// A file is named after the type that it belongs to. In the order in which a row meets them:
//
//   - A reading takes rows from a source, and a Store takes those that are written.
//   - A lane takes steps. Each admits some rows, as many as its controller says, to the inputs of flows.
//   - A Flow is a continuous query. Its dataflow is its operators.
//   - Its output goes to the Store of a view, or to the Outbox of a sink or a subscriber.
//   - The journal and checkpoints make all of that durable, and recovery reads them.
//
// It is a stage of the engine, not a supported API.
package exec
