// What the host can call. It lives in an isolated world, out of the page's reach.

import { begin, isUntouched, roots, settle, touch } from './activity.js';
import { aim, current, describe, disarm, frameObstacle, pointerArrived, unusable } from './aim.js';
import { arrivals, hideCaret, storageAreas } from './artifacts.js';
import { awaitText, contentOfField, offerPaste, placeCaret, tookText } from './caret.js';
import { childrenOf, closedRoots, contentRects, elementAt, encloses, focused, frameIds, inViewport, isShown, listening, nearest, nextFrame } from './dom.js';
import { choose, endSubmit, field, insertSecret, inspect, leaveOthers, pick, prepare, readBack, selectAll } from './fields.js';
import { factsOf, hiddenControls, lineFacts } from './nodes.js';
import { grown, inView, linesIn, mark, observe, outline } from './outline.js';
import { serialise } from './read.js';
import { elementOf, issued, refOf } from './refs.js';
import { isControl } from './roles.js';
import { scroll } from './scroll.js';
import { beDiscreet, confessAll, exposedFields, notice, seat, takesSecret, unseat } from './secrets.js';
import { attributesIn, blindTo } from './selectors.js';
import { bare } from './text.js';
import { refName, standsFor } from './walk.js';

/** The element in which the host last looked for listeners and closed roots. @type {Element | null} */
let hostScope = null;

/** Gives an element that was found by text or selector a ref to act on. @param {Element} el */
function adoptTarget(el) {
  refOf(el, refName(el), null);
  return describe(el);
}

/** The innermost element of a line that holds the text. @param {number} index @param {string} text */
function holderOf(index, text) {
  const l = outline[index];
  if (isControl(standsFor(l.el)) || (l.ref && bare(l.name) === bare(text))) return l.el;
  const holds = (/** @type {Node} */ node) =>
    node instanceof Element && !isControl(node) && isShown(node) && bare(node.textContent ?? '').includes(bare(text));
  // Cells that share a line belong to their row.
  /** @type {Element} */
  let el = holds(l.el) ? l.el : (nearest(l.el.parentElement, holds) ?? l.el);
  for (let inner = childrenOf(el).find(holds); inner instanceof Element; inner = childrenOf(el).find(holds)) el = inner;
  return el;
}

/** Calls use with a ref's element, or answers null if the ref is stale.
 * @template T @param {number} id @param {(el: Element) => T} use */
function withElement(id, use) {
  const el = current(id);
  return el && use(el);
}

/** @param {Element} el */
function boxOf(el) {
  const { x, y, width, height } = el.getBoundingClientRect();
  return { x, y, width, height };
}

const verdicts = { disarm, endSubmit, readBack };

export const api = {
  ...verdicts,
  aim, attributesIn, beDiscreet, begin, choose, confessAll, current, field, frameObstacle, inView, insertSecret, inspect,
  leaveOthers, nextFrame, notice, pick, pointerArrived, prepare, seat, selectAll, settle, unseat,
  awaitText, contentOfField, hiddenControls, lineFacts, offerPaste, placeCaret, tookText,

  /** Marks what has changed. Returns the element around it, or true if the host holds that one. If the host is
   * unlikely to find anything there, it walks at once and returns that as JSON.
   * @param {Parameters<typeof mark>[0]} how @param {boolean} held whether the host still holds its scope
   * @param {number} known the version that the host holds @param {boolean} hasty whether it may walk before the host has searched */
  mark(how, held, known, hasty) {
    const around = mark(how);
    const same = held && around === hostScope;
    if (around && !(same && hasty && !grown)) return same || (hostScope = around);
    return JSON.stringify({ ...observe(known, how !== 'afresh'), unsearched: around !== null });
  },

  /** Walks, having taken in what only the browser can see.
   * @param {number} known @param {boolean} share @param {...Node} nodes closed roots, and elements with listeners */
  observe(known, share, ...nodes) {
    for (const node of nodes) {
      if (node instanceof ShadowRoot) closedRoots.set(node.host, node);
      else if (node instanceof Element) listening.add(node);
      touch(node, node instanceof ShadowRoot);
    }
    return observe(known, share);
  },

  /** Gives the verdict on an action's last input and, unless that failed, whether the next frame was the end of it.
   * Most actions take no longer, and then the host need not ask.
   * @param {number} patienceMs @param {keyof typeof verdicts} name @param {string} text */
  async conclude(patienceMs, name, text) {
    const verdict = verdicts[name](text);
    const failed = verdict !== null && ('blocked' in verdict || verdict.verdict === 'refused');
    return { verdict, over: !failed && await settle(patienceMs, false, 1) };
  },

  /** @param {Element} el @param {string} id */
  adoptFrame(el, id) {
    frameIds.set(el, id);
    touch(el, true);
  },

  /** @param {number} index a position in the outline */
  elementOn: (index) => outline[index].el,

  /** How many closed roots are known in the host's scope. */
  closedInScope: () => roots().filter((root) => root instanceof ShadowRoot && root.mode === 'closed' && hostScope && encloses(hostScope, root.host)).length,

  /** The select that holds a native option. @param {number} id */
  selectOf(id) {
    const select = current(id)?.closest('select');
    return { found: select ? [adoptTarget(select)] : [], issued };
  },

  /** What the element of a stale ref shows now, if it is still there. @param {number} id */
  successor(id) {
    const el = elementOf(id);
    return { found: el && isShown(el) ? [adoptTarget(el)] : [], issued };
  },

  /** @param {number[]} indexes positions in the outline @param {string} text */
  targetsAt: (indexes, text) => ({ found: [...new Set(indexes.map((i) => holderOf(i, text)))].map(adoptTarget), issued }),

  /** @param {number} index a position in the outline */
  targetOn: (index) => ({ found: [adoptTarget(outline[index].el)], issued }),

  /** Hidden matches count only if there is no other, so that a hidden file input can be named.
   * @param {string} selector @param {number} most @param {string[] | null} secrets values of attributes that it must not see
   * @param {boolean} asRead find nothing unless the page is as it was last read */
  targetsBy(selector, most, secrets, asRead) {
    if (asRead && !isUntouched()) return {};
    try {
      document.createDocumentFragment().querySelector(selector);
      if (secrets) selector = blindTo(selector, secrets);
    } catch {
      return { invalid: true };
    }
    const all = roots().flatMap((root) => [...root.querySelectorAll(selector)]);
    const shown = all.filter(isShown);
    const found = (shown.length ? shown : all).slice(0, most);
    return { found: found.map((el) => (shown.length ? adoptTarget(el) : { ...adoptTarget(el), name: '' })), hidden: !shown.length, issued };
  },

  /** @param {number} x @param {number} y */
  describeAt(x, y) {
    const el = elementAt(x, y);
    begin(el);
    return el && x < innerWidth && y < innerHeight ? describe(nearest(el, isControl) ?? el) : null;
  },

  /** The frame that has the focus, if it is not this one, and whether what has it takes a secret. */
  focusing() {
    const el = focused();
    begin(el);
    return { frame: (el && frameIds.get(el)) ?? '', secret: el !== null && takesSecret(el, '') };
  },

  /** Moves the focus to a ref, or says why it stays. @param {number} id */
  focusOn(id) {
    const el = current(id);
    const obstacle = el ? unusable(el, true) : { blocked: 'stale' };
    if (obstacle || !(el instanceof HTMLElement || el instanceof SVGElement)) return obstacle ?? { blocked: 'unfocusable' };
    begin(el);
    el.focus();
    return encloses(el, focused()) ? null : { blocked: 'unfocusable' };
  },

  /** @param {number} id @param {boolean} mustBeEnabled */
  obstacle(id, mustBeEnabled) {
    const el = current(id);
    return el ? unusable(el, mustBeEnabled) : { blocked: 'stale' };
  },

  /** @param {number} id */
  linesIn: (id) => withElement(id, linesIn),

  /** @param {number} id */
  factsOfRef: (id) => withElement(id, factsOf),

  /** @param {number} id 0 for the whole document @param {import('./read.js').Format} format */
  serialise: (id, format) => (id ? withElement(id, (el) => serialise(el, format)) : serialise(document.documentElement, format)),

  /** @param {number} id 0 for no target @param {string} direction */
  scroll: (id, direction) => (id ? withElement(id, (el) => scroll(el, direction)) : scroll(null, direction)),

  /** Scrolls an element into view and returns its box. @param {number} id */
  reveal: (id) => withElement(id, (el) => {
    el.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
    return boxOf(el);
  }),

  /** The boxes of the lines that have refs. @param {boolean} everywhere not only those that can be seen now */
  refBoxes: (everywhere) => outline.flatMap((l) => {
    const r = l.ref ? l.el.getBoundingClientRect() : null;
    const exposed = () => r && inViewport(r) && nearest(elementAt(r.x + r.width / 2, r.y + r.height / 2), (el) => el === l.el || el.localName === 'label');
    return r?.width && (everywhere || exposed()) ? { ref: l.ref, ...boxOf(l.el) } : [];
  }),

  /** The boxes that show a secret. @param {number[]} indexes positions in the outline of the lines that were masked */
  exposedBoxes: (indexes) => [
    ...exposedFields().map(boxOf),
    ...indexes.flatMap((i) => [boxOf(outline[i].el), ...contentRects(outline[i].el).map((r) => r.toJSON())]),
  ],

  arrivals,
  hideCaret,
  storageAreas,

  density: () => devicePixelRatio,
  size: () => ({ width: innerWidth, height: innerHeight }),
};
