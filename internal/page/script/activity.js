// Follows what the page does: which nodes change, and when an action is over.

import { encloses, lineage, nearest, nextFrame, scripted } from './dom.js';
import { passwordFields } from './secrets.js';

/** Past this many changed nodes, it is cheaper to walk everything. */
const mostChanges = 2000;
const settleMs = 500;
const animationsMs = 1000;
const spinnerMs = 1500;

/** Nodes changed since the last walk, each with whether its whole subtree is affected. @type {Map<Node, boolean>} */
let changes = new Map();
/** When each node last changed while no action was under way: it ticks by itself. @type {WeakMap<Node, number>} */
const idleChanges = new WeakMap();
/** When each element was last restyled by script. @type {WeakMap<Node, number>} */
export const styleChanges = new WeakMap();
/** @type {WeakSet<Node>} */
const watched = new WeakSet();
/** @type {WeakRef<ShadowRoot>[]} */
let shadowRoots = [];

/**
 * @typedef {object} Action
 * @property {number} began
 * @property {Set<Node>} changed
 * @property {boolean} reacted
 * @property {Promise<void> | null} quiet resolves a frame after its last input or effect
 * @property {AbortController} listeners
 */

/** The action under way. @type {Action | null} */
let action = null;
/** @type {Element | null} */
let cause = null;
/** What was around it then. @type {WeakSet<Element>} */
let aroundCause = new WeakSet();
export let lastSettled = 0;
export let lastScrolled = -Infinity;

const observer = new MutationObserver(record);

/** @param {Document | ShadowRoot} root */
export function watch(root) {
  if (watched.has(root)) return;
  watched.add(root);
  if (root instanceof ShadowRoot) shadowRoots.push(new WeakRef(root));
  observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true, attributeOldValue: true });
  root.addEventListener('scroll', () => (lastScrolled = performance.now()), { capture: true, passive: true });
}

/** The document and every shadow root that a walk has met. */
export function roots() {
  shadowRoots = shadowRoots.filter((root) => root.deref());
  return [document, ...shadowRoots.flatMap((root) => root.deref() ?? []).filter((root) => root.isConnected)];
}

/** @param {MutationRecord[]} records */
function record(records) {
  const now = performance.now();
  let reacted = false;
  for (const { type, target, attributeName, oldValue, addedNodes } of records) {
    if (attributeName) {
      if (oldValue === /** @type {Element} */ (target).getAttribute(attributeName)) continue;
      if (attributeName === 'style') styleChanges.set(target, now);
      if (attributeName === 'type' && oldValue?.toLowerCase() === 'password') passwordFields.add(/** @type {Element} */ (target));
    }
    touch(attributeName === 'slot' ? (target.parentNode ?? target) : target, type === 'attributes');
    for (const node of addedNodes) touch(node, true);
    if (!action) {
      idleChanges.set(target, now);
    } else if (!((idleChanges.get(target) ?? -Infinity) > action.began - 100)) {
      reacted = action.reacted = true;
      if (action.changed.size < mostChanges) for (const node of [target, ...addedNodes]) action.changed.add(node);
    }
  }
  if (reacted) stir();
}

/** Starts the wait for a quiet frame over. It runs while the host is still being told that its input was handled. */
function stir() {
  if (action) action.quiet = nextFrame();
}

/** Marks a node for the next walk. @param {Node} node @param {boolean} whole */
export function touch(node, whole) {
  if (changes.size < mostChanges) changes.set(node, whole || changes.get(node) === true);
}

/** Whether no node has changed since the last walk. */
export function isUntouched() {
  record(observer.takeRecords());
  return scripted && !changes.size;
}

/** Hands over the changes since the last call, or null if they are not all known. */
export function takeChanges() {
  record(observer.takeRecords());
  const taken = changes;
  changes = new Map();
  return taken.size < mostChanges && scripted ? taken : null;
}

/** Starts an action. @param {Element | null} [el] what it acts on */
export function begin(el) {
  watch(document);
  record(observer.takeRecords());
  action?.listeners.abort();
  action = { began: performance.now(), changed: new Set(), reacted: false, quiet: null, listeners: new AbortController() };
  for (const type of ['pointermove', 'pointerup', 'keyup', 'input', 'drop']) addEventListener(type, stir, { capture: true, signal: action.listeners.signal });
  cause = el ?? document.documentElement;
  aroundCause = new WeakSet(lineage(cause));
  if (el) touch(el, false);
}

/** A signal that ends with the action, so that a guard on its input never outlives it. @param {AbortController} stop ends it sooner */
export const duringAction = (stop) => AbortSignal.any([stop.signal, action?.listeners.signal ?? AbortSignal.abort()]);

/** What the action that has not been answered yet acted on. */
export const actedOn = () => cause;

/** Whether that is in outer, or was until the action took it away, as it does the field in a grid's cell. @param {Element} outer */
export const actedIn = (outer) => (cause?.isConnected ? encloses(outer, cause) : aroundCause.has(outer));

/** Ends the action: what changes from now on is the page's own doing. */
export function end() {
  action?.listeners.abort();
  action = cause = null;
  lastSettled = performance.now();
}

/** Whether the action has put this text on the page. @param {string} text */
export function produced(text) {
  record(observer.takeRecords());
  return [...(action?.changed ?? [])].some((node) => node.isConnected && node.textContent?.includes(text));
}

/** Waits for a frame in which the action has no further effect. Returns false if it ran out of frames first.
 * @param {number} patienceMs how long to wait for a first effect, if there has been none
 * @param {boolean} anew something has happened that the page cannot see, such as the end of a request
 * @param {number} frames */
export async function settle(patienceMs, anew, frames = Infinity) {
  if (!action) begin();
  const current = action;
  const start = performance.now();
  let limit = settleMs;
  if (current && anew) current.quiet = null;
  while (current && current === action && scripted) {
    if (frames-- === 0) return false;
    record(observer.takeRecords());
    const [quiet, scrolled] = [(current.quiet ??= nextFrame()), lastScrolled];
    await quiet;
    const waited = performance.now() - start;
    const stirred = current.quiet !== quiet;
    if (!stirred) current.quiet = null;
    // One animation often starts the next when it ends, as a veil does its dialog's.
    const animating = isAnimating(current.changed);
    if (animating) limit = animationsMs;
    const moving = animating || stirred || lastScrolled > scrolled;
    const expectant = !current.reacted && waited < patienceMs;
    if (!(moving && waited < limit) && !expectant && !(waited < spinnerMs && showsSpinner(current.changed))) break;
  }
  return true;
}

/** Whether something that the action showed or hid is about to finish arriving or leaving. @param {Set<Node>} changed */
function isAnimating(changed) {
  return changed.size > 0 && document.getAnimations().some((animation) => {
    const { effect } = animation;
    if (animation.playState !== 'running' || !(effect instanceof KeyframeEffect) || effect.pseudoElement) return false;
    const { endTime = 0, localTime = 0 } = effect.getComputedTiming();
    const reveals = effect.getKeyframes().some((frame) => /opacity|visibility|eight|transform/.test(Object.keys(frame).join()));
    return reveals && Number(endTime) - Number(localTime) < settleMs && nearest(effect.target, (el) => changed.has(el)) &&
      // A ripple or a tick is decoration; a veil is not.
      (/\w/.test(effect.target?.textContent ?? '') || (effect.target?.clientHeight ?? 0) > innerHeight / 2);
  });
}

const spinner = '[aria-busy=true], [role=progressbar]:not([aria-valuenow]), progress:not([value]), [class*=spinner i], [class*=loading i]';

/** Whether the action has put up a sign that more is coming. @param {Set<Node>} changed */
function showsSpinner(changed) {
  const turning = (/** @type {Element} */ el) =>
    el.checkVisibility({ visibilityProperty: true, opacityProperty: true }) &&
    (el.matches('[aria-busy=true], progress') || el.getAnimations({ subtree: true }).length > 0);
  return [...changed].some((node) => {
    if (!(node instanceof Element) || !node.isConnected) return false;
    return (node.matches(spinner) && turning(node)) || (!entered(node, changed) ? false : [...node.querySelectorAll(spinner)].some(turning));
  });
}

/** Whether el is the top of something added, rather than an old container of it. @param {Element} el @param {Set<Node>} changed */
const entered = (el, changed) => el.parentNode !== null && changed.has(el.parentNode) && changes.get(el) === true;
