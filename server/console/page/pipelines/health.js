// What the overview and its rates say of one object or edge.

import { count, rate } from '../lib/format.js';
import { keyOf } from '../rates.js';
import { server } from '../watch.js';

/** @import { Tone } from '../lib/widgets.js' */

/** @param {GraphNode} node */
export const rateOf = (node) => node.pace?.rate ?? server.rates.perSecond(keyOf('rows', node.name));

/** The share of the last seconds for which it had no room to go on. @param {GraphNode} node */
export function heldShare(node) {
  const held = server.rates.perSecond(keyOf('held', node.name));
  return held === null ? Number(node.isHeldBack) : Math.min(1, held / 1000);
}

/** A little is the give and take of any queue. @param {GraphNode} node */
const isHeld = (node) => heldShare(node) >= 0.1;

/** Its own worst problem, or else what others do to it. @param {GraphNode} node @param {Problem[]} problems @returns {{tone: Tone, label: string}} */
export function healthOf(node, problems) {
  const own = problems.find((problem) => problem.object === node.name);
  if (own?.grave) return { tone: 'grave', label: own.title };
  if (node.status === 'failed') return { tone: 'grave', label: 'Input failed' };
  if (isHeld(node) && node.status !== 'paused') return { tone: 'warning', label: 'Held back' };
  if (own) return { tone: 'warning', label: own.title };
  if (problems.some((problem) => problem.affects.includes(node.name))) return { tone: 'warning', label: 'Waiting' };
  const label = node.status[0].toUpperCase() + node.status.slice(1);
  return { tone: node.status === 'running' ? 'good' : 'plain', label };
}

/** @param {string} from @param {GraphNode} to @returns {{state: 'flowing' | 'quiet' | 'pressed' | 'broken', label: string}} */
export function trafficOf(from, to) {
  const flow = /** @type {FlowNode} */ (to.flow);
  const rows = flow.reads.length === 1 ? rateOf(to) : server.rates.perSecond(keyOf('read', to.name, from));
  const label = rows === null ? '' : `${rate(rows)}/s`, queued = to.queued > 0 && flow.reads.length === 1 ? `${count(to.queued)} queued` : label;
  if (to.status === 'failed') return { state: 'broken', label: queued };
  if (to.status === 'paused' || flow.isBehind || isHeld(to)) return { state: 'pressed', label: rows ? label : queued };
  return { state: rows ? 'flowing' : 'quiet', label };
}
