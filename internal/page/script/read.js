// The page as a document to read: its visible content, as HTML or text.

import { childrenOf, frameIds } from './dom.js';
import { words } from './roles.js';
import { valueOf } from './states.js';
import { entries } from './walk.js';

const omitted = words('head script style noscript template svg');
const voids = words('area br col embed hr img input source track wbr');
const keptAttributes = words('id class href src alt title type name role placeholder for colspan rowspan start lang datetime');

/** Drops control and tag characters, which no person sees. @param {string} text */
const clean = (text) => text.toWellFormed().replace(/[^\P{Cc}\t\n]|[\u{e0000}-\u{e007f}]/gu, '');

/** @param {string} text */
const escapeHTML = (text) => clean(text).replace(/[&<>"]/g, (c) => ({ '&': '&amp;', '<': '&lt;', '>': '&gt;' })[c] ?? '&quot;');

/** Writes what the last walk could see of el, as HTML or as plain text.
 * A frame leaves its id between two zero bytes, for the host to fill in.
 * @param {Element} el @param {boolean} asText @returns {string} */
export function serialise(el, asText) {
  const entry = entries.get(el);
  const style = getComputedStyle(el);
  if (!entry || omitted.has(el.localName) || (!entry.visibility && style.display !== 'contents')) return '';
  const { readable } = entry;
  const write = (/** @type {string} */ text) => (asText ? clean(text) : escapeHTML(text));

  let content = '';
  if (frameIds.has(el)) {
    content = readable ? `\0${frameIds.get(el)}\0` : '';
  } else if (el instanceof HTMLTextAreaElement || el instanceof HTMLSelectElement || (asText && el instanceof HTMLInputElement)) {
    content = readable ? write(shownValue(el)) : '';
  } else if (!el.matches('video, audio, canvas, iframe, progress, meter')) {
    const collapse = asText && style.whiteSpaceCollapse === 'collapse';
    for (const child of childrenOf(el)) {
      if (child instanceof Element) {
        content += serialise(child, asText);
      } else if (child instanceof Text && readable && (!child.data.trim() || entry.legible)) {
        const text = collapse ? child.data.replace(/\s+/g, ' ') : child.data;
        content += write(collapse && /(^|[\n ])$/.test(content.slice(-1)) && (content || style.display !== 'inline') ? text.trimStart() : text);
      }
    }
  }
  if (!readable && !content) return '';
  const inline = /^(inline|contents)/.test(style.display);
  if (asText) {
    if (el.localName === 'br') return '\n';
    if (style.display === 'table-cell') return content.trim() + '\t';
    return inline ? content : `\n${content}\n`;
  }
  if (el instanceof HTMLSlotElement || el === document.documentElement) return content;
  let tag = /^[a-z][a-z0-9-]*$/.test(el.localName) ? el.localName : 'span';
  if (frameIds.has(el) || ((tag === 'span' || tag.includes('-')) && !inline)) tag = 'div';
  return `<${tag}${readable ? attributesOf(el) : ''}>${voids.has(tag) ? '' : `${content}</${tag}>`}`;
}

/** @param {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} el */
const shownValue = (el) => (/^(submit|button|reset)$/.test(el.type) ? el.value : valueOf(el));

/** @param {Element} el */
function attributesOf(el) {
  let text = '';
  for (const { name, value } of el.attributes) {
    if (!keptAttributes.has(name) && !/^aria-[a-z]+$/.test(name)) continue;
    const link = name === 'href' || name === 'src' ? URL.parse(value, el.baseURI) : null;
    if (link?.protocol !== 'data:' && link?.protocol !== 'javascript:') text += ` ${name}="${escapeHTML(link?.href ?? value)}"`;
  }
  if (el instanceof HTMLInputElement) {
    const value = shownValue(el);
    text += (value ? ` value="${escapeHTML(value)}"` : '') + (el.checked ? ' checked' : '');
  }
  return text;
}
