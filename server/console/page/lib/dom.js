// Views are functions that return descriptions of elements, and render brings the document in line with
// those. It changes only what differs, so that focus, selections and scrolling outlast a refresh. A string
// always becomes a text node: there is no way from data to markup.

/** @typedef {Record<string, any>} Props */
/** @typedef {{selector: string, props: Props, children: Leaf[]}} View */
/** @typedef {View | Element | string} Leaf An Element looks after its own content. */
/** @typedef {Leaf | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */

/**
 * Describes an element. Props are attributes, but for handlers, `value`, `draw`, `style` (an object), and
 * `key`, a change of which makes a new element.
 * @param {string} selector A tag and its classes, as in "div.card.wide".
 * @param {Props | null} [props]
 * @param {Children} children
 * @returns {View}
 */
export function h(selector, props, ...children) {
  return { selector, props: props ?? {}, children: leavesOf(children) };
}

/**
 * What is left out keeps its place as an empty text, so that its siblings stay as they are.
 * @param {Child} child
 * @returns {Leaf[]}
 */
function leavesOf(child) {
  if (Array.isArray(child)) return child.flatMap(leavesOf);
  return [typeof child === 'number' ? String(child) : child || ''];
}

/** @type {WeakMap<Node, View>} */
const rendered = new WeakMap();

/** @param {Element} parent @param {Child} content */
export function render(parent, content) {
  const leaves = leavesOf(content);
  leaves.forEach((leaf, i) => {
    const old = parent.childNodes[i];
    const node = old && fits(old, leaf) ? old : create(parent, leaf);
    if (!old) parent.append(node);
    else if (node !== old) old.replaceWith(node);
    if (typeof leaf === 'string') {
      if (node.nodeValue !== leaf) node.nodeValue = leaf;
    } else if (!(leaf instanceof Element)) {
      update(/** @type {HTMLElement} */ (node), leaf);
    }
  });
  while (parent.childNodes.length > leaves.length) parent.lastChild?.remove();
}

/** @param {Node} node @param {Leaf} leaf */
function fits(node, leaf) {
  if (typeof leaf === 'string') return node instanceof Text;
  if (leaf instanceof Element) return node === leaf;
  const old = rendered.get(node);
  return old?.selector === leaf.selector && old.props.key === leaf.props.key;
}

/** @param {Element} parent @param {Leaf} leaf @returns {ChildNode} */
function create(parent, leaf) {
  if (typeof leaf === 'string') return new Text();
  if (leaf instanceof Element) return leaf;
  const [tag] = leaf.selector.split('.');
  const isDrawing = tag === 'svg' || parent instanceof SVGElement;
  return isDrawing ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
}

/** @param {HTMLElement} element @param {View} view */
function update(element, view) {
  const old = rendered.get(element);
  rendered.set(element, view);
  if (view.children.length || old?.children.length) render(element, view.children); // a select's value needs its options
  if (!old || old.props.class !== view.props.class) {
    const classes = [...view.selector.split('.').slice(1), view.props.class].filter(Boolean).join(' ');
    if (classes || old) element.setAttribute('class', classes);
  }
  for (const name of Object.keys({ ...old?.props, ...view.props })) {
    const value = view.props[name];
    if (name === 'key' || name === 'class' || (name !== 'value' && value === old?.props[name])) continue;
    if (name === 'style') {
      for (const property of Object.keys({ ...old?.props.style, ...value })) element.style.setProperty(property, value?.[property] ?? '');
    } else if (name === 'value' || name === 'draw' || name.startsWith('on')) {
      if (Reflect.get(element, name) !== value) Reflect.set(element, name, value);
    } else if (value === undefined || value === null || (value === false && !name.startsWith('aria-'))) {
      element.removeAttribute(name);
    } else {
      element.setAttribute(name, value);
    }
  }
}

/** Joins the names whose conditions hold. @param {Record<string, unknown>} conditions */
export const classes = (conditions) => Object.keys(conditions).filter((name) => conditions[name]).join(' ');

/** Returns a function that has `work` done before the next frame, once however often it is called. @param {() => void} work */
export function eachFrame(work) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      work();
    });
  };
}

/** @type {() => void} */
let drawApp = () => {};

/** Whatever changes what a view would show calls this. */
export const redraw = eachFrame(() => drawApp());

/** @param {Element} root @param {() => Child} view */
export function mount(root, view) {
  drawApp = () => render(root, view());
  redraw();
}
