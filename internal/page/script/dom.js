// The flat tree: the DOM as it is rendered, with shadow roots and slots resolved.

/** Closed roots, which only the browser can hand over. @type {WeakMap<Element, ShadowRoot>} */
export const closedRoots = new WeakMap();

/** Elements that listen for the pointer, which only the browser knows. @type {WeakSet<Element>} */
export const listening = new WeakSet();

/** The id of the frame that each iframe holds. @type {WeakMap<Element, string>} */
export const frameIds = new WeakMap();

/** Makes a function of a member. It reads past a form's fields, which shadow members by name as <input name="children">
 * does, and it is quicker than looking the member up on nodes of every class.
 * @template {Node} N @template {keyof N} K @param {N} prototype @param {K} name @returns {(node: N) => N[K]} */
const reader = (prototype, name) => Function.prototype.call.bind(/** @type {Function} */ (Object.getOwnPropertyDescriptor(prototype, name)?.get));

export const tagOf = reader(Element.prototype, 'localName');
export const firstElementIn = reader(Element.prototype, 'firstElementChild');
const lastElementIn = reader(Element.prototype, 'lastElementChild');
const elementBefore = reader(Element.prototype, 'previousElementSibling');
const openRootOf = reader(Element.prototype, 'shadowRoot');
const parentNodeOf = reader(Node.prototype, 'parentNode');
const firstNodeIn = reader(Node.prototype, 'firstChild');
const nodeAfter = reader(Node.prototype, 'nextSibling');

/** @param {Element} el */
export const shadowOf = (el) => openRootOf(el) ?? closedRoots.get(el);

/** @param {Node} node @returns {Element | null} */
export function parentOf(node) {
  const parent = parentNodeOf(node);
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  const closed = closedRoots.get(parent);
  const slot = closed
    ? [...closed.querySelectorAll('slot')].find((s) => s.assignedNodes().includes(node))
    : /** @type {Element | Text} */ (node).assignedSlot;
  return slot instanceof HTMLSlotElement ? slot : parent;
}

/** @param {Element} el @returns {Node[]} */
export function childrenOf(el) {
  const tag = tagOf(el);
  if (tag === 'slot' && el instanceof HTMLSlotElement) {
    const assigned = el.assignedNodes();
    if (assigned.length) return assigned;
  }
  if (tag === 'details' && el instanceof HTMLDetailsElement && !el.open) {
    return [...el.children].filter((child) => child.localName === 'summary').slice(0, 1);
  }
  const children = [];
  for (let child = firstNodeIn(shadowOf(el) ?? el); child; child = nodeAfter(child)) children.push(child);
  if (children.length > 1 && isPlaced(children[0]) && children.every(isPlaced)) return inOrderDrawn(children);
  // A table's footer is drawn last wherever it is written.
  const foot = tag === 'table' && el instanceof HTMLTableElement && el.tFoot;
  return foot ? [...children.filter((child) => child !== foot), foot] : children;
}

/** Whether a script says where node goes. @param {Node} node @returns {node is HTMLElement} */
export const isPlaced = (node) => node instanceof HTMLElement && /(^|[; ])(top|left|transform):/.test(node.getAttribute('style') ?? '') &&
  getComputedStyle(node).position === 'absolute';

/** A grid or an editor reuses its rows as it scrolls, and leaves them in any order. @param {HTMLElement[]} rows */
const inOrderDrawn = (rows) => rows.map((el) => ({ el, box: el.getBoundingClientRect() }))
  .sort((a, b) => Math.round(a.box.top - b.box.top) || a.box.left - b.box.left).map(({ el }) => el);

/** Yields el and then its ancestors. @param {Element | null} el */
export function* lineage(el) {
  for (; el; el = parentOf(el)) yield el;
}

/** The nearest of el and its ancestors that passes the test.
 * @param {Element | null} el @param {(el: Element) => unknown} test */
export function nearest(el, test) {
  while (el && !test(el)) el = parentOf(el);
  return el;
}

/** @param {Element} outer @param {Element | null} inner */
export const encloses = (outer, inner) => nearest(inner, (el) => el === outer) !== null;

/** Follows a question such as "what has the focus?" down through shadow roots.
 * @param {(root: Document | ShadowRoot) => Element | null | undefined} ask */
function innermost(ask) {
  let el = ask(document) ?? null;
  for (let root = el && shadowOf(el); root; root = el && shadowOf(el)) {
    const inner = ask(root);
    if (!inner || inner.getRootNode() !== root) break;
    el = inner;
  }
  return el;
}

export const focused = () => innermost((root) => root.activeElement);

export const hovered = () => innermost(hoveredIn);

/** Goes down from parent, since a query would try every element. @param {Document | ShadowRoot | Element} parent @returns {Element | null} */
function hoveredIn(parent) {
  let child = parent instanceof Element ? lastElementIn(parent) : parent instanceof Document ? parent.documentElement : parent.lastElementChild;
  // In quirks mode a bare :hover matches only links.
  while (child && !Element.prototype.matches.call(child, ':is(:hover)')) child = elementBefore(child);
  return child && (hoveredIn(child) ?? child);
}

/** @param {number} x @param {number} y */
export function elementAt(x, y) {
  const el = innermost((root) => root.elementFromPoint(x, y));
  if (!el || !shadowOf(el)) return el;
  // A hit on bare text that a host slots in is reported as the host.
  const under = (/** @type {DOMRect} */ r) => x >= r.left && x <= r.right && y >= r.top && y <= r.bottom;
  const text = [...el.childNodes].find((node) => node instanceof Text && contentRects(node).some(under));
  return text ? parentOf(text) : el;
}

/** The boxes of what a node holds. @param {Node} node */
export function contentRects(node) {
  const range = new Range();
  range.selectNodeContents(node);
  return [...range.getClientRects()];
}

/** @param {Element} el @param {string} attribute a list of ids @returns {Element[]} */
export function referenced(el, attribute) {
  const root = /** @type {Document | ShadowRoot} */ (el.getRootNode());
  return (el.getAttribute(attribute)?.split(/\s+/) ?? []).flatMap((id) => root.getElementById?.(id) ?? []);
}

/** The element that draws el: for an area of an image map, the image. @param {Element} el */
export function drawnBy(el) {
  const map = el instanceof HTMLAreaElement && el.closest('map');
  return (map && [...document.images].find((image) => image.useMap === `#${map.name}`)) || el;
}

/** Whether el only passes keys on to an editor or a terminal, which draws the text elsewhere. @param {Element} el */
export function isRelay(el) {
  if (!(el instanceof HTMLTextAreaElement)) return 'editContext' in el && el.editContext !== null && !el.matches(':read-write');
  const flat = (/** @type {Element | null} */ box) => box instanceof HTMLElement && Math.min(box.offsetWidth, box.offsetHeight) < 4;
  const style = getComputedStyle(el);
  return /absolute|fixed/.test(style.position) && isShown(el) &&
    (style.opacity === '0' || flat(el) || (flat(el.parentElement) && getComputedStyle(el.parentElement ?? el).overflow !== 'visible'));
}

/** Where a person points to use el: for a relay, its editor. @param {Element} el */
export const surfaceOf = (el) => (isRelay(el) && nearest(parentOf(el), (at) => Math.min(at.clientWidth, at.clientHeight) > 10)) || el;

/** @param {Element} el */
export const isShown = (el) => el.checkVisibility({ visibilityProperty: true });

/** @param {DOMRect} r @param {{innerWidth: number, innerHeight: number}} size the window's, which is slow to read */
export const inViewport = (r, size = window) => r.top < size.innerHeight && r.bottom > 0 && r.right > 0 && r.left < size.innerWidth;

/** Where scripts are off, so are timers, frame callbacks and mutation observers. */
export const scripted = !matchMedia('(scripting: none)').matches;

/** Resolves after the next frame, or soon if the browser is drawing none. @returns {Promise<void>} */
export function nextFrame() {
  if (!scripted) return Promise.resolve();
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, 100);
    requestAnimationFrame(() => {
      clearTimeout(timer);
      setTimeout(resolve);
    });
  });
}
