// The page's side of filling in forms. Typing itself is real input from the host.

import { begin, duringAction, produced, touch } from './activity.js';
import { aim, current, unusable } from './aim.js';
import { childrenOf, encloses, focused, isRelay, isShown, nextFrame, scripted } from './dom.js';
import { isPartial } from './flow.js';
import { elementOf, knownRef } from './refs.js';
import { isEditor, roleOf } from './roles.js';
import { boxesAround, concealedFields, isPassword, isSecret, isTextField, takesSecret } from './secrets.js';
import { checkedOf, heldBy, pickerTypes } from './states.js';
import { bare, quote, shorten, squeeze } from './text.js';
import { standsFor } from './walk.js';

/** @param {Element} el */
export const takesText = (el) => isTextField(el) || (el instanceof HTMLElement && el.isContentEditable);

/** The field that el is, labels or wraps. @param {Element} el */
function fieldOf(el) {
  if (el instanceof HTMLLabelElement && el.control) return el.control;
  if (el.matches('input, textarea, select') || takesText(el)) return el;
  /** @type {(at: Element) => Element[]} */
  const within = (at) => childrenOf(at).flatMap((child) => {
    if (!(child instanceof Element)) return [];
    return child.matches('input, textarea, select') || isEditor(child) ? [child].filter(isShown) : within(child);
  });
  const inner = /^(|textbox|searchbox|combobox|spinbutton|cell|gridcell)$/.test(roleOf(el)) ? within(el) : [];
  return inner.length === 1 ? inner[0] : el;
}

/** Says how a ref takes a value. @param {number} id @param {string} text what it is about to be given */
export function inspect(id, text = '') {
  const target = current(id);
  if (!target) return null;
  const el = fieldOf(standsFor(target));
  const role = roleOf(el);
  let kind = 'other';
  if (takesText(el) || isRelay(el)) kind = 'text';
  else if (el instanceof HTMLSelectElement) kind = 'select';
  else if (el instanceof HTMLInputElement && pickerTypes.has(el.type)) kind = 'picker';
  else if (el instanceof HTMLInputElement && el.type === 'file') kind = 'file';
  else if (/checkbox|radio|switch/.test(role)) kind = 'box';
  else if (role === 'combobox' || role === 'listbox' || el.matches('[aria-haspopup], [aria-expanded][aria-controls]')) kind = 'menu';
  else if (role === 'textbox' || role === 'searchbox') kind = 'text';
  return {
    kind,
    checked: checkedOf(el) === true,
    radio: role.endsWith('radio'),
    open: role === 'listbox' || el.getAttribute('aria-expanded') === 'true',
    multiple: el.hasAttribute('multiple'),
    multiline: !(el instanceof HTMLInputElement),
    terminal: isRelay(el) && el.getAttribute('aria-multiline') === 'false',
    suggests: role === 'combobox' || role === 'searchbox' || el.hasAttribute('aria-autocomplete'),
    readOnly: el.hasAttribute('readonly') || el.getAttribute('aria-readonly') === 'true',
    maxLength: el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement ? el.maxLength : -1,
    secret: takesSecret(el, text),
    editor: el instanceof HTMLElement && el.isContentEditable,
    relays: isRelay(el),
    followed: followers(el).length > 0,
  };
}

/** Inspects a field and, if it is a plain one that can be used at once, selects what it holds. It saves the host two calls.
 * @param {number} id @param {string} text @param {boolean} submit Enter will follow the text at once */
export async function prepare(id, text, submit) {
  const kind = inspect(id, text);
  if (kind?.kind !== 'text' || kind.readOnly || kind.relays || (kind.maxLength >= 0 && text.length > kind.maxLength)) return kind;
  if ('blocked' in await aim(id, { enabled: true, press: false, scroll: 0 })) return kind;
  const selected = selectAll(id);
  // Suggestions and split codes must have reacted before Enter comes.
  const guarded = submit && !('blocked' in selected) && !kind.suggests && !kind.followed && !kind.multiline && scripted;
  if (guarded) guardSubmit(text);
  return { ...kind, selected, guarded };
}

/** The short boxes after el in a split code or number. @param {Element} el */
function followers(el) {
  const boxes = boxesAround(el);
  return boxes.slice(boxes.findIndex((box) => box === el) + 1);
}

/** The field of a ref that has been checked. @param {number} id */
export function field(id) {
  const el = elementOf(id);
  return el && fieldOf(standsFor(el));
}

/** What has the focus for the typing under way. @type {Element | null} */
let typingIn = null;

/** @type {AbortController | undefined} */
let reselecting;

/** Focuses a field and selects what it holds. @param {number} id */
export function selectAll(id) {
  const el = field(id);
  if (!(el instanceof HTMLElement)) return { blocked: 'stale' };
  const obstacle = unusable(el, true);
  if (obstacle) return obstacle;
  el.focus({ preventScroll: true });
  // A field may pass the focus on to a new one that really takes the keys.
  const active = focused();
  if (!active || !(encloses(el, active) || (takesText(active) && !knownRef(active)) || (isEditor(active) && encloses(active, el)))) {
    return { blocked: 'unfocusable' };
  }
  typingIn = el.isContentEditable && encloses(active, el) ? el : active;
  const into = typingIn;
  const select = () => (into instanceof HTMLInputElement || into instanceof HTMLTextAreaElement ? into.select() : getSelection()?.selectAllChildren(into));
  select();
  // A mask may redraw the field a moment after it gets the focus, which drops the selection.
  reselecting?.abort();
  const { signal } = (reselecting = new AbortController());
  if (heldBy(into) && !into.matches('[contenteditable]')) addEventListener('beforeinput', select, { capture: true, once: true, signal });
  return { empty: !heldBy(into) };
}

/** Whether held says what text does. Masks add punctuation, a prefix or decimals, and completion adds an ending.
 * @param {string} held @param {string} text */
function isFormatOf(held, text) {
  const [has, wanted] = [held, text].map((s) => s.replace(/[^\p{L}\p{N}]/gu, '').toLowerCase());
  if (!wanted) return !has && !text;
  const decimals = /^\d+[.,](\d{1,2})$/.exec(text)?.[1];
  if (decimals && !new RegExp(`[.,]${decimals}0?(?!\\d)`).test(held)) return false;
  // A country code takes the place of a leading zero.
  return has.includes(wanted) || (wanted.length > 6 && held.trim().startsWith('+') && has.endsWith(wanted.replace(/^0/, '')));
}

/** Compares what the field holds with what was typed. Only a verdict leaves the page for a secret.
 * @param {string} text */
export function readBack(text) {
  const el = typingIn;
  reselecting?.abort();
  // A page that swaps the field out, or moves on, has taken the text.
  if (!el?.isConnected) return { verdict: 'taken' };
  touch(el, false);
  const held = takesText(el) ? heldBy(el) : (el.textContent ?? '');
  const shown = isSecret(el) ? '' : quote(shorten(held, 200));
  const [has, wanted] = [held, text].map((all) => all.split('\n').map(squeeze).filter(Boolean));
  if (isPartial(el) && new Set(has).isSubsetOf(new Set(wanted))) return { verdict: 'held' };
  if (has.length && has.length < wanted.length) return { verdict: 'refused', shown, length: held.length };
  if (squeeze(held) === squeeze(text) || (text && held + followers(el).map(heldBy).join('') === text)) return { verdict: 'held' };
  if (isFormatOf(held, text) && !isSecret(el)) return { verdict: 'formatted', shown };
  if (isSecret(el) && !isPassword(el) && held && held.replace(/[ /-]/g, '') === text.replace(/[ /-]/g, '')) return { verdict: 'held' };
  const word = text.match(/[\p{L}\p{N}]+/u)?.[0];
  return { verdict: word && !isSecret(el) && !held.includes(word) && produced(word) ? 'taken' : 'refused', shown, length: held.length };
}

/** Puts a stored secret in the field that selectAll chose. Real input would follow the focus to any page that took it.
 * @param {string} text */
export async function insertSecret(text) {
  const el = typingIn;
  if (!isTextField(el)) return { verdict: 'refused' };
  const boxes = el.maxLength > 0 && text.length > el.maxLength ? [el, ...followers(el)] : [el];
  let rest = text;
  for (const box of boxes) {
    const part = boxes.length > 1 ? rest.slice(0, Math.max(box.maxLength, 1)) : rest;
    rest = rest.slice(part.length);
    concealedFields.add(box);
    box.focus({ preventScroll: true });
    box.select();
    if (part && focused() === box) document.execCommand('insertText', false, part);
    if (rest) await nextFrame();
  }
  return readBack(text);
}

/** @type {{stop: AbortController, reading: ReturnType<typeof readBack> | null} | null} */
let submission = null;

/** Lets the coming Enter through only if the field has taken the text, so that the host need not wait in between.
 * @param {string} text */
function guardSubmit(text) {
  endSubmit();
  /** @type {NonNullable<typeof submission>} */
  const mine = (submission = { stop: new AbortController(), reading: null });
  for (const type of ['keydown', 'keyup']) {
    addEventListener(type, (event) => {
      if (!(event instanceof KeyboardEvent) || !event.isTrusted || event.key !== 'Enter') return;
      if ((mine.reading ??= readBack(text)).verdict !== 'refused') return;
      event.preventDefault();
      event.stopImmediatePropagation();
    }, { capture: true, signal: duringAction(mine.stop) });
  }
}

/** Ends the guard, and returns what it read. */
export function endSubmit() {
  const ended = submission;
  submission = null;
  ended?.stop.abort();
  return ended?.reading ?? { verdict: 'taken' };
}

/** Moves the focus away, as going on to the next field would. It closes a list that lies over that field. @param {number} id */
export function leaveOthers(id) {
  const el = focused();
  if (el instanceof HTMLElement && takesText(el) && el !== field(id)) el.blur();
}

/** @param {Element} el */
function announce(el) {
  touch(el, true);
  el.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  el.dispatchEvent(new Event('change', { bubbles: true }));
}

/** @type {Record<string, string>} */
const pickerFormats = {
  date: 'YYYY-MM-DD', 'datetime-local': 'YYYY-MM-DDTHH:MM', month: 'YYYY-MM', week: 'YYYY-Www', time: 'HH:MM', color: '#rrggbb',
};

/** Sets a date, colour or range, whose keys depend on the locale. Returns the form that it wants if value will not do.
 * @param {number} id @param {string} value */
export function pick(id, value) {
  const el = /** @type {HTMLInputElement} */ (field(id));
  const trial = /** @type {HTMLInputElement} */ (el.cloneNode());
  trial.value = value = value.trim();
  const fits = el.type === 'range' ? value !== '' && Number(trial.value) === Number(value)
    : el.type === 'color' ? trial.value === value.toLowerCase() : Boolean(trial.value) === Boolean(value);
  if (!fits) return pickerFormats[el.type] ?? `a number from ${Number(el.min)} to ${Number(el.max || 100)} in steps of ${Number(el.step) || 1}`;
  el.focus({ preventScroll: true });
  el.value = value;
  announce(el);
  return '';
}

const redrawMs = 500;

/** Chooses a select's options by label, else by value. Nothing changes unless all are found.
 * @param {number} id @param {string[]} wanted */
export async function choose(id, wanted) {
  const el = /** @type {HTMLSelectElement} */ (field(id));
  const options = [...el.options];
  const chosen = new Set();
  for (const text of wanted) {
    const found = [
      options.filter((option) => squeeze(option.label) === squeeze(text)),
      options.filter((option) => option.value === text),
      options.filter((option) => bare(option.label) === bare(text)),
    ].find((matches) => matches.length);
    const option = found?.find((match) => !match.matches(':disabled'));
    if (!option) {
      const near = options.filter((other) => bare(other.label).includes(bare(text)));
      const offered = (near.length ? near : options).slice(0, 12).map((other) => quote(shorten(other.label, 60)));
      return { missing: text, disabled: Boolean(found), offered, total: options.length };
    }
    chosen.add(option);
  }
  begin(el);
  el.focus({ preventScroll: true });
  for (const option of options) option.selected = chosen.has(option);
  announce(el);
  const reverted = () => el.isConnected && [...chosen].some((option) => option.isConnected && !option.selected);
  // A framework puts the old choice back until it has drawn the new one.
  for (const began = performance.now(); scripted && reverted() && performance.now() - began < redrawMs;) await nextFrame();
  return { reverted: reverted() };
}
