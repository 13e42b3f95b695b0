import { failureOf, runSQL } from '../api.js';
import { rowsFor } from './rows.js';

/** How often a result that changes is drawn, in milliseconds. */
const frameTime = 150;

/** A statement's rows. What it shows is always the answer after some whole step. */
export class Result {
  /** @type {Row[]} */
  rows = [];
  total = 0;
  changes = 0;
  #all;
  #show;
  #applied = 0;
  #isWhole = true;
  #isResting = false;

  /** @param {Heading} heading @param {() => void} show */
  constructor(heading, show) {
    this.heading = heading;
    this.#all = rowsFor(heading);
    this.#show = show;
    this.keeps = this.#all.keeps;
  }

  /** @param {'insert' | 'delete'} change @param {Row[]} rows */
  apply(change, rows) {
    for (const row of rows) this.#all[change]?.(row);
    this.#applied += rows.length;
    this.#isWhole = false;
    if (!this.heading.live) this.endStep();
  }

  endStep() {
    this.#isWhole = true;
    if (!this.#isResting) this.publish();
  }

  /** Shows the latest step now, unless another has begun. */
  publish() {
    if (!this.#isWhole || this.changes === this.#applied) return;
    Object.assign(this, { rows: this.#all.held(), total: this.#all.total, changes: this.#applied });
    this.#show();
    this.#isResting = true;
    setTimeout(() => {
      this.#isResting = false;
      this.publish();
    }, frameTime);
  }
}

/** @typedef {{text: string, notices: Notice[], result?: Result, outcome?: Outcome}} Statement */

/** Some SQL on its way through the server. */
export class Run {
  /** Those that have started. @type {Statement[]} */
  statements = [];
  /** Parked is stopped for the sake of another tab. @type {'running' | 'done' | 'failed' | 'stopped' | 'parked'} */
  state = 'running';
  /** @type {Failure | undefined} */
  failure;
  /** The failure's place in the SQL. @type {number | undefined} */
  offset;
  /** Whether the server has told how it ended. */
  isAnswered = false;
  #abort = new AbortController();
  #show;

  /** @param {{sql: string, live: boolean}} request @param {() => void} show Is called whenever there is something new. */
  constructor(request, show) {
    this.request = request;
    this.#show = show;
    this.ended = runSQL(request, this.#abort.signal, (event) => this.#take(event)).catch((error) => {
      if (this.state !== 'running') return;
      this.failure = failureOf(error);
      this.stop('failed');
    });
  }

  get isLive() {
    const last = this.statements.at(-1);
    return this.state === 'running' && !last?.outcome && Boolean(last?.result?.heading.live);
  }

  /** Whether it has ended within a transaction, which the server then undoes. */
  get isRolledBack() {
    const last = this.statements.at(-1), mayHaveCommitted = !this.isAnswered && !last?.outcome && /^(commit|end)\b/i.test(last?.text ?? '');
    return this.state !== 'running' && !mayHaveCommitted && Boolean(this.statements.findLast((s) => s.outcome)?.outcome?.inTransaction);
  }

  /** Whether it was cut off where the server may have gone on with something other than a live query. */
  get isInDoubt() {
    return this.state !== 'running' && !this.isAnswered && !this.failure?.sqlstate && !this.statements.at(-1)?.result?.heading.live;
  }

  /** @param {'stopped' | 'parked' | 'failed'} [state] */
  stop(state = 'stopped') {
    if (this.state !== 'running') return;
    this.state = state;
    this.#abort.abort();
    this.#show();
  }

  /** @param {RunEvent} event */
  #take({ name, data }) {
    const statement = this.statements[this.statements.length - 1];
    switch (name) {
      case 'insert':
      case 'delete':
        return statement.result?.apply(name, data);
      case 'step':
        return statement.result?.endStep();
      case 'start':
        this.statements.push({ text: data.text, notices: [] });
        break;
      case 'notice':
        statement.notices.push(data);
        break;
      case 'columns':
        statement.result = new Result(data, this.#show);
        break;
      case 'done':
        statement.outcome = data;
        statement.result?.publish();
        break;
      case 'error':
        Object.assign(this, { state: 'failed', isAnswered: true, failure: data.error, offset: data.offset });
        break;
      case 'end':
        Object.assign(this, { state: 'done', isAnswered: true });
    }
    this.#show();
  }
}
