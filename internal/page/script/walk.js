// Turns the DOM into lines. What each element gave is kept, so that a later walk
// goes only where something has changed.

import { actedOn, watch } from './activity.js';
import { childrenOf, frameIds, isShown, listening, shadowOf } from './dom.js';
import { beyond, GAP, hasRef, isText, joinCells, joinText, line } from './lines.js';
import { nameOf } from './names.js';
import { refOf } from './refs.js';
import { controlRoles, isEditor, namedRoles, roleOf, structureRoles, words } from './roles.js';
import { BEHIND, CLIPPED, clippingOf, FADED, HAND, IN_CONTROL, showsText, sightOf } from './sight.js';
import { clueOf, statesOf } from './states.js';
import { mayGenerateText } from './styles.js';
import { generated, legible, transformed } from './text.js';

/**
 * @typedef {import('./lines.js').Line} Line
 * @typedef {import('./lines.js').Piece} Piece
 *
 * @typedef {object} Entry What the last walk found at an element.
 * @property {number} id
 * @property {Element} el
 * @property {Entry | null} parent
 * @property {Entry[]} children
 * @property {number} size elements in its subtree
 * @property {number} sight the bits that it was handed
 * @property {number} inner the bits that it handed on
 * @property {Piece[]} pieces
 * @property {0 | 1 | 2} change CLEAN, WITHIN or WHOLE
 * @property {number} visibility
 * @property {(() => string) | null} probe reads what can change with no mutation
 * @property {string} probed
 */

export const CLEAN = 0;
/** Something within has changed: visit the element, and keep its clean children. */
export const WITHIN = 1;
/** Walk the element's whole subtree again. */
export const WHOLE = 2;

/** @type {WeakMap<Element, Entry>} */
export const entries = new WeakMap();
let lastEntry = 0;

const unrendered = words('head script style noscript template defs symbol clipPath mask pattern marker');
/** Elements whose children are a fallback or a value, and not content. */
const leaves = words('iframe frame video audio canvas textarea select input img progress meter');
const cellRoles = words('cell gridcell columnheader rowheader');
const selfEvident = words('iframe video audio canvas progressbar meter');

/** One cheap reading of how visible el is, which any cause of hiding changes. @param {Element} el */
export function visibilityOf(el) {
  if (el.checkVisibility({ visibilityProperty: true, opacityProperty: true })) return 3;
  return el.checkVisibility() ? 1 + Number(isShown(el)) : 0;
}

/** @param {Element} el @param {Entry | null} parent @param {number} sight @param {boolean} afresh @returns {Entry} */
export function walk(el, parent, sight, afresh) {
  let entry = entries.get(el);
  if (!entry) {
    entry = { id: ++lastEntry, el, parent, children: [], size: 1, sight, inner: 0, pieces: [], change: WHOLE, visibility: 0, probe: null, probed: '' };
    entries.set(el, entry);
  }
  afresh ||= entry.change === WHOLE || entry.parent !== parent || entry.sight !== sight;
  if (!afresh && entry.change === CLEAN) return entry;
  entry.parent = parent;
  entry.sight = sight;
  entry.change = CLEAN;
  entry.children = [];
  entry.size = 1;
  entry.probe = null;
  entry.visibility = visibilityOf(el);
  entry.pieces = visit(entry, afresh);
  entry.probed = probe(entry);
  return entry;
}

/** @param {Entry} entry */
export const probe = (entry) => entry.probe?.() ?? '';

/** @param {Entry} entry @param {() => unknown} read */
function addProbe(entry, read) {
  const earlier = entry.probe;
  entry.probe = () => `${earlier?.()} ${read()}`;
}

/** @param {Entry} entry @param {boolean} afresh @returns {Piece[]} */
function visit(entry, afresh) {
  const { el } = entry;
  const tag = el.localName;
  if (unrendered.has(tag)) return [];
  if (tag === 'br') return entry.visibility ? ['\n'] : [];
  const style = getComputedStyle(el);
  const { display } = style;
  if (!entry.visibility) {
    addProbe(entry, () => style.display);
    if (display !== 'contents') return [];
  }

  let sight = sightOf(el, style, entry.sight);
  // An open modal escapes an inert ancestor, so such a subtree is treated as lying behind one.
  if (el.hasAttribute('inert')) sight |= BEHIND;
  const clips = style.overflow !== 'visible' && !leaves.has(tag);
  const clipping = clips ? clippingOf(el, style) : 0;
  const scrolls = () => clips && /auto|scroll/.test(style.overflowY) && el !== document.scrollingElement && el.scrollHeight > el.clientHeight + 8;
  if (clips) addProbe(entry, () => `${clippingOf(el, style)} ${scrolls()}`);
  if (sight !== entry.sight || sight & (FADED | CLIPPED)) addProbe(entry, () => `${sightOf(el, style, entry.sight)} ${style.pointerEvents}`);

  const subject = standsFor(el);
  const role = roleOf(subject);
  const control = controlRoles.has(role);
  const hand = style.cursor === 'pointer';
  const present = !(sight & (CLIPPED | BEHIND)) && (entry.visibility > 1 || style.visibility === 'visible');
  const inner = ((sight | clipping) & ~HAND) | (hand ? HAND : 0) | (control && role !== 'listbox' ? IN_CONTROL : 0);
  entry.inner = inner;
  const pieces = leaves.has(tag) ? [] : visitChildren(entry, style, inner, present && !(inner & (FADED | CLIPPED)), afresh);

  if (present && control && (!(sight & FADED) || style.pointerEvents !== 'none')) {
    return [controlLine(entry, subject, role, pieces)];
  }
  if (present && !(sight & FADED)) {
    if (el instanceof HTMLLabelElement && el.control && isShown(el.control)) return labelLines(entry, el.control, pieces);
    const invites = (hand && !(sight & (HAND | IN_CONTROL))) || el.getAttribute('draggable') === 'true';
    const responds = listening.has(el) || el.hasAttribute('onclick') || (!(sight & IN_CONTROL) && isTabStop(el, role));
    const clickable = (invites || responds) && el !== document.body && el !== document.documentElement;
    const pane = scrolls();
    if (role || clickable || pane || el.hasAttribute('aria-label')) {
      const lines = nodeLines(entry, role, joinText(pieces, el, entry.id), { clickable, invites, pane });
      if (lines) return lines;
    }
  }
  if (display === 'inline' || display === 'contents') return pieces;
  if (display.startsWith('inline')) return [GAP, ...pieces, GAP];
  const lines = joinText(pieces, el, entry.id);
  return lines.length ? lines : [GAP];
}

/** @param {Entry} entry @param {CSSStyleDeclaration} style @param {number} sight
 * @param {boolean} readable @param {boolean} afresh */
function visitChildren(entry, style, sight, readable, afresh) {
  const { el } = entry;
  const root = shadowOf(el);
  if (root) watch(root);
  else if (el.localName.includes?.('-')) addProbe(entry, () => el.matches(':defined'));

  /** @type {Piece[]} */
  const pieces = [];
  /** @type {((text: string) => string) | undefined} */
  let render;
  const decorate = (/** @type {'::before' | '::after'} */ side) => {
    const text = readable && !(sight & IN_CONTROL) && mayGenerateText(el) ? generated(el, side) : '';
    if (/[\p{L}\p{N}]/u.test(text)) pieces.push(text);
  };
  decorate('::before');
  for (const child of childrenOf(el)) {
    if (child instanceof Text) {
      const { data } = child;
      if (!readable) continue;
      if (!render && !/\S/.test(data) && !(data.includes('\n') && style.whiteSpace.startsWith('pre'))) pieces.push(GAP);
      else pieces.push((render ??= textRenderer(el, style))(data));
    } else if (child instanceof Element) {
      const found = walk(child, entry, sight, afresh);
      entry.children.push(found);
      entry.size += found.size;
      for (const piece of found.pieces) pieces.push(piece);
    }
  }
  decorate('::after');
  return pieces;
}

/** @param {Element} el @param {CSSStyleDeclaration} style @returns {(text: string) => string} */
function textRenderer(el, style) {
  if (!showsText(el, style)) return () => GAP;
  const { textTransform, whiteSpaceCollapse } = style;
  return (text) => transformed(whiteSpaceCollapse === 'collapse' ? text.replace(/\s+/g, GAP) : text, textTransform);
}

/** A label is the only handle on a box or file input that is not drawn. @param {Element} el */
export function standsFor(el) {
  const control = el instanceof HTMLLabelElement && el.control;
  return control instanceof HTMLInputElement && /checkbox|radio|file/.test(control.type) && !isShown(control) ? control : el;
}

/** @param {Element} el @param {string} role */
function isTabStop(el, role) {
  const index = el.getAttribute('tabindex');
  return index !== null && (cellRoles.has(role) || (!role && parseInt(index) >= 0));
}

/** The name that a ref remembers. A container's is empty, since its content comes and goes. @param {Element} el */
export function refName(el) {
  const subject = standsFor(el);
  const role = roleOf(subject);
  if (controlRoles.has(role)) return nameOf(subject, role);
  const text = el.childElementCount < 8 ? (el.textContent ?? '') : '';
  return text.length < 200 ? text : '';
}

/** @param {Entry} entry @param {Element} subject @param {string} role @param {Piece[]} pieces */
function controlLine(entry, subject, role, pieces) {
  const { el, id } = entry;
  const name = nameOf(subject, role);
  let children = beyond(joinText(pieces, el, id), name);
  if (el instanceof HTMLSelectElement) children = optionLines(el, id);
  else if (isEditor(el)) children = children.filter(hasRef);
  let states = statesOf(subject, role, name, true);
  if ((role === 'button' || role === 'link') && !legible(name) && !children.length) states = `${states} ${clueOf(el)}`.trim();
  // These can take their name, or their state, from far away.
  if (subject.localName !== 'a' && (subject.localName !== 'button' || subject.hasAttribute('id')) || subject.hasAttribute('aria-labelledby')) {
    addProbe(entry, () => `${standsFor(el) === el} ${nameOf(subject, role)} ${statesOf(subject, role, name, true)}`);
  }
  return line(`${id}`, el, role, name, refOf(el, name, actedOn()), states, children);
}

/** @param {HTMLSelectElement} select @param {number} id */
const optionLines = (select, id) =>
  [...select.options].flatMap((option, i) => {
    const states = [option.selected && 'selected', option.matches(':disabled') && 'disabled'].filter(Boolean).join(' ');
    return option.hidden && !option.selected ? [] : line(`${id}.${i}`, option, 'option', option.label, 0, states);
  });

/** A label's words are already in its control's name. @param {Entry} entry @param {Element} control @param {Piece[]} pieces */
function labelLines(entry, control, pieces) {
  const name = () => (isShown(control) ? nameOf(control, roleOf(control)) : '');
  addProbe(entry, name);
  return [GAP, ...beyond(joinText(pieces, entry.el, entry.id), name())];
}

/** The lines of an element that is not a control, or null if it has nothing of its own to say.
 * @param {Entry} entry @param {string} role @param {Line[]} children
 * @param {{clickable: boolean, invites: boolean, pane: boolean}} how @returns {Piece[] | null} */
function nodeLines(entry, role, children, { clickable, invites, pane }) {
  const { el, id } = entry;
  if (clickable) {
    // A listener around other controls, or around much text, is there to serve what it holds.
    const delegates = !invites && role !== 'row' && (children.length > 8 || children.some(hasRef));
    const wraps = children.length === 1 && children[0].ref > 0;
    const { width, height } = el.getBoundingClientRect();
    clickable = !delegates && !wraps && (children.length > 0 || width * height > 0);
  }
  const actionable = clickable || pane || role === 'canvas';
  let name = nameOf(el, role);
  if (el.hasAttribute('aria-labelledby')) addProbe(entry, () => nameOf(el, role));
  if (!structureRoles.has(role) && !(name && namedRoles.has(role))) {
    if (!actionable && (!name || children.length)) return null;
    role = clickable ? 'clickable' : actionable ? 'group' : 'img';
  }
  if (role === 'row') children = joinCells(children);
  // A heading that repeats the name of its dialog or region is no news, but a stray match among many lines may be.
  if (children.length < 4) children = beyond(children, name);
  if (!name && children.length === 1 && isText(children[0])) [name, children] = [children[0].name, []];

  let states = statesOf(el, role, name, actionable);
  if (pane) states = `${states} scrollable`.trim();
  if (clickable && !name && !children.length) states = `${states} ${clueOf(el)}`.trim();
  if (role === 'iframe') return [line(`${id}`, el, role, name, 0, frameIds.get(el) ?? '')];
  if (!actionable && !name && !cellRoles.has(role) && !selfEvident.has(role)) {
    if (!children.length) return [GAP];
    if (children.length === 1 && !states && /^(list|listitem|row|table)$/.test(role)) return children;
  }
  return [line(`${id}`, el, role, name, actionable ? refOf(el, refName(el), actedOn()) : 0, states, children)];
}
