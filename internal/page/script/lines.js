// The lines of a snapshot, and the rules that keep them few.

import { bare, legible } from './text.js';

/**
 * @typedef {object} Line
 * @property {string} key the same for as long as the line stands for the same thing
 * @property {Element} el
 * @property {string} role
 * @property {string} name
 * @property {number} ref 0 for none
 * @property {string} states
 * @property {Line[]} children
 * @property {number} sentIn the outline that last carried it
 * @property {number} index its position there
 * @property {number} depth its depth there
 *
 * @typedef {string | Line} Piece Inline text stays a string until its block is known.
 */

/** Stands in a piece for white space that collapses. */
export const GAP = '\0';

/** Leaves single spaces within a text as they are, since most texts have nothing else. @param {string} text */
export const collapse = (text) => (/^\s|\s$|\s\s|[^\S ]/.test(text) ? text.replace(/^\s+|\s+$/g, GAP).replace(/\s+/g, ' ') : text);

/** Longer text is split, so that a budget can page through it. */
const longestLine = 4000;

/** @param {string} key @param {Element} el @param {string} role @param {string} name
 * @param {number} ref @param {string} states @param {Line[]} children @returns {Line} */
export const line = (key, el, role, name, ref = 0, states = '', children = []) =>
  ({ key, el, role, name, ref, states, children, sentIn: 0, index: 0, depth: 0 });

/** @param {Line} l */
export const isText = (l) => !l.role;

/** @param {Line} l @returns {boolean} */
export const hasRef = (l) => l.ref > 0 || l.children.some(hasRef);

/** Joins each run of inline text into a line. @param {Piece[]} pieces @param {Element} el @param {number} id */
export function joinText(pieces, el, id) {
  /** @type {Line[]} */
  const lines = [];
  let run = '';
  let count = 0;
  const flush = () => {
    let text = (run.includes(GAP) ? run.replace(/\0*\n\0*/g, '\n').replace(/\0+/g, ' ') : run).trim();
    run = '';
    while (text && legible(text)) {
      const space = text.length > longestLine ? text.lastIndexOf(' ', longestLine) : text.length;
      const end = space > 0 ? space : longestLine;
      lines.push(line(`${id}.${count++}`, el, '', text.slice(0, end)));
      text = text.slice(end).trimStart();
    }
  };
  for (const piece of pieces) {
    if (typeof piece === 'string') {
      run += piece;
      continue;
    }
    if (run) flush();
    lines.push(piece);
  }
  if (run) flush();
  return lines;
}

/** Leaves out the lines that a name already says. @param {Line[]} lines @param {string} name @returns {Line[]} */
export function beyond(lines, name) {
  if (!name || !lines.length) return lines;
  if (lines.length === 1 && lines[0].name === name && isText(lines[0])) return [];
  const said = bare(name);
  return lines.flatMap((l) => (l.ref || l.role === 'iframe' || !said.includes(bare(l.name)) ? [l] : beyond(l.children, name)));
}

/** Puts neighbouring cells of plain text on one line. @param {Line[]} cells */
export function joinCells(cells) {
  /** @type {Line[]} */
  const lines = [];
  /** @type {Line[]} */
  let run = [];
  const flush = () => {
    if (run.some((cell) => cell.name)) lines.push(line(run[0].key, run[0].el, '', run.map((cell) => cell.name).join(' | ').trim()));
    run = [];
  };
  for (const cell of cells) {
    const wrapper = /cell|header/.test(cell.role) && !cell.ref && !cell.states;
    if (wrapper && !cell.children.length && !cell.name.includes('|')) {
      run.push(cell);
      continue;
    }
    flush();
    lines.push(wrapper && !cell.name && cell.children.length === 1 ? cell.children[0] : cell);
  }
  flush();
  return lines;
}
