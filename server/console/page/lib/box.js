import { eachFrame, h, render } from './dom.js';

/** @import { Child, Props } from './dom.js' */

/** An element whose content depends on its size, on how far it is scrolled, or on where the pointer is. */
export class Box extends HTMLElement {
  width = 0;
  height = 0;
  /** @type {{x: number, y: number} | null} */
  pointer = null;
  /** @type {(box: Box) => Child} */
  #draw = () => null;
  #refresh = eachFrame(() => this.#paint());
  #sizes = new ResizeObserver(([{ contentRect }]) => {
    this.width = Math.floor(contentRect.width);
    this.height = Math.floor(contentRect.height);
    this.#refresh();
  });

  constructor() {
    super();
    this.addEventListener('scroll', this.#refresh);
    this.addEventListener('pointermove', (event) => {
      const { left, top } = this.getBoundingClientRect();
      this.pointer = { x: event.clientX - left, y: event.clientY - top };
      this.#refresh();
    });
    this.addEventListener('pointerleave', () => {
      this.pointer = null;
      this.#refresh();
    });
  }

  connectedCallback() {
    this.#sizes.observe(this);
  }

  disconnectedCallback() {
    this.#sizes.disconnect();
  }

  /** @param {(box: Box) => Child} draw */
  set draw(draw) {
    this.#draw = draw;
    this.#paint();
  }

  #paint() {
    if (this.width > 0) render(this, this.#draw(this));
  }
}

customElements.define('drawn-box', Box);

/** @param {string} className @param {Props} props @param {(box: Box) => Child} draw */
export const box = (className, props, draw) => h(`drawn-box.${className}`, { ...props, draw });
