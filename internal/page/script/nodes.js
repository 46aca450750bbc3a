// What programs want to know of a line beyond what a snapshot shows.

import { roots } from './activity.js';
import { tagOf } from './dom.js';
import { outline } from './outline.js';
import { issued, refOf } from './refs.js';
import { isControl, isEditor, roleOf } from './roles.js';
import { isTextField } from './secrets.js';
import { pickerTypes } from './states.js';
import { refName } from './walk.js';

const toldAttributes = ['id', 'type', 'placeholder', 'aria-label', 'title'];
const mostHidden = 2000;

/** @param {Element} el */
export function factsOf(el) {
  const { x, y, width, height } = el.getBoundingClientRect();
  /** @type {Record<string, string>} */
  const attributes = {};
  for (const name of toldAttributes) {
    const value = el.getAttribute(name);
    if (value) attributes[name] = value.toWellFormed();
  }
  if (el instanceof HTMLInputElement) attributes.type = el.type;
  const link = el.hasAttribute('href') ? URL.parse(el.getAttribute('href') ?? '', el.baseURI) : null;
  if (link && link.protocol !== 'data:' && link.protocol !== 'javascript:') attributes.href = link.href;
  const typeable = isTextField(el) || isEditor(el) || (el instanceof HTMLInputElement && pickerTypes.has(el.type));
  return { tag: tagOf(el), typeable, attributes, box: { x, y, width, height } };
}

/** The facts of each line of the outline that has a ref, by position. */
export const lineFacts = () => outline.map((l) => (l.ref ? factsOf(l.el) : null));

/** The controls that have no line, since they cannot be seen. */
export function hiddenControls() {
  const shown = new Set(outline.map((l) => l.el));
  const found = roots()
    .flatMap((root) => [...root.querySelectorAll('a, button, input, select, textarea, summary, [role], [contenteditable]')])
    .filter((el) => !shown.has(el) && isControl(el))
    .slice(0, mostHidden)
    .map((el) => {
      const name = refName(el);
      return { ref: refOf(el, name, null), role: roleOf(el), name: name.toWellFormed(), facts: factsOf(el) };
    });
  return { found, issued };
}
