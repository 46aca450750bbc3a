// Learns what a person types into secret fields, however the keys reach the page, and takes it away again.

import { actedOn, end, roots, touch, watch } from './activity.js';
import { focused, shadowOf } from './dom.js';
import { drawSelects } from './selects.js';

/** @typedef {HTMLInputElement | HTMLTextAreaElement} TextField */

const secretPurposes = /password|one-time-code|cc-(number|csc|exp)/;
const secretWords = new RegExp([
  'pass ?(word|wd|code|phrase)', 'one ?time', 'card ?(num|no\\b)', '^(code|token)$', '密码|验证码|卡号',
  '\\b(pass|pwd?|[th]?otp|2fa|mfa|pin|cv[vc]|csc|cc ?num(ber)?)\\d*\\b',
  '(verif|secur|auth|confirm|recover|backup|digit|sms|login|sign in|access|enter)\\w*( the| your)? code',
].join('|'), 'i');
const mostFollowed = 200;

/** Fields that have been password fields: "show password" must not show it to a model. @type {WeakSet<Element>} */
export const passwordFields = new WeakSet();
/** Fields that were given a stored secret. @type {WeakSet<Element>} */
export const concealedFields = new WeakSet();
/** "Show password" may swap the field for another of the same name. @type {Set<string>} */
const passwordNames = new Set();

/** Each secret field that has been used, or the first box of a split one. @type {Map<TextField, {id: number, boxes: TextField[], sent: string}>} */
const followed = new Map();
let lastFollowed = 0;
/** Whether the session holds secrets, so that no code or card number is shown either. */
let discreet = false;
/** Set while a person drives. @type {AbortController | null} */
let seated = null;

/** @param {unknown} el @returns {el is TextField} */
export const isTextField = (el) =>
  el instanceof HTMLTextAreaElement || (el instanceof HTMLInputElement && /^(text|search|email|url|tel|password|number)$/.test(el.type));

/** @param {Element} el */
export function isPassword(el) {
  if (!(el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement)) return false;
  const masked = () => !['none', ''].includes(getComputedStyle(el).getPropertyValue('-webkit-text-security'));
  if (el.type === 'password' || el.autocomplete.endsWith('-password') || masked()) passwordFields.add(el);
  return passwordFields.has(el);
}

/** Whether what el holds stays out of answers. @param {Element} el */
export const isSecret = (el) => isPassword(el) || concealedFields.has(el) || (discreet && secretBoxes(el).length > 0);

/** @param {boolean} on */
export const beDiscreet = (on) => void (discreet = on);

/** The short boxes of the split code or number that el is part of. @param {Element} el */
export function boxesAround(el) {
  const narrow = (/** @type {HTMLInputElement} */ input) => (input.maxLength > 0 && input.maxLength <= 6) || input.offsetWidth < 80;
  if (!(el instanceof HTMLInputElement) || el.maxLength > 6) return [];
  for (let box = el.parentElement, up = 0; box && up < 3; box = box.parentElement, up++) {
    const all = [...box.getElementsByTagName('input')].filter(isTextField);
    const at = all.indexOf(el);
    if (all.length > 1) return narrow(el) ? all.slice(Math.max(at - 11, 0), at + 12).filter(narrow) : [];
  }
  return [];
}

/** @param {TextField} el */
function isCalledSecret(el) {
  const names = [el.name, el.id, el.placeholder, el.ariaLabel, ...[...(el.labels ?? [])].map((label) => label.textContent)];
  return secretPurposes.test(el.getAttribute('autocomplete') ?? '') || passwordNames.has(el.name || el.id) ||
    names.some((name) => name && secretWords.test(name.replace(/([a-z])([A-Z])/g, '$1 $2').replace(/[\s_:*-]+/g, ' ').trim()));
}

/** @param {string} value */
function isCardNumber(value) {
  const digits = /^(\d[ -]?){13,19}$/.test(value) ? [...value.replace(/\D/g, '')].reverse().map(Number) : [1];
  return digits.reduce((sum, digit, i) => sum + (i % 2 ? digit * 2 - (digit > 4 ? 9 : 0) : digit), 0) % 10 === 0;
}

/** The fields that hold el's password, code or card number; none if it is for something else. @param {Element} el @returns {TextField[]} */
function secretBoxes(el) {
  if (!isTextField(el)) return [];
  const boxes = boxesAround(el);
  const singles = boxes.filter((box) => box.maxLength === 1 || (box.maxLength < 0 && box.value.length < 2 && box.offsetWidth < 80));
  if (singles.length >= 4 && singles.some((box) => box === el)) return singles;
  // A month, a year and a security code stand side by side too, but they are not of one size.
  const split = boxes.length > 1 && boxes.every((box) => box.maxLength === el.maxLength && box.autocomplete === el.autocomplete) ? boxes : [el];
  const secret = split.some((box) => isPassword(box) || isCalledSecret(box)) || isCardNumber(split.map((box) => box.value).join(''));
  return secret ? split : [];
}

/** Whether el is for a password, a code or a card number, or is about to be given one. @param {Element} el @param {string} text */
export const takesSecret = (el, text) => secretBoxes(el).length > 0 || isCardNumber(text);

/** @param {{field?: number, value?: string, autofilled?: boolean, closed?: boolean}} message */
const tell = (message) => Reflect.get(globalThis, 'confide')(JSON.stringify(message));

/** @param {Element} el */
function follow(el) {
  const boxes = secretBoxes(el);
  if (!boxes.length) return;
  if (followed.size >= mostFollowed) followed.delete([...followed.keys()][0]);
  followed.set(boxes[0], { id: ++lastFollowed, sent: '', ...followed.get(boxes[0]), boxes });
}

const textFieldsOfPage = () => roots().flatMap((root) => [...root.querySelectorAll('input, textarea')]).filter(isTextField);

/** Tells the host of each value that has changed. */
function confess() {
  for (const entry of followed.values()) {
    const value = entry.boxes.map((box) => box.value).join('');
    if (value !== entry.sent) tell({ field: entry.id, value: (entry.sent = value), autofilled: entry.boxes[0].matches(':autofill') });
  }
}

/** Also finds the fields that were filled with no event, as by a keypad that the page draws. */
export function confessAll() {
  for (const el of textFieldsOfPage()) {
    if (el.type === 'password' && (el.name || el.id)) passwordNames.add(el.name || el.id);
    if (isPassword(el) || secretPurposes.test(el.getAttribute('autocomplete') ?? '')) follow(el);
  }
  const active = focused();
  if (active) follow(active);
  confess();
}

/** Sees each event that may change a field, before the page does. @param {Event} event */
export function notice(event) {
  const [target] = event.composedPath();
  const el = target instanceof Element && shadowOf(target) ? focused() : target;
  if (!(el instanceof Element) || !(event.isTrusted || seated)) return;
  // A field can turn from a password into text before any walk has seen it.
  watch(document);
  const root = el.getRootNode();
  if (root instanceof ShadowRoot) watch(root);

  if (/^(copy|cut|dragstart)$/.test(event.type)) {
    if (discreet && !seated && isSecret(el)) event.preventDefault();
    return;
  }
  if (event.type === 'pointerdown' || event.type === 'focusin') {
    if (seated) confessAll();
    // Only the browser can look into a closed root.
    if (seated && event.type === 'focusin' && !shadowOf(el) && !el.matches('a, button, input, select, textarea')) tell({ closed: true });
    return;
  }
  follow(el);
  confess();
  // The page may move or reformat the value in its own handlers.
  if (seated || !actedOn()) setTimeout(confess);
}

/** Starts a person's turn. */
export function seat() {
  if (seated) return;
  end();
  const { signal } = (seated = new AbortController());
  const listenToSelects = drawSelects(signal);
  const listen = () => {
    const options = { capture: true, signal: AbortSignal.any([signal, Reflect.get(globalThis, 'listeners').signal]) };
    for (const type of ['submit', 'formdata']) addEventListener(type, () => confessAll(), options);
    // The host cannot reach a page that has been left, and going back would bring it back as it was.
    // One that is not kept stays seated, since a popup's first page takes over the blank one's window.
    addEventListener('pagehide', (event) => event.isTrusted && (event.persisted ? unseat() : emptySecretFields()), options);
    listenToSelects(options);
  };
  Reflect.set(globalThis, 'listenSeated', listen);
  listen();
  confessAll();
}

/** Ends a person's turn, and empties the secret fields. */
export function unseat() {
  seated?.abort();
  seated = null;
  discreet = true;
  emptySecretFields();
}

function emptySecretFields() {
  confessAll();
  // Or these events would count as the person's edits, and the host would forget what was typed.
  const turn = seated;
  seated = null;
  for (const entry of followed.values()) {
    for (const box of entry.boxes.filter(({ value }) => value)) {
      concealedFields.add(box);
      box.value = '';
      // Frameworks would otherwise put back what they remember.
      box.dispatchEvent(new InputEvent('input', { bubbles: true, composed: true, inputType: 'deleteContentBackward' }));
      if (box.getAttribute('value')) box.setAttribute('value', '');
      touch(box, false);
    }
  }
  followed.clear();
  seated = turn;
}

/** The fields that show a secret in plain text. */
export const exposedFields = () => textFieldsOfPage().filter((el) => el.value && el.type !== 'password' && isSecret(el));
