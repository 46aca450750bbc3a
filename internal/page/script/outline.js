// Keeps the document's outline current, and tells the host how it differs from the last one.
//
// A change is walked together with its neighbourhood, which covers what CSS does
// to siblings and parents; a small page is all one neighbourhood. Beyond that, a
// sweep that costs a fraction of a walk finds what no mutation shows.

import { end, roots, takeChanges, touch, watch } from './activity.js';
import { encloses, focused, hovered, inViewport, lineage, nearest, parentOf, shadowOf } from './dom.js';
import { joinText } from './lines.js';
import { animatedElements, beginLooks, visibilityOf } from './looks.js';
import { forgetLabels } from './names.js';
import { forgetItems, issued, plainItemOf } from './refs.js';
import { modal, survey } from './sight.js';
import { allSheetsKnown, followsRules, restyled, restyledFromAfar, scanSheets } from './styles.js';
import { quote } from './text.js';
import { CLEAN, entries, probe, walk, WHOLE, WITHIN } from './walk.js';

/**
 * @typedef {import('./lines.js').Line} Line
 * @typedef {import('./walk.js').Entry} Entry
 */

/** The most elements in a neighbourhood. */
const neighbourhood = 120;
/** A page of up to this many elements is always walked whole. */
const smallPage = 200;
const cheapWalk = 3000;
/** About how long the host goes on asking after a walk. */
const answerMs = 20;

/** The last outline, in order. @type {Line[]} */
export let outline = [];
let version = 1;
let rootSight = 0;
/** What had the focus and the pointer at the last walk. @type {(Element | null)[]} */
let pointedAt = [];
/** The element in which the host should look for new listeners and closed roots. @type {Element | null} */
let scope = null;
/** Whether the last mark met an element that no walk has. */
export let grown = false;
/** What was being animated at the last sweep. @type {Set<Element | null>} */
let animatedBefore = new Set();

/** Marks what the next walk must visit, and returns the element around it, if there is any.
 * @param {'changes' | 'glance' | 'thorough' | 'afresh'} how thorough is afresh, unless the page is large and its style sheets are all known */
export function mark(how) {
  const top = document.documentElement;
  if (!top) return null;
  watch(document);
  forgetLabels();
  const now = [focused(), hovered()];
  for (const [i, el] of now.entries()) {
    if (el !== pointedAt[i]) for (const changed of [el, pointedAt[i]]) if (changed) touch(changed, false);
  }
  pointedAt = now;

  const changes = takeChanges();
  grown = !changes || changes.keys().some((node) => node instanceof Element && !entries.has(node));
  const sheetEdited = [...(changes?.keys() ?? [])].some((node) => (node instanceof Text ? node.parentNode : node) instanceof HTMLStyleElement);
  const modalBefore = modal?.el;
  rootSight = survey(roots());
  const root = entries.get(top);
  const small = !root || root.size <= smallPage;
  const afresh = how === 'afresh' || (how === 'thorough' && (!root || root.size <= cheapWalk || !allSheetsKnown()));
  if (restyled(sheetEdited) || afresh || small || !changes || modal?.el !== modalBefore || !followsRules()) {
    markAround(top, true);
    return (scope = top);
  }
  for (const [node, whole] of changes) markAround(node, whole);
  for (const el of restyledFromAfar()) markAround(el, true);
  const animated = animatedElements();
  sweep(root, allSheetsKnown() && roots().length === 1 ? animated.union(animatedBefore) : null);
  animatedBefore = animated;
  // A listener can be added anywhere without a trace.
  return how === 'thorough' ? top : scope;
}

/** @param {Node} node @param {boolean} whole */
function markAround(node, whole) {
  const parent = node instanceof ShadowRoot ? node : node.parentNode;
  const el = node instanceof Element ? node : parent instanceof ShadowRoot ? parent.host : node.parentElement;
  const known = el?.isConnected ? nearest(el, (at) => entries.has(at)) : null;
  let entry = known && entries.get(known);
  if (!known || !entry) return;
  // A host's children are drawn wherever its slots are.
  whole = (whole && known === node) || Boolean(shadowOf(known)) || entry.size <= neighbourhood;
  if (whole) entry.change = WHOLE;
  for (const at of lineage(known)) {
    const outer = entries.get(at);
    if (!outer) continue;
    const near = outer.size <= neighbourhood;
    if (near) entry = outer;
    else if (outer.change !== CLEAN) break;
    outer.change = near || outer.change === WHOLE ? WHOLE : WITHIN;
  }
  // Looking through a large part of the page is worth it only for elements that are new.
  const marked = entry.el;
  const around = (scope?.isConnected && nearest(scope, (at) => encloses(at, marked))) || marked;
  const fresh = node instanceof Element && (known !== node || !entries.get(node)?.visibility);
  if (fresh || !scope || (entries.get(around)?.size ?? 0) <= cheapWalk) scope = around;
}

/** @param {Entry} entry
 * @param {Set<Element | null> | null} fading the only elements that can fade unnoticed, if the style sheets tell of the rest */
function sweep(entry, fading) {
  if (entry.change === WHOLE) return;
  const { el, children } = entry;
  // An element that is no longer drawn takes its children with it, so they can tell.
  const changed = fading && entry.visibility === 3 && !fading.has(el)
    ? !children[0]?.visibility && !el.checkVisibility()
    : visibilityOf(el) !== entry.visibility;
  if (changed || (entry.probe && probe(entry) !== entry.probed)) {
    markAround(nearest(el, (at) => !parentOf(at) || parentOf(at)?.checkVisibility()) ?? el, true);
  } else {
    for (const child of children) sweep(child, fading);
  }
}

/** Takes in what the host has learnt since mark. */
function markAdopted() {
  const changes = takeChanges();
  for (const [node, whole] of changes ?? [[document.documentElement, true]]) markAround(node, whole);
}

/** Walks what is marked. The result has a row for each line: its key, depth, role, name, ref,
 * states and item, with tabs between. A row "=", start, count stands for lines of the last outline.
 * @param {number} known the version that the host holds
 * @param {boolean} share whether alike elements may share a reading of their style */
export function observe(known, share = true) {
  const top = document.documentElement;
  markAdopted();
  forgetLabels();
  forgetItems();
  beginLooks(share);
  const whole = entries.get(top)?.change !== WITHIN && scope === top;
  const root = top && walk(top, null, null, rootSight, false);
  // Walking may have found shadow roots, and a modal in one.
  const modalBefore = modal?.el;
  rootSight = survey(roots());
  if (root && modal?.el !== modalBefore) walk(top, null, null, rootSight, true);
  const lines = root ? joinText(root.pieces, top, root.id) : [];
  if (root && whole && root.size > smallPage) {
    restyledFromAfar();
    // The next look will need the sheets. They are read once this answer is out, while a model thinks.
    setTimeout(scanSheets, answerMs);
  }
  scope = null;
  end();

  /** @type {string[]} */
  const rows = [];
  let [start, count] = [0, 0];
  const flush = () => {
    if (count) rows.push(`=\t${start}\t${count}`);
    count = 0;
  };
  outline = [];
  const emit = (/** @type {Line} */ l, /** @type {number} */ depth) => {
    if (l.sentIn === known && known === version && l.depth === depth) {
      if (l.index !== start + count) flush();
      if (!count++) start = l.index;
    } else {
      flush();
      const item = l.ref ? plainItemOf(l.el) : '';
      rows.push(`${l.key}\t${depth}\t${l.role}\t${l.name && quote(l.name)}\t${l.ref}\t${l.states}\t${item && quote(item)}`);
    }
    l.sentIn = version + 1;
    l.index = outline.push(l) - 1;
    l.depth = depth;
    for (const child of l.children) emit(child, depth + 1);
  };
  for (const l of lines) emit(l, 0);
  flush();
  return { version: ++version, issued, title: document.title, rows: rows.join('\n') };
}

/** The positions in the outline of the lines that are in the viewport. */
export function inView() {
  /** @type {number[]} */
  const seen = [];
  /** What lies out of view with all its lines. @type {Line | null} */
  let passed = null;
  /** @type {Map<Element, DOMRect>} */
  const boxes = new Map();
  const size = { innerWidth, innerHeight };
  for (const [i, l] of outline.entries()) {
    if (passed && l.depth > passed.depth) continue;
    const r = boxes.get(l.el) ?? l.el.getBoundingClientRect();
    boxes.set(l.el, r);
    const within = inViewport(r, size);
    passed = !within && /^(row|listitem)$/.test(l.role) ? l : null;
    // A tall block is in view for long, and says nothing about which of its lines are.
    if (within && r.height < 2 * size.innerHeight && r.width > 0) seen.push(i);
  }
  return seen;
}

/** The positions in the outline of the lines inside el. @param {Element} el */
export function linesIn(el) {
  const inside = outline.flatMap((l, i) => (encloses(el, l.el) ? i : []));
  if (inside.length) return inside;
  // Its text has been joined into a neighbour's line.
  const text = el.textContent?.trim() ?? '';
  const holder = outline.findLastIndex((l) => l.name.includes(text) && encloses(l.el.parentElement ?? l.el, el));
  return text && holder >= 0 ? [holder] : [];
}
