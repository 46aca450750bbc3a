// Accessible names, in the order of sources that Chromium uses.

import { childrenOf, isShown, referenced } from './dom.js';
import { controlRoles, isEditor, roleOf, words } from './roles.js';
import { valueOf } from './states.js';
import { generated, squeeze, transformed } from './text.js';

const namedByContent = words('button link checkbox radio switch option menuitem menuitemcheckbox menuitemradio tab treeitem');

/** Containers whose content does not flow into the name of what holds them. */
const opaqueRoles = words(`menu menubar tree treegrid grid tablist tabpanel toolbar dialog alertdialog navigation main
  iframe video audio radiogroup application`);

const valueRoles = words('textbox searchbox combobox listbox slider spinbutton');
const mute = words('script style noscript template title desc defs');

/** el.labels searches the whole document on each call. @type {Map<Node, Map<Element, HTMLLabelElement[]>>} */
const labelIndex = new Map();

/** Call it whenever the DOM may have changed. */
export const forgetLabels = () => labelIndex.clear();

/** @param {Element} el @returns {HTMLLabelElement[]} */
export function labelsOf(el) {
  if (!('labels' in el)) return [];
  const root = /** @type {Document | ShadowRoot} */ (el.getRootNode());
  let index = labelIndex.get(root);
  if (!index) {
    index = Map.groupBy(root.querySelectorAll('label'), (label) => label.control ?? label);
    labelIndex.set(root, index);
  }
  return index.get(el) ?? [];
}

/** @param {Element} el @param {string} role @param {string} [content] its text, if that is all that it holds */
export function nameOf(el, role, content) {
  const visited = new Set([el]);
  const given = givenName(el, visited, false);
  const name = given || (namedByContent.has(role) && el.localName !== 'input' ? (content ?? contentOf(el, visited, false)) : '');
  return squeeze(name) || squeeze(hintOf(el));
}

/** The name that the author gave outright.
 * @param {Element} el @param {Set<Element>} visited @param {boolean} byReference already following aria-labelledby */
function givenName(el, visited, byReference) {
  if (!byReference && el.hasAttribute('aria-labelledby')) {
    const name = referenced(el, 'aria-labelledby').map((label) => partOf(label, visited, true, !isShown(label))).join(' ');
    if (name.trim()) return name;
  }
  const label = el.getAttribute('aria-label');
  return label?.trim() ? label : nativeName(el, visited);
}

/** @param {Element} el @param {Set<Element>} visited @returns {string} */
function nativeName(el, visited) {
  const labels = labelsOf(el).filter((label) => !visited.has(label) && (isShown(label) || getComputedStyle(label).display === 'contents'));
  const labelled = labels.map((label) => partOf(label, visited, false, false)).join(' ');
  if (labelled.trim()) return labelled;
  if (el instanceof HTMLInputElement) {
    if (el.type === 'image') return el.alt || el.value || el.title || 'Submit';
    if (el.type === 'file') return el.title || (el.multiple ? 'Choose Files' : 'Choose File');
    const usual = { submit: 'Submit', reset: 'Reset', button: '' }[el.type];
    return usual === undefined ? '' : (el.getAttribute('value') ?? usual);
  }
  if (el instanceof HTMLImageElement || el instanceof HTMLAreaElement) return el.alt;
  if (el instanceof HTMLOptionElement || el instanceof HTMLOptGroupElement) return el.label;
  if (el instanceof SVGElement) return el.querySelector(':scope > title')?.textContent ?? '';
  const legend = el instanceof HTMLFieldSetElement && el.querySelector(':scope > legend');
  return legend ? partOf(legend, visited, false, false) : '';
}

/** @param {Element} el */
const hintOf = (el) => el.getAttribute('title')?.trim() || el.getAttribute('placeholder') || el.getAttribute('aria-placeholder') || '';

/** What el adds to another element's name.
 * @param {Element} el @param {Set<Element>} visited @param {boolean} byReference
 * @param {boolean} evenHidden a hidden element was named outright @returns {string} */
function partOf(el, visited, byReference, evenHidden) {
  const own = visited.has(el);
  if ((own && !byReference) || mute.has(el.localName)) return '';
  visited.add(el);
  const role = roleOf(el);
  if (!own && valueRoles.has(role)) {
    const value = valueOf(el) || el.getAttribute('aria-valuetext') || el.getAttribute('aria-valuenow');
    if (value) return ` ${value} `;
  }
  const given = givenName(el, visited, byReference);
  if (given) return ` ${given} `;
  if (el instanceof HTMLSelectElement || el instanceof HTMLTextAreaElement || (own && isEditor(el))) return '';
  const content = contentOf(el, visited, evenHidden);
  if (content.trim()) return controlRoles.has(role) && role !== 'link' ? ` ${content} ` : content;
  return (role || byReference) && hintOf(el) ? ` ${hintOf(el)} ` : content;
}

/** @param {Element} el @param {Set<Element>} visited @param {boolean} evenHidden */
function contentOf(el, visited, evenHidden) {
  const style = getComputedStyle(el);
  const readable = evenHidden || style.visibility === 'visible';
  let text = generated(el, '::before');
  for (const child of childrenOf(el)) {
    if (child instanceof Text) {
      if (readable) text += transformed(child.data, style.textTransform);
    } else if (child instanceof Element && !visited.has(child)) {
      const { display, visibility } = getComputedStyle(child);
      if (!evenHidden && (display === 'none' || child.getAttribute('aria-hidden') === 'true')) continue;
      const role = roleOf(child);
      if (opaqueRoles.has(role) || (role === 'group' && child.hasAttribute('role'))) continue;
      const part = evenHidden || visibility === 'visible' ? partOf(child, visited, false, evenHidden) : contentOf(child, visited, false);
      text += (display === 'inline' || display === 'contents') && !/^w?br$/.test(child.localName) ? part : ` ${part} `;
    }
  }
  return text + generated(el, '::after');
}
