import { redraw } from '../lib/dom.js';
import { segments } from '../lib/widgets.js';

/** How far the charts go back. @type {'1' | '5'} */
let minutes = '1';

export const rangeChoice = () =>
  segments('Time range', [['1', '1 min'], ['5', '5 min']], minutes, (chosen) => {
    minutes = chosen;
    redraw();
  });

/**
 * Returns the whole seconds that a flow's charts show, from its first at the earliest. The server leaves out
 * those in which it did nothing, and here they have no rows and the state of the one before.
 * @param {Second[]} seconds @param {number} now
 * @returns {{range: number[], seconds: Second[]}}
 */
export function timelineOf(seconds, now) {
  const length = 60_000 * Number(minutes), end = now - (now % 1000) - 1000;
  const start = Math.max(end - length, seconds[0]?.at ?? end);
  const known = new Map(seconds.map((second) => [second.at, second]));
  let state = seconds.findLast((second) => second.at <= start)?.state ?? 0;
  const filled = [];
  for (let at = start; at <= end; at += 1000) {
    const second = known.get(at) ?? { at, in: 0, out: 0, state, mean: null, slowest: null };
    state = second.state;
    filled.push(second);
  }
  return { range: [end - length, end], seconds: filled };
}
