import { box } from '../lib/box.js';
import { h } from '../lib/dom.js';
import { clamp, oneLine } from '../lib/format.js';
import { extent, linearScale } from './scale.js';

/** @typedef {{name: string | null, value: number, text: string}} Bar */

/** The width of a character in a label, which is monospaced. */
const character = 7.2;

/** Bars lie on their side, so that their names can be read. @param {string} label @param {Bar[]} bars */
export function barChart(label, bars) {
  return box('chart.bars', { role: 'img', 'aria-label': label, tabindex: 0 }, ({ width, height }) => {
    const top = 24, pitch = clamp(Math.floor((height - top - 4) / bars.length), 22, 40), bottom = top + pitch * bars.length;
    const names = bars.map((bar) => oneLine(bar.name ?? 'NULL', Math.floor(clamp(width / 4 / character, 8, 40))));
    const texts = bars.map((bar) => oneLine(bar.text, 24));
    const room = (/** @type {string[]} */ all) => 16 + character * Math.max(2, ...all.map((text) => text.length));
    const left = room(names), right = Math.max(left + 1, width - room(texts));
    const [least, most] = extent([0, ...bars.map((bar) => bar.value)]);
    const scale = linearScale(least, most, (right - left) / 110);
    const x = (/** @type {number} */ value) => left + scale.place(value) * (right - left);
    return h('svg.color-0', { width, height: bottom },
      h('g', null, scale.ticks.map((tick) => [
        h('line', { class: tick === 0 ? 'axis' : 'grid', x1: Math.floor(x(tick)) + 0.5, x2: Math.floor(x(tick)) + 0.5, y1: top - 4, y2: bottom }),
        h('text.tick', { x: x(tick), y: 12, 'text-anchor': 'middle' }, scale.label(tick)),
      ])),
      bars.map(({ name, value }, i) => {
        const middle = top + (i + 0.5) * pitch, from = x(Math.min(0, value)), to = x(Math.max(0, value));
        return h('g.bar', null,
          h('text', { class: name === null ? 'null' : '', x: left - 10, y: middle + 4, 'text-anchor': 'end' }, names[i]),
          h('rect', { x: from, y: middle - 0.32 * pitch, width: Math.max(1, to - from), height: 0.64 * pitch, rx: 2 }),
          h('text.amount', { x: to + 8, y: middle + 4 }, texts[i]));
      }));
  });
}
