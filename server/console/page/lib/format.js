// These are for measurements. The values of a result are shown as the server has written them.

export const unknown = '–';

/** @param {number} n */
const threeDigits = (n) => String(Number(n.toPrecision(3)));

/** Writes 12345 as "12.3k". @param {number | null} n */
export function count(n) {
  if (n === null) return unknown;
  const rounded = Number(n.toPrecision(3));
  const power = Math.floor(Math.log10(Math.max(1, Math.abs(rounded))) / 3);
  return power > 4 ? rounded.toExponential() : threeDigits(rounded / 1000 ** power) + ['', 'k', 'M', 'B', 'T'][power];
}

/** Is count without the noise of small fractions. @param {number | null} n */
export const rate = (n) => count(n === null || n >= 100 ? n : Number(n.toFixed(n < 10 ? 1 : 0)));

/** @param {number} n */
export const exact = (n) => n.toLocaleString('en-US');

/** @param {number} n @param {string} noun */
export const counted = (n, noun) => `${exact(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {number | null} n */
export function bytes(n) {
  if (n === null) return unknown;
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, n)) / 10));
  const size = n / 1024 ** power;
  return `${size >= 100 || power === 0 ? Math.round(size) : threeDigits(size)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** @param {number | null} ms */
export function duration(ms) {
  if (ms === null) return unknown;
  if (ms === 0) return '0 ms';
  if (ms < 0.9995) return `${threeDigits(ms * 1000)} µs`;
  if (ms < 999.5) return `${threeDigits(ms)} ms`;
  if (ms < 120e3) return `${threeDigits(ms / 1e3)} s`;
  if (ms < 7200e3) return `${Math.round(ms / 60e3)} min`;
  return ms < 172800e3 ? `${Math.round(ms / 3600e3)} h` : `${Math.round(ms / 86400e3)} d`;
}

/** @param {number} share */
export const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;

/** PostgreSQL's times go further than JavaScript's. */
const lastDate = 8.64e15;

/** Writes a time in UTC, as the engine does. @param {number} ms */
export const dateTime = (ms) => new Date(clamp(ms, -lastDate, lastDate)).toISOString().replace('T', ' ').slice(0, -5);

/** @param {number} ms */
export const clock = (ms) => dateTime(ms).slice(-8);

/** Leaves out today's date. @param {number | null} ms @param {number} now */
export function moment(ms, now) {
  if (ms === null) return unknown;
  return dateTime(ms).slice(0, -8) === dateTime(now).slice(0, -8) ? clock(ms) : dateTime(ms);
}

/** @param {string} type */
export const shortType = (type) => type.replace(' with time zone', 'tz').replace(' without time zone', '');

/** Fits a text on one line, and spells out what would be invisible there. @param {string} text @param {number} most */
export function oneLine(text, most) {
  const start = text.length > most ? `${text.slice(0, most - 1).replace(/\p{Surrogate}$/u, '')}…` : text;
  return start.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (c) => ({ '\n': '↵', '\t': '⇥' })[c] ?? `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** @param {number} n @param {number} least @param {number} most */
export const clamp = (n, least, most) => Math.max(least, Math.min(most, n));

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
