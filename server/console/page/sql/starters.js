// Queries to begin with, made to fit the objects that exist.

import { measureOf } from './plot.js';

/** @typedef {{title: string, sql: string, view?: 'table' | 'chart', writes?: boolean}} Starter One that writes is not run unasked. */

/** @type {Starter} */
export const firstPipeline = {
  title: 'Create a first pipeline',
  writes: true,
  sql: `CREATE STREAM clicks (page TEXT, ms INT);

CREATE VIEW hits AS
SELECT page, count(*) AS hits, max(ms) AS slowest_ms FROM clicks GROUP BY page;

INSERT INTO clicks VALUES ('/home', 120), ('/home', 80), ('/docs', 310);

SELECT * FROM hits EMIT CHANGES;`,
};

/** @param {Relation} relation @returns {Starter} */
export function peekAt({ name, sql, kind }) {
  if (kind === 'view' || kind === 'table') return { title: `Watch ${name}`, sql: `SELECT * FROM ${sql} EMIT CHANGES;` };
  return { title: `Look into ${name}`, sql: `SELECT * FROM ${sql} LIMIT 100;` };
}

/** @param {Relation} relation @returns {Starter} */
export const explanationOf = ({ name, sql, kind }) => ({ title: `See where ${name} spends its time`, sql: `EXPLAIN ANALYZE ${kind.toUpperCase()} ${sql};` });

/** @param {Column[]} columns */
const partsOf = (columns) =>
  ({ measure: columns[measureOf(columns)], time: columns.find((c) => c.class === 'time'), category: columns.find((c) => c.class === 'text') });

/** @param {Relation} view @returns {Starter | []} */
function courseOf({ name, sql, columns }) {
  const { measure, time, category } = partsOf(columns);
  if (!measure || !time) return [];
  const selected = [time, category, measure].flatMap((column) => column?.sql ?? []).join(', ');
  return { title: `Chart ${name} over time`, view: 'chart', sql: `SELECT ${selected}\nFROM ${sql}\nORDER BY ${time.sql} DESC LIMIT 480\nEMIT CHANGES;` };
}

/** @param {Relation} view @returns {Starter | []} */
function topOf({ name, sql, columns }) {
  const { measure, time, category } = partsOf(columns);
  if (!measure || time || !category) return [];
  return {
    title: `Chart the top of ${name}`, view: 'chart',
    sql: `SELECT ${category.sql}, ${measure.sql}\nFROM ${sql}\nORDER BY ${measure.sql} DESC LIMIT 15\nEMIT CHANGES;`,
  };
}

/** @param {Relation[]} relations @returns {Starter[]} */
export function startersFor(relations) {
  const ofKind = (/** @type {string[]} */ ...kinds) => relations.filter(({ kind }) => kinds.includes(kind));
  const views = ofKind('view');
  if (ofKind('stream', 'table', 'view').length === 0) return [firstPipeline];
  return [
    ...views.flatMap(courseOf).slice(0, 1),
    ...views.flatMap(topOf).slice(0, 1),
    ...[...views, ...ofKind('table')].slice(0, 1).map(peekAt),
    ...ofKind('stream').slice(0, 1).map(peekAt),
    ...views.slice(0, 1).flatMap((view) => [
      explanationOf(view),
      { title: 'Ask what each view waits for', sql: 'SELECT name, status, waiting_for, latency_p99_ms\nFROM streamsql.views;' },
    ]),
  ];
}
