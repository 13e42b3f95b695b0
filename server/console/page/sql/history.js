// What the browser keeps of the editor: its text for the tab, and each user's runs for good.

import { stored } from '../lib/storage.js';

const mostEntries = 100, longestEntry = 16_384;

/** These cover all that sql.MaskSecrets hides on the server. */
const signsOfSecrets = [
  /passw|passphrase|secret|token|credential|authorization|jaas|http_header|signature\s*=/i,
  /(private|access|api|account|client|encryption|signing|ssl|tls|store)[._-]?key/i,
  /(pwd|(\b|_)pass)\b["']?\s*=/i,
  /:\/\/([^/\s]*|[^/\s:]*:[^@]*)@/,
  /\b(create|alter)\s+(user|role)\b/i,
];

/** Errs on the side of keeping nothing, since a mistyped statement can have a credential anywhere. @param {string} sql */
const maySpillSecret = (sql) => signsOfSecrets.some((sign) => sign.test(sql));

const draft = stored('sessionStorage', 'draft');

export const savedDraft = () => draft.get();

/** @param {string} sql */
export const saveDraft = (sql) => draft.set(maySpillSecret(sql) ? '' : sql);

export const forgetDraft = () => draft.set('');

/** @typedef {{sql: string, at: number}} Entry */

/** @param {string} user */
const placeOf = (user) => stored('localStorage', `history.${user}`);

/** Returns the latest first. @param {string} user @returns {Entry[]} */
export function historyOf(user) {
  try {
    return JSON.parse(placeOf(user).get()).filter((/** @type {Entry} */ { sql, at }) => typeof sql === 'string' && Number.isSafeInteger(at));
  } catch {
    return []; // there is none, or it is another program's
  }
}

/** @param {string} user @param {string} text */
export function remember(user, text) {
  const sql = text.trim();
  if (!sql || sql.length > longestEntry || maySpillSecret(sql)) return;
  const entries = [{ sql, at: Date.now() }, ...historyOf(user).filter((entry) => entry.sql !== sql)];
  placeOf(user).set(JSON.stringify(entries.slice(0, mostEntries)));
}

/** @param {string} user */
export const clearHistory = (user) => placeOf(user).set('');
