// Finds the point at which a person would touch an element, or what is in the way.

import { begin, lastScrolled, lastSettled, styleChanges } from './activity.js';
import { contentRects, elementAt, encloses, frameIds, isShown, lineage, nearest, nextFrame, parentOf } from './dom.js';
import { forgetLabels, labelsOf, nameOf } from './names.js';
import { elementOf, isAsSeen, knownRef } from './refs.js';
import { isControl, roleOf } from './roles.js';
import { isDisabled } from './states.js';
import { quote, shorten, squeeze } from './text.js';
import { refName, standsFor } from './walk.js';

/**
 * @typedef {{role: string, name: string, ref: number}} Description The name is quoted.
 * @typedef {{blocked: string, by?: Description}} Obstacle
 * @typedef {{x: number, y: number}} Point
 */

/** @param {Element} el @returns {Description} */
export function describe(el) {
  const subject = standsFor(el);
  const role = roleOf(subject);
  const shown = el instanceof HTMLElement && !isControl(subject) && el.checkVisibility({ opacityProperty: true }) ? el.innerText : '';
  const name = shorten(nameOf(subject, role) || squeeze(shown), 60);
  return { role: role || (name ? '' : 'element'), name: name && quote(name), ref: knownRef(el) };
}

/** The element of a ref, unless the ref is stale. @param {number} id */
export function current(id) {
  forgetLabels();
  const el = elementOf(id);
  return el && isAsSeen(el, refName(el)) ? el : null;
}

/** Why el takes no input wherever it is. @param {Element} el @param {boolean} mustBeEnabled @returns {Obstacle | null} */
export function unusable(el, mustBeEnabled) {
  const dialog = document.querySelector(':modal') && nearest(elementAt(0, 0), (at) => at.matches(':modal'));
  if (dialog && !encloses(dialog, el)) return { blocked: 'behind', by: describe(dialog) };
  if (nearest(el, (at) => at.hasAttribute('inert') || at === dialog) !== (dialog ?? null)) return { blocked: 'inert' };
  if (!isShown(el) && getComputedStyle(el).display !== 'contents') return { blocked: 'hidden' };
  return mustBeEnabled && isDisabled(standsFor(el)) ? { blocked: 'disabled' } : null;
}

/** Whether an event on hit counts as one on el. @param {Element} el @param {Element | null} hit */
function serves(el, hit) {
  if (!hit) return false;
  if (encloses(el, hit)) return true;
  const label = nearest(hit, (at) => at instanceof HTMLLabelElement || isControl(at));
  if (label instanceof HTMLLabelElement && label.control === el) return true;
  // Text that lets the pointer through is part of what lies under it.
  if (!isControl(el)) return getComputedStyle(el).pointerEvents === 'none' && encloses(hit, el) && hit === parentOf(el);
  // A field is often drawn by a small sibling that lies on top of it.
  const box = el.parentElement;
  return el instanceof HTMLInputElement && !label && box !== null && box !== document.body && box !== hit && box.contains(hit) &&
    box.getBoundingClientRect().height < 80 && hit.getBoundingClientRect().height < 80;
}

const samples = [[0.5, 0.5], [0.25, 0.5], [0.75, 0.5], [0.5, 0.2], [0.5, 0.8], [0.05, 0.5], [0.95, 0.5], [0.1, 0.1], [0.9, 0.9]];

/** @param {Element} el @returns {Point | Obstacle} */
function pointOn(el) {
  const sized = (/** @type {DOMRect} */ r) => r.width > 0 && r.height > 0;
  let boxes = [...el.getClientRects()].filter(sized);
  // The middle of a wide block is often not on its words.
  if (!boxes.length || (!isControl(el) && !el.childElementCount)) boxes = [...contentRects(el).filter(sized), ...boxes];
  boxes = [...boxes.slice(0, 8), ...labelsOf(el).flatMap((label) => [...label.getClientRects()].filter(sized))];

  /** @type {Point | Obstacle} */
  let best = { blocked: boxes.length ? 'offscreen' : 'hidden' };
  for (const r of boxes) {
    const [left, top] = [Math.max(r.left, 0), Math.max(r.top, 0)];
    const [width, height] = [Math.min(r.right, innerWidth) - left, Math.min(r.bottom, innerHeight) - top];
    for (const [across, down] of width > 0 && height > 0 ? samples : []) {
      const point = { x: left + width * across, y: top + height * down };
      const hit = elementAt(point.x, point.y);
      if (serves(el, hit)) {
        // A point on a control within el would press that control instead.
        if (!encloses(el, hit) || nearest(hit, (at) => at === el || isControl(at)) === el) return point;
        if ('blocked' in best) best = point;
      } else if (hit && 'blocked' in best && !best.by) {
        best = coveredBy(hit, el);
      }
    }
  }
  return best;
}

/** @param {Element} hit @param {Element} el @returns {Obstacle} */
function coveredBy(hit, el) {
  if (encloses(hit, el)) return { blocked: getComputedStyle(el).pointerEvents === 'none' ? 'unclickable' : 'offscreen' };
  const layers = [...lineage(hit)].filter((at) => !encloses(at, el));
  return { blocked: 'covered', by: describe(layers.findLast((at) => /fixed|absolute|sticky/.test(getComputedStyle(at).position)) ?? hit) };
}

/** Whether el changes place from this frame to the next. The frame is waited for only if something may be moving it.
 * @param {Element} el */
async function isMoving(el) {
  const recently = Math.max(lastSettled, performance.now() - 100);
  const chain = new Set(lineage(el));
  const animations = [...chain].flatMap((at) => at.getAnimations()).filter(({ playState, effect }) =>
    playState === 'running' && effect instanceof KeyframeEffect && effect.getComputedTiming().endTime !== Infinity &&
    effect.getKeyframes().some((frame) => /left|right|top|bottom|transform|translate|scale|margin|width|height/i.test(Object.keys(frame).filter((key) => !/color/i.test(key)).join())));
  if (animations.length) return true;
  if (lastScrolled < recently && ![...chain].some((at) => (styleChanges.get(at) ?? -Infinity) > recently)) return false;
  const before = el.getBoundingClientRect();
  await nextFrame();
  await nextFrame();
  const after = el.getBoundingClientRect();
  return Math.hypot(after.x - before.x, after.y - before.y) > 0.5;
}

/** @type {ScrollLogicalPosition[]} */
const alignments = ['center', 'end', 'start'];

/** Scrolls until el can be touched, or leaves everything as it was. @param {Element} el @param {number} turn */
function reveal(el, turn) {
  const places = [...lineage(el)].map((pane) => ({ pane, left: pane.scrollLeft, top: pane.scrollTop }));
  const boxed = el.getClientRects().length ? el : (el.firstElementChild ?? parentOf(el) ?? el);
  /** @type {Point | Obstacle} */
  let found = { blocked: 'offscreen' };
  for (let i = 0; i < alignments.length && 'blocked' in found; i++) {
    boxed.scrollIntoView({ block: alignments[(turn + i) % alignments.length], inline: 'center', behavior: 'instant' });
    found = pointOn(el);
  }
  if ('blocked' in found) for (const { pane, left, top } of places) pane.scrollTo({ left, top, behavior: 'instant' });
  return found;
}

/** Checks that el is there, usable, still and on top, and returns where to touch it.
 * @param {number} id @param {{enabled: boolean, press: boolean, scroll: number}} how a scroll above 0 scrolls even if el is in view here
 * @returns {Promise<Obstacle | (Point & {scrolled: boolean})>} */
export async function aim(id, how) {
  const el = current(id);
  if (!el) return { blocked: 'stale' };
  const obstacle = unusable(el, how.enabled);
  if (obstacle) return obstacle;
  if (await isMoving(el)) return { blocked: 'moving' };
  let found = pointOn(el);
  const scrolled = how.scroll > 0 || 'blocked' in found;
  if (scrolled) {
    found = reveal(el, Math.max(how.scroll - 1, 0));
    if ('blocked' in found) return found;
    // Scrolling can pin a header, or make a list reuse the element.
    await nextFrame();
    if (!current(id)) return { blocked: 'stale' };
    found = pointOn(el);
  }
  if ('blocked' in found) return found;
  begin(el);
  if (how.press) arm(el);
  return { ...found, scrolled };
}

/** What keeps a point of this document from reaching a child frame. @param {string} frameId @param {Point} point */
export function frameObstacle(frameId, { x, y }) {
  begin();
  const hit = elementAt(x, y);
  if (hit && frameIds.get(hit) === frameId) return null;
  const frame = document.elementsFromPoint(x, y).find((el) => frameIds.get(el) === frameId);
  if (hit && frame) return coveredBy(hit, frame);
  const dialog = nearest(hit, (at) => at.matches(':modal'));
  return dialog ? { blocked: 'behind', by: describe(dialog) } : { blocked: 'offscreen' };
}

const pressEvents = ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'auxclick', 'dblclick', 'contextmenu'];

/** @type {{stop: AbortController, verdict: Obstacle | 'landed' | null} | null} */
let lookout = null;

/** Watches the coming press. The pointer's arrival can itself open a layer over el; such a press is
 * kept from the page. @param {Element} el */
function arm(el) {
  disarm();
  /** @type {NonNullable<typeof lookout>} */
  const mine = (lookout = { stop: new AbortController(), verdict: null });
  const options = { capture: true, signal: mine.stop.signal };
  for (const type of pressEvents) {
    addEventListener(type, (event) => {
      if (!event.isTrusted || !(event instanceof MouseEvent)) return;
      if (!mine.verdict) {
        const hit = elementAt(event.clientX, event.clientY);
        if (!el.isConnected || !isAsSeen(el)) mine.verdict = { blocked: 'stale' };
        else mine.verdict = serves(el, hit) ? 'landed' : hit ? coveredBy(hit, el) : { blocked: 'offscreen' };
      }
      if (mine.verdict === 'landed') return;
      event.preventDefault();
      event.stopImmediatePropagation();
    }, options);
  }
}

/** Whether the pointer has reached this document. */
export const pointerArrived = () => document.documentElement.matches(':hover');

/** Ends the watch, and returns what took the press instead, if anything did. */
export function disarm() {
  const verdict = lookout?.verdict;
  lookout?.stop.abort();
  lookout = null;
  return verdict && verdict !== 'landed' ? verdict : null;
}
