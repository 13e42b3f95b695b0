import { h } from '../lib/dom.js';

/** @import { Child } from '../lib/dom.js' */

const keywords = new Set(`add advance all alter analyze and any array as asc asof backup begin between by cascade case cast changes
  checkpoint column commit conflict copy create cross cumulate declare default define delete desc describe distinct do drop else emit end
  except execute exists explain false fetch filter flush for from full function grant group grouping having hop if ilike in inner insert
  intersect interval into is join key lateral left like limit match_recognize materialized measures metadata natural not nothing null nulls
  of offset on or order outer over partition password pattern pause prepare primary qualify recursive replace reset resume returning revoke
  right role rollback savepoint schema secret seek select session set show sink sinks stream streams system_time table tables then to true
  tumble union update user using values view views watermark when where window with`.split(/\s+/));

const types = new Set(`bigint boolean bytea date double float int integer json jsonb numeric precision real smallint struct text time
  timestamp timestamptz uuid varchar`.split(/\s+/));

// What is not closed yet goes on to the end.
const token = new RegExp([
  /(?<comment>--.*|\/\*[^]*?(?:\*\/|$))/,
  /(?<string>[eE]'(?:[^'\\]|\\[^])*'?|'[^']*'?|(?<tag>\$(?:[A-Za-z_]\w*)?\$)[^]*?(?:\k<tag>|$))/,
  /"[^"]*"?/,
  /(?<number>\d+\.?\d*(?:[eE][-+]?\d+)?)/,
  /(?<word>[\p{L}_][\p{L}\d_$]*)/u,
].map((part) => part.source).join('|'), 'gu');

/** A longer text is left plain, so that typing stays quick. */
const longest = 50_000;

/** @param {RegExpExecArray} match */
function classOf({ groups = {}, index, input, 0: text }) {
  if (!groups.word) return ['comment', 'string', 'number'].find((name) => groups[name]);
  if (input[index - 1] === '.') return undefined;
  if (keywords.has(text.toLowerCase())) return 'keyword';
  if (types.has(text.toLowerCase())) return 'type';
  return input[index + text.length] === '(' ? 'call' : undefined;
}

/** Returns the word, or else the character, that an error at some offset is about. @param {string} sql @param {number} offset */
export const wordAt = (sql, offset) => /^([\p{L}\p{M}\p{N}_]+|\S)/u.exec(sql.slice(offset))?.[0] ?? '';

/** @param {string} sql @returns {Child[]} */
export function highlighted(sql) {
  const parts = [];
  let done = 0;
  for (const match of sql.length > longest ? [] : sql.matchAll(token)) {
    const name = classOf(match);
    if (!name) continue;
    parts.push(sql.slice(done, match.index), h('span', { class: `sql-${name}` }, match[0]));
    done = match.index + match[0].length;
  }
  return [...parts, sql.slice(done)];
}
