// What a run has to show: its statements' tags and notices, its error, and one of its results.

import { classes, h, redraw } from '../lib/dom.js';
import { counted, duration, exact, oneLine } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { badge, callout, failureView, nothing, segments } from '../lib/widgets.js';
import { wordAt } from './highlight.js';
import { plotControls, plotFor, plotView } from './plot.js';
import { Table } from './table.js';

/** @import { Plot } from './plot.js' */
/** @import { Result, Run, Statement } from './run.js' */

export class Output {
  /** @type {'table' | 'chart'} */
  mode = 'table';
  /** The statement whose rows the user has asked for. @type {Statement | undefined} */
  #chosen;
  /** @type {WeakMap<Result, Table>} */
  #tables = new WeakMap();
  /** The user's choice holds for later results with the same columns. @type {{columns: string, plot: Plot} | undefined} */
  #plot;

  /** @param {Run} run @param {(offset: number) => void} goTo Puts the caret at an offset in the run's SQL. @param {string} before The editor's text before that. */
  view(run, goTo, before) {
    const { statements, failure } = run;
    const shown = statements.find((s) => s === this.#chosen) ?? statements.findLast((s) => s.result);
    const needsLog = statements.length > 1 || (statements.length === 1 && !shown && !failure);
    return h('section.output', { 'aria-label': 'Result', 'aria-busy': run.state === 'running' && !run.isLive },
      h('div.messages', { role: 'status', class: classes({ alone: !shown }) },
        failure && failureView(failure, run.offset !== undefined && place(run.request.sql, run.offset, before, goTo)),
        run.isRolledBack && callout('warning', 'The transaction was rolled back.'),
        run.isInDoubt && callout('warning', 'The run was cut off. A statement without a check mark may or may not have taken effect.'),
        run.state === 'parked' && callout('info', 'This query was stopped while its tab was hidden, because another tab ran one. Run it again to go on.'),
        run.state === 'done' && statements.length === 0 && callout('plain', 'There was no statement to run.'),
        statements.flatMap((s) => s.notices).map(({ severity, message }) => callout(severity === 'WARNING' ? 'warning' : 'info', message))),
      needsLog && h('ol.log', { class: classes({ alone: !shown }), tabindex: 0 }, statements.map((s) => this.#entry(run, s, s === shown))),
      shown?.result && this.#result(run, shown, shown.result));
  }

  /** @param {Run} run @param {Statement} statement @param {boolean} isShown */
  #entry(run, statement, isShown) {
    const { text, outcome, result } = statement;
    const choose = () => {
      this.#chosen = statement;
      redraw();
    };
    const [mark, tone] = outcome ? ['check', 'good'] : run.state === 'failed' ? ['alert', 'grave'] : [run.state === 'running' ? 'clock' : 'stop', 'plain'];
    return h('li', { class: tone }, icon(mark),
      h('strong', null, outcome?.tag ?? (run.isLive ? 'live' : run.state)),
      h('code', null, oneLine(text.replace(/\s+/g, ' '), 200)),
      result && h('button.button.quiet', { type: 'button', 'aria-pressed': isShown, onclick: choose }, 'Rows'),
      h('span.muted', null, outcome && duration(outcome.ms)));
  }

  /** @param {Run} run @param {Statement} statement @param {Result} result */
  #result(run, statement, result) {
    const { heading, rows } = result, isChart = this.mode === 'chart' && !heading.preformatted;
    const columns = JSON.stringify(heading.columns);
    const plot = isChart && (this.#plot?.columns === columns ? this.#plot.plot : plotFor(heading.columns, rows));
    if (plot && rows.length > 0) this.#plot = { columns, plot }; // or it could change as rows come
    const setMode = (/** @type {Output['mode']} */ mode) => {
      this.mode = mode;
      redraw();
    };
    const setPlot = (/** @type {Plot} */ changed) => {
      this.#plot = { columns, plot: changed };
      redraw();
    };
    return [
      h('div.result-bar', null,
        !heading.preformatted && segments('Show as', [['table', [icon('table'), 'Table']], ['chart', [icon('line'), 'Chart']]], this.mode, setMode),
        plot && plotControls(heading.columns, plot, setPlot),
        status(run, statement, result)),
      heading.preformatted ? h('pre.plan', { tabindex: 0 }, rows.map((row) => row.at(-1)).join('\n'))
        : plot ? rows.length > 0 && plotView(heading, rows, plot)
          : this.#tableOf(result).view(rows),
      rows.length === 0 && h('div.no-rows', null, nothing(emptiness(run, statement, result))),
    ];
  }

  /** @param {Result} result */
  #tableOf(result) {
    const table = this.#tables.get(result) ?? new Table(result.heading.columns);
    this.#tables.set(result, table);
    return table;
  }
}

/** @param {Run} run @param {Statement} statement @param {Result} result */
function emptiness(run, { outcome }, { total }) {
  if (outcome?.cut) return 'Earlier results have taken all the room of this run.';
  if (total > 0) return 'The rows that were held have all moved further down. Run it again, or add a LIMIT.';
  return run.state === 'running' && !outcome ? 'No rows yet.' : 'No rows.';
}

/** @param {Run} run @param {Statement} statement @param {Result} result */
function status(run, { outcome }, { heading, rows, total, changes, keeps }) {
  const isCut = outcome?.cut || rows.length < total;
  let size = counted(total, 'row');
  if (isCut) size = outcome?.cut ? `the first ${size}; there are more` : `the ${keeps} ${exact(rows.length)} of ${size}`;
  else if (keeps === 'latest' && total > 1) size += ', the latest first';
  return h('div.status', null,
    !outcome && (run.isLive ? h('span.pulse.good', null, 'Live') : badge('plain', run.state === 'running' ? 'Running' : 'Stopped')),
    isCut && badge('warning', 'Cut'),
    h('span', null, [
      !heading.preformatted && size,
      heading.live && !heading.appendOnly && counted(changes, 'change'),
      outcome && !/^SELECT|^SHOW|^DESCRIBE/.test(outcome.tag) && outcome.tag,
      outcome && duration(outcome.ms),
    ].filter(Boolean).join(' · ')));
}

/**
 * Quotes the line of an error, with its number in the editor.
 * @param {string} sql @param {number} offset @param {string} before @param {(offset: number) => void} goTo
 */
function place(sql, offset, before, goTo) {
  const lines = (before + sql.slice(0, offset)).split('\n'), start = lines[lines.length - 1], [end] = sql.slice(offset).split('\n', 1);
  const word = wordAt(sql, offset), context = 60;
  return h('button.place', { type: 'button', onclick: () => goTo(offset) },
    h('span', null, `Line ${lines.length}, column ${[...start].length + 1}`),
    h('code', null, start.length > context && '…', start.slice(-context), h('mark', null, word.slice(0, context) || ' '), oneLine(end.slice(word.length), context)));
}
