import { h } from './dom.js';

/** Strokes on a grid of 16. @type {Record<string, string>} */
const paths = {
  stream: 'M2 4.5c2-2 4 2 6 0s4 2 6 0M2 8c2-2 4 2 6 0s4 2 6 0M2 11.5c2-2 4 2 6 0s4 2 6 0',
  table: 'M3.5 3h9A1.5 1.5 0 0 1 14 4.5v7a1.5 1.5 0 0 1-1.5 1.5h-9A1.5 1.5 0 0 1 2 11.5v-7A1.5 1.5 0 0 1 3.5 3zM2 6.5h12M6.5 6.5V13',
  view: 'M8 2.5l6 3.2-6 3.2-6-3.2zM2 9.8L8 13l6-3.2',
  sink: 'M2 8h8M7 5l3 3-3 3M10 3h2.5A1.5 1.5 0 0 1 14 4.5v7a1.5 1.5 0 0 1-1.5 1.5H10',
  system: 'M2 8h2.5l2-4.5 3 9 2-4.5H14',
  pipelines: 'M1.5 6h4v4h-4zM10.5 2h4v4h-4zM10.5 10h4v4h-4zM5.5 8c3 0 2-4 5-4M5.5 8c3 0 2 4 5 4',
  sql: 'M3 4.5L6.5 8 3 11.5M8.5 12H13',
  rejects: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM3.8 3.8l8.4 8.4',
  run: 'M5 3.2v9.6L12.5 8z',
  stop: 'M4 4h8v8H4z',
  live: 'M9 2L3.5 9H8l-1 5 5.5-7H8z',
  line: 'M2 2.5v11h12M4.5 10l3-3.5 2.5 2 3.5-4.5',
  check: 'M3.5 8.5l3 3 6-7',
  alert: 'M8 2.5l6 10.5H2zM8 6.8v2.7M8 11.3v.1',
  info: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 7.5V11M8 5.2v.1',
  clock: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 5v3.2l2 1.3',
  chevron: 'M6 4l4 4-4 4',
  close: 'M4 4l8 8M12 4l-8 8',
  expand: 'M9.5 2.5h4v4M6.5 13.5h-4v-4M13.5 2.5L9 7M2.5 13.5L7 9',
  refresh: 'M13 8a5 5 0 1 1-1.7-3.8L13 5.8M13 2.5v3.3H9.7',
  lock: 'M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2',
};

/** @param {string} name */
export const icon = (name) => h('svg.icon', { viewBox: '0 0 16 16', 'aria-hidden': true }, h('path', { d: paths[name] }));

/** The icon of a kind of object, in its color. @param {string} kind */
export const kindIcon = (kind) => h('span.kind', { class: `is-${kind}`, title: kind }, icon(kind));
