// Turns the DOM into lines. What each element gave is kept, so that a later walk
// goes only where something has changed.

import { actedOn, watch } from './activity.js';
import { childrenOf, firstElementIn, frameIds, isShown, listening, shadowOf, tagOf } from './dom.js';
import { beyond, collapse, GAP, hasRef, isText, joinCells, joinText, line } from './lines.js';
import { alone, lookOf } from './looks.js';
import { nameOf } from './names.js';
import { refOf } from './refs.js';
import { controlRoles, isEditor, namedRoles, roleOf, structureRoles, words } from './roles.js';
import { ASTRAY, BEHIND, CLIPPED, clippingOf, FADED, HAND, IN_CONTROL, placesText, showsText, sightOf } from './sight.js';
import { clueOf, statesOf } from './states.js';
import { legible, quote, transformed } from './text.js';

/**
 * @typedef {import('./lines.js').Line} Line
 * @typedef {import('./lines.js').Piece} Piece
 * @typedef {import('./looks.js').Look} Look
 *
 * @typedef {object} Entry What the last walk found at an element.
 * @property {number} id
 * @property {Element} el
 * @property {Entry | null} parent
 * @property {Entry[]} children
 * @property {number} size elements in its subtree
 * @property {number} sight the bits that it was handed
 * @property {boolean} readable whether what is directly in it can be seen
 * @property {boolean} legible whether its text can, too
 * @property {boolean} simple it holds only text, all of it in its pieces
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

/** @param {Element} el @param {Entry | null} parent @param {Look | null} outer the parent's look
 * @param {number} sight @param {boolean} afresh @returns {Entry} */
export function walk(el, parent, outer, sight, afresh) {
  let entry = entries.get(el);
  if (!entry) {
    entry = {
      id: ++lastEntry, el, parent, children: [], size: 1, sight, readable: false, legible: false, simple: false,
      pieces: [], change: WHOLE, visibility: 0, probe: null, probed: '',
    };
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
  entry.readable = entry.legible = entry.simple = false;
  entry.pieces = visit(entry, outer, afresh);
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

/** @param {Entry} entry @param {Look | null} outer @param {boolean} afresh @returns {Piece[]} */
function visit(entry, outer, afresh) {
  const { el } = entry;
  const tag = tagOf(el);
  const root = shadowOf(el);
  const look = root ? alone(el, outer, true) : lookOf(el, tag, outer);
  const { display } = look;
  entry.visibility = look.visibility;
  if (unrendered.has(tag)) return [];
  if (tag === 'wbr') return [];
  if (tag === 'br') return entry.visibility ? ['\n'] : [];
  if (!entry.visibility) {
    addProbe(entry, () => getComputedStyle(el).display);
    if (display !== 'contents') return [];
  }
  if (root) watch(root);
  else if (tag.includes('-')) addProbe(entry, () => el.matches(':defined'));

  const attributed = el.hasAttributes();
  let sight = sightOf(el, look, entry.sight);
  // An open modal escapes an inert ancestor, so such a subtree is treated as lying behind one.
  if (attributed && el.hasAttribute('inert')) sight |= BEHIND;
  const clips = look.clips && !leaves.has(tag);
  if (clips) addProbe(entry, () => `${clippingOf(el, getComputedStyle(el))} ${scrolls(el)}`);
  if (sight !== entry.sight || (look.displaced && look.position !== 'relative')) addProbe(entry, () => sightOf(el, alone(el, null), entry.sight));

  const subject = tag === 'label' ? standsFor(el) : el;
  const role = subject === el ? (look.role ??= roleOf(el)) : roleOf(subject);
  const control = controlRoles.has(role);
  const present = look.visible && !(sight & (CLIPPED | BEHIND));
  let inner = (sight & ~HAND) | (look.hand ? HAND : 0) | (control && role !== 'listbox' ? IN_CONTROL : 0);
  if (clips) inner |= clippingOf(el, look.style);
  if (role === 'iframe') {
    addProbe(entry, () => isSpeck(el));
    if (isSpeck(el)) return [];
  }
  entry.readable = present && !(inner & (FADED | CLIPPED));
  const pieces = leaves.has(tag) ? [] : visitChildren(entry, look, inner, afresh, !root && holdsOnlyText(el, tag));
  // A box that is put away, off the page and shrunk to a dot, is a closed menu if it holds many controls.
  if (clips && inner & FADED && !placesText(el, sight) && pieces.filter((piece) => typeof piece !== 'string' && hasRef(piece)).length > 8) return [];

  if (tag === 'img' && entry.readable && el instanceof HTMLImageElement && el.useMap) pieces.push(...areaLines(el, entry.id));
  if (present && control) {
    if (sight & FADED) addProbe(entry, () => getComputedStyle(el).pointerEvents);
    if (!(sight & FADED) || getComputedStyle(el).pointerEvents !== 'none') return [controlLine(entry, subject, role, pieces)];
  }
  if (present && !(sight & FADED)) {
    if (tag === 'label' && el instanceof HTMLLabelElement && el.control && isShown(el.control)) return labelLines(entry, el.control, pieces);
    const invites = (look.hand && !(sight & (HAND | IN_CONTROL))) || (attributed && el.getAttribute('draggable') === 'true');
    const responds = listening.has(el) || (attributed && (el.hasAttribute('onclick') || (!(sight & IN_CONTROL) && takesKeys(el, role))));
    const clickable = (invites || responds) && tag !== 'body' && tag !== 'html';
    const pane = clips && scrolls(el);
    if (role || clickable || pane || (attributed && el.hasAttribute('aria-label'))) {
      const lines = nodeLines(entry, role, joinText(pieces, el, entry.id), { clickable, invites, pane });
      if (lines) return lines;
    }
  }
  if (display === 'inline' || display === 'contents') return pieces;
  if (display.startsWith('inline')) return [GAP, ...pieces, GAP];
  const lines = joinText(pieces, el, entry.id);
  return lines.length ? lines : [GAP];
}

/** @param {Element} el */
const isSpeck = (el) => Math.min(el.clientWidth, el.clientHeight) < 3 || !placesText(el, ASTRAY);

/** @param {Element} el */
const scrolls = (el) =>
  el.scrollHeight > el.clientHeight + 8 && el !== document.scrollingElement && /auto|scroll/.test(getComputedStyle(el).overflowY);

/** @param {Entry} entry @param {Look} look @param {number} sight @param {boolean} afresh @param {boolean} onlyText */
function visitChildren(entry, look, sight, afresh, onlyText) {
  const { el } = entry;
  /** @type {Piece[]} */
  const pieces = [];
  const [before, after] = entry.readable ? look.decorations : ['', ''];
  if (before && !(sight & IN_CONTROL) && wordy.test(before)) pieces.push(before);
  let simple = entry.readable && !before && !after;
  // A handle on a text node is dear, and most are their element's only child.
  for (const child of onlyText ? [el.textContent ?? ''] : childrenOf(el)) {
    if (child instanceof Element) {
      const found = walk(child, entry, look, sight, afresh);
      entry.children.push(found);
      entry.size += found.size;
      simple &&= sight & IN_CONTROL ? found.simple && addsOnlyText(child) : false;
      for (const piece of found.pieces) pieces.push(piece);
    } else if (entry.readable && child && (typeof child === 'string' || child instanceof Text)) {
      const data = typeof child === 'string' ? child : child.data;
      if (!look.render && !/[^ \n\t]/.test(data) && !look.open && look.style.whiteSpaceCollapse === 'collapse') {
        pieces.push(GAP);
        continue;
      }
      look.render ??= textRenderer(look);
      entry.legible ||= look.render !== unreadable && placesText(el, sight);
      simple &&= entry.legible;
      pieces.push(entry.legible ? look.render(data) : GAP);
    }
  }
  if (after && !(sight & IN_CONTROL) && wordy.test(after)) pieces.push(after);
  entry.simple = simple;
  return pieces;
}

/** @param {Element} el @param {string} tag */
const holdsOnlyText = (el, tag) => tag !== 'slot' && tag !== 'details' && !firstElementIn(el);

/** @param {Element} el */
const addsOnlyText = (el) => el instanceof HTMLElement && el.localName !== 'wbr' && !roleOf(el) && el.getAttributeNames().every((name) => name === 'class' || name === 'style');

const wordy = /[\p{L}\p{N}]/u;
const unreadable = () => GAP;

/** @param {Look} look @returns {(text: string) => string} */
function textRenderer(look) {
  if (!showsText(look)) return unreadable;
  const { textTransform, whiteSpaceCollapse } = look.style;
  return (text) => transformed(whiteSpaceCollapse === 'collapse' ? collapse(text) : text, textTransform);
}

/** A label is the only handle on a box or file input that is not drawn. @param {Element} el */
export function standsFor(el) {
  const control = el instanceof HTMLLabelElement && el.control;
  return control instanceof HTMLInputElement && /checkbox|radio|file/.test(control.type) && !isShown(control) ? control : el;
}

/** Whether the keyboard can reach el, and it is more than decoration. @param {Element} el @param {string} role */
function takesKeys(el, role) {
  const index = el.getAttribute('tabindex');
  if (index === null || /^(none|presentation|separator)$/.test(el.getAttribute('role') ?? '')) return false;
  return cellRoles.has(role) || ((!role || role === 'listitem') && (parseInt(index) >= 0 || el.hasAttribute('aria-haspopup')));
}

/** The name that a ref remembers. A container's is empty, since its content comes and goes. @param {Element} el */
export function refName(el) {
  const subject = standsFor(el);
  const role = roleOf(subject);
  if (controlRoles.has(role)) return nameOf(subject, role);
  const text = el.childElementCount < 8 && !/grid$|^(table|tree|main|log)$/.test(role) ? (el.textContent ?? '') : '';
  return text.length < 200 ? text : '';
}

/** @param {Entry} entry @param {Element} subject @param {string} role @param {Piece[]} pieces */
function controlLine(entry, subject, role, pieces) {
  const { el, id } = entry;
  const content = withoutFace(joinText(pieces, el, id), el);
  const plain = entry.simple && subject === el && content.length === 1 && isText(content[0]);
  const name = nameOf(subject, role, plain ? content[0].name : undefined);
  let children = beyond(content, name);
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

/** A control's only content, where a click on the control lands, is no target of its own, whatever it listens for.
 * @param {Line[]} content @param {Element} control */
function withoutFace(content, control) {
  const [face] = content;
  if (content.length !== 1 || face.role !== 'clickable') return content;
  const [outer, inner] = [control.getBoundingClientRect(), face.el.getBoundingClientRect()];
  const [x, y] = [outer.x + outer.width / 2, outer.y + outer.height / 2];
  if (x < inner.left || x > inner.right || y < inner.top || y > inner.bottom) return content;
  return face.name ? [line(face.key, face.el, '', face.name), ...face.children] : face.children;
}

/** @param {HTMLSelectElement} select @param {number} id */
const optionLines = (select, id) =>
  [...select.options].flatMap((option, i) => {
    const group = option.parentElement instanceof HTMLOptGroupElement && !option.previousElementSibling && option.parentElement.label;
    // The select's value says which is chosen.
    const states = [option.matches(':disabled') && 'disabled', group && `group=${quote(group)}`].filter(Boolean).join(' ');
    return option.hidden && !option.selected ? [] : line(`${id}.${i}`, option, 'option', option.label, 0, states);
  });

/** The links of an image map, which have no boxes of their own. @param {HTMLImageElement} image @param {number} id */
const areaLines = (image, id) =>
  [...document.querySelectorAll(`map[name="${CSS.escape(image.useMap.slice(1))}"] area[href]`)].map((area, i) => {
    const name = nameOf(area, 'link');
    return line(`${id}.${i}`, area, 'link', name, refOf(area, name, actedOn()), name ? '' : clueOf(area));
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
    const wraps = children.length > 0 && children.every((l) => l.ref) && el.getAttribute('draggable') !== 'true';
    const { width, height } = el.getBoundingClientRect();
    clickable = !delegates && !wraps && (children.length > 0 || width * height > 0);
  }
  const actionable = clickable || pane || role === 'canvas';
  // Most cells and items have nothing that could give them a name or a state.
  const plain = !actionable && !el.hasAttributes() && /^(row|cell|listitem|list)$/.test(role);
  let name = plain ? '' : nameOf(el, role);
  if (!plain && el.hasAttribute('aria-labelledby')) addProbe(entry, () => nameOf(el, role));
  if (!structureRoles.has(role) && !(name && namedRoles.has(role))) {
    if (!actionable && (!name || children.length)) return null;
    role = clickable ? 'clickable' : actionable ? 'group' : 'img';
  }
  if (role === 'row') children = joinCells(children);
  // A heading that repeats the name of its dialog or region is no news, but a stray match among many lines may be.
  if (children.length < 4) children = beyond(children, name);
  if (!name && children.length === 1 && isText(children[0])) [name, children] = [children[0].name, []];

  let states = plain ? '' : statesOf(el, role, name, actionable);
  if (pane) states = `${states} scrollable`.trim();
  if (clickable && !name && !children.length) states = `${states} ${clueOf(el)}`.trim();
  if (role === 'iframe') return [line(`${id}`, el, role, name, 0, frameIds.get(el) ?? '')];
  if (!actionable && !name && !cellRoles.has(role) && !selfEvident.has(role)) {
    if (!children.length) return [GAP];
    if (children.length === 1 && !states && /^(listitem|row)$/.test(role)) return children;
  }
  return [line(`${id}`, el, role, name, actionable ? refOf(el, refName(el), actedOn()) : 0, states, children)];
}
