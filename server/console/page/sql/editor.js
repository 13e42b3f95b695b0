import { h, render } from '../lib/dom.js';
import { highlighted, wordAt } from './highlight.js';

/** A text area whose letters are transparent, over a colored copy. So typing, undo and selection are the browser's own. */
export class Editor {
  element = document.createElement('div');
  #area = document.createElement('textarea');
  /** Where an error is, until the text changes. @type {number | null} */
  #mistake = null;

  /** @param {string} text @param {{run: (live: boolean) => void, change: () => void}} on */
  constructor(text, on) {
    const area = this.#area;
    Object.assign(area, { value: text, wrap: 'off', spellcheck: false, autocapitalize: 'none', ariaLabel: 'SQL' });
    area.placeholder = 'SELECT …';
    area.addEventListener('input', () => {
      this.markMistake(null);
      on.change();
    });
    for (const name of ['select', 'selectionchange', 'keyup', 'pointerup']) area.addEventListener(name, on.change);
    area.addEventListener('keydown', (event) => {
      if (event.key !== 'Enter' || event.isComposing) return;
      event.preventDefault();
      if (event.ctrlKey || event.metaKey) on.run(event.shiftKey);
      else this.insert(`\n${this.#indentation()}`);
    });
    this.element.className = 'editor';
    this.#paint();
  }

  get text() {
    return this.#area.value;
  }

  set text(text) {
    this.#area.value = text;
    this.markMistake(null);
  }

  /** What is selected or else all, with the offset at which it starts. */
  get runnable() {
    const { value, selectionStart, selectionEnd } = this.#area, selected = value.slice(selectionStart, selectionEnd);
    return selected.trim() ? { sql: selected, start: selectionStart, isPart: selected !== value } : { sql: value, start: 0, isPart: false };
  }

  /** Types a text. @param {string} text */
  insert(text) {
    this.#area.focus();
    document.execCommand('insertText', false, text); // nothing newer can be undone
  }

  /** @param {number} [offset] */
  focus(offset) {
    if (offset !== undefined) this.#area.setSelectionRange(offset, offset);
    this.#area.focus();
  }

  /** @param {number | null} offset */
  markMistake(offset) {
    this.#mistake = offset;
    this.#paint();
  }

  #indentation() {
    const before = this.text.slice(0, this.#area.selectionStart);
    return /^[ \t]*/.exec(before.slice(before.lastIndexOf('\n') + 1))?.[0] ?? '';
  }

  #paint() {
    const { text } = this, at = this.#mistake;
    render(this.element, [
      h('pre.gutter', { 'aria-hidden': true }, text.split('\n').map((_, i) => i + 1).join('\n')),
      h('div.layers', null,
        h('pre', { 'aria-hidden': true }, highlighted(`${text}\n`)),
        at !== null && h('pre.mistake', { 'aria-hidden': true }, text.slice(0, at), h('mark', null, wordAt(text, at) || ' ')),
        this.#area),
    ]);
    this.#area.scrollTo(0, 0); // it may have scrolled before the copy made room
  }
}
