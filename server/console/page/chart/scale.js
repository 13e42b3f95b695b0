import { count, dateTime } from '../lib/format.js';

/**
 * An axis before it has a length. `place` is 0 at its start and 1 at its end.
 * @typedef {{place: (value: number) => number, ticks: number[], label: (value: number) => string}} Scale
 */

/** @param {number} from @param {number} to @param {number} step */
function multiples(from, to, step) {
  const first = Math.ceil(from / step - 1e-9);
  const length = Math.min(100, Math.floor(to / step + 1e-9) - first + 1);
  return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(15)));
}

/** Returns the least and the greatest of some numbers, or two zeros. @param {number[]} numbers */
export const extent = (numbers) =>
  numbers.reduce(([least, most], n) => [Math.min(least, n), Math.max(most, n)], [numbers[0] ?? 0, numbers[0] ?? 0]);

/**
 * Covers a range with about so many round steps.
 * @param {number} least @param {number} most @param {number} steps @param {number} [smallest] The smallest step.
 * @returns {Scale}
 */
export function linearScale(least, most, steps, smallest = 0) {
  const span = most - least || Math.abs(most) || 1;
  const rough = Math.max(span / Math.max(1, steps), smallest, 1e-300), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((m) => m * power >= rough * 0.8) ?? 10);
  const from = Math.floor(least / step) * step, to = Math.max(from + step, Math.ceil(most / step) * step);
  const ticks = multiples(from, to, step);
  // Three digits do not tell 1,001,000 from 1,002,000.
  const isShort = step >= Math.max(-from, to) / 100;
  return { place: (value) => (value - from) / (to - from), ticks, label: isShort ? count : String };
}

/** Covers a range of positive numbers with powers of ten. @param {number} least @param {number} most @returns {Scale} */
export function logScale(least, most) {
  const from = Math.floor(Math.log10(least)), to = Math.max(from + 1, Math.log10(most * 2));
  const ticks = multiples(from, to, Math.ceil((to - from) / 5)).map((power) => 10 ** power);
  return { place: (value) => Math.max(0, (Math.log10(value) - from) / (to - from)), ticks, label: count };
}

const second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour;
const timeSteps = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[second, minute].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((n) => n * unit)),
  ...[1, 2, 3, 6, 12, 24, 48, 7 * 24, 14 * 24].map((n) => n * hour),
];

/** Marks round times in UTC. @param {number} from @param {number} to @param {number} steps @returns {Scale} */
export function timeScale(from, to, steps) {
  if (from === to) [from, to] = [from - second, to + second];
  const rough = (to - from) / Math.max(1, steps), step = timeSteps.find((s) => s >= rough);
  /** @param {number} time */
  const label = (time) => {
    const [date, clock] = dateTime(time).split(' ');
    if (!step) return date.slice(0, -3);
    if (step >= day || (step >= minute && time % day === 0)) return date;
    if (step >= minute) return clock.slice(0, 5);
    return step >= second ? clock : clock + new Date(time).toISOString().slice(-5, -1);
  };
  return { place: (time) => (time - from) / (to - from), ticks: step ? multiples(from, to, step) : monthTicks(from, to, rough), label };
}

/** @param {number} from @param {number} to @param {number} rough */
function monthTicks(from, to, rough) {
  const months = rough / (30 * day), step = [1, 2, 3, 6].find((n) => n >= months) ?? 12 * Math.ceil(months / 12);
  const monthOf = (/** @type {number} */ time) => 12 * new Date(time).getUTCFullYear() + new Date(time).getUTCMonth();
  return multiples(monthOf(from), monthOf(to), step).map((month) => new Date(0).setUTCFullYear(0, month)).filter((time) => time >= from);
}
