import { h } from './dom.js';
import { clamp } from './format.js';
import { icon } from './icons.js';

/** @import { Child, Children, Props } from './dom.js' */
/** @typedef {'good' | 'warning' | 'grave' | 'info' | 'plain'} Tone */

/** @param {string} title @param {Child} aside @param {Children} body */
export const card = (title, aside, ...body) =>
  h('section.card', { key: title, 'aria-label': title }, h('header', null, h('h3', null, title), h('div.aside', null, aside)), body);

/** @param {Tone} tone @param {Child} text */
export const badge = (tone, text) => h('span.badge', { class: tone }, text);

/** @param {string} iconName @param {string} label @param {() => void} onclick @param {Props} [props] */
export const button = (iconName, label, onclick, props) => h('button.button', { type: 'button', onclick, ...props }, icon(iconName), label);

/** A bar that is filled to some share. @param {number} share @param {string} [tone] */
export const meter = (share, tone) =>
  h('span.meter', { class: tone, 'aria-hidden': true }, h('span', { style: { width: `${100 * clamp(share, 0, 1)}%` } }));

/** @param {Tone} tone @param {Children} content */
export const callout = (tone, ...content) =>
  h('div.callout', { class: tone }, icon(tone === 'grave' || tone === 'warning' ? 'alert' : 'info'), h('div', null, content));

/** @param {Failure} failure @param {Children} more */
export const failureView = ({ sqlstate, message, detail, hint }, ...more) =>
  h('div.callout.grave.failure', { role: 'alert' }, icon('alert'), h('div', null,
    h('p', null, h('strong', null, message), sqlstate && h('code.sqlstate', null, sqlstate)),
    detail && h('p', null, detail),
    hint && h('p', null, h('span.muted', null, 'Hint: '), hint),
    more));

/** @param {string} iconName @param {string} title @param {Children} more */
export const emptyState = (iconName, title, ...more) => h('div.empty', null, h('span.emblem', null, icon(iconName)), h('h2', null, title), more);

/** Stands in a card that has nothing to show. @param {string} text */
export const nothing = (text) => h('p.nothing', null, text);

/** @param {[string, Child][]} pairs */
export const facts = (pairs) => h('dl.facts', null, pairs.map(([name, value]) => h('div', null, h('dt', null, name), h('dd', null, value))));

/**
 * A small table.
 * @param {[title: string, kind: 'name' | 'text' | 'number' | 'bar'][]} columns
 * @param {Child[][]} rows
 */
export const list = (columns, rows) =>
  h('table.list', null,
    h('thead', null, h('tr', null, columns.map(([title, kind]) => h('th', { class: kind, scope: 'col' }, title)))),
    h('tbody', null, rows.map((cells) => h('tr', null, cells.map((cell, i) => h('td', { class: columns[i][1] }, cell))))));

/**
 * @template {string} T
 * @param {string} label @param {[value: T, text: Child][]} options @param {T} chosen @param {(value: T) => void} choose
 */
export const segments = (label, options, chosen, choose) =>
  h('div.segments', { role: 'group', 'aria-label': label },
    options.map(([value, text]) => h('button', { type: 'button', 'aria-pressed': value === chosen, onclick: () => choose(value) }, text)));

/** @param {string} label @param {[value: string, text: string][]} options @param {string} chosen @param {(value: string) => void} choose */
export const select = (label, options, chosen, choose) =>
  h('label.select', null, h('span', null, label),
    h('select', { value: chosen, 'aria-label': label, onchange: withValue(choose) }, options.map(([value, text]) => h('option', { value }, text))));

/** @param {string} label @param {string} value @param {(value: string) => void} change */
export const search = (label, value, change) =>
  h('input.search', { type: 'search', value, placeholder: label, 'aria-label': label, spellcheck: 'false', oninput: withValue(change) });

/** @param {(value: string) => void} take */
const withValue = (take) => (/** @type {Event} */ event) => take(/** @type {HTMLInputElement} */ (event.target).value);

export const nullValue = () => h('span.null', null, 'NULL');
