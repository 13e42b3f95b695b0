// What the server sends. The Go types of the same names say what the fields mean.

type Failure = { sqlstate?: string; message: string; detail?: string; hint?: string };

// GET overview

type Overview = {
  user: string; role: string; started: number; now: number;
  memoryUsed: number; memoryLimit: number;
  nodes: GraphNode[]; problems: Problem[]; detail: Detail | null;
};
type GraphNode = {
  name: string; kind: string; status: string;
  rows: number; queued: number; rejected: number; heldBack: number; isHeldBack: boolean;
  pace: { rate: number; spark: number[] } | null; input?: InputNode; flow?: FlowNode;
};
type InputNode = { connected: boolean; partitions: number; idle: number };
type FlowNode = {
  pipeline: string; reads: { name: string; rows: number }[];
  p99: number | null; target: number;
  stateRows: number; stateBytes: number; late: number; isBehind: boolean;
};
type Problem = { object: string; title: string; grave: boolean; text: string; affects: string[] };

type Detail = {
  name: string; watermark: number | null; memoryBytes: number; diskBytes: number;
  input?: InputDetail; flow?: FlowDetail;
};
type InputDetail = { bytes: number; duplicates: number; retries: number; lag: number | null; partitions: Partition[] };
type Partition = {
  name: string; position: string; lag: number | null; lagSeconds: number | null; bytesPerSecond: number | null;
  watermark: number | null; silent: number; idle: boolean; ended: boolean;
};
type FlowDetail = {
  waits: string[]; rowsOut: number; steps: number; misses: number; p50: number; growth: string[];
  seconds: Second[];
  stages: { name: string; p50: number; p99: number; budget: number }[];
  slowest: { at: number; rows: number; split: number[] }[];
  work: (Effort & { kind: string; relation: string; stateRows: number; share: number; bottleneck: boolean })[];
  workers: Effort[];
  hotKeys: { key: string | null; share: number; salts: number }[];
  sizing: { rows: number; mode: string; reason: string };
  outbox: { delivered: number; rows: number; bytes: number; capacity: number; oldest: number; retries: number } | null;
};
type Second = { at: number; in: number; out: number; state: number; mean: number | null; slowest: number | null };
type Effort = { rowsIn: number; rowsOut: number; busy: number };

// GET catalog

type Relation = { name: string; sql: string; kind: string; columns: Column[]; definition: string };
type Column = { name: string; sql: string; type: string; class: 'text' | 'number' | 'time' | 'interval'; traits?: string };

// GET rejects

type Rejects = { groups: Row[]; latest: Row[] };

// POST sql. Each statement's events go from start to done, and the run's last is end or error.

type RunEvent =
  | { name: 'start'; data: { text: string } }
  | { name: 'notice'; data: Notice }
  | { name: 'columns'; data: Heading }
  | { name: 'insert' | 'delete'; data: Row[] }
  | { name: 'step' | 'end'; data: object }
  | { name: 'done'; data: Outcome }
  | { name: 'error'; data: { error: Failure; offset?: number } };
type Row = (string | null)[];
type Notice = { severity: string; message: string };
type SortKey = { column: number; descending: boolean; nullsFirst: boolean };
type Heading = { columns: Column[]; order: SortKey[]; live: boolean; appendOnly: boolean; preformatted: boolean };
type Outcome = { tag: string; ms: number; cut: boolean; inTransaction: boolean };
