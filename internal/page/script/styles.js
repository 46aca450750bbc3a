// What the document's style sheets can do to a snapshot. A small page needs none of this.

/**
 * @typedef {object} Selector One whose matches do not follow from tags and classes alone.
 * @property {string} text
 * @property {boolean} peculiar it styles each match in a way of its own
 *
 * @typedef {object} Candidates
 * @property {Selector[]} selectors
 * @property {string} any matches if one of them does
 * @property {string} decorated matches if a rule may put words before or after the element
 */

/** A summary that changes when a sheet or a rule comes or goes. */
let sheetsSeen = '';
let scanned = false;
/** Whether the scan saw every rule. A sheet from another origin cannot be read. */
let complete = true;
/** By an id, class or tag that their subject must have, or by '*'. @type {Map<string, Selector[]>} */
let irregular = new Map();
/** Likewise, those of the rules that give content to a ::before or an ::after. @type {Map<string, string[]>} */
let decorating = new Map();
/** @type {Map<string, Candidates>} */
let candidates = new Map();
/** Selectors that let one element restyle another far away, with their last matches. @type {Map<string, Set<Element>>} */
let distant = new Map();
/** Whether those matches have been taken since the scan. */
let matched = false;

/** Declarations that a walk reads, or that can feed one. */
const telling = /(?:^|; )(?:--|all|background(?:-color|-image|-clip)?:|clip|color|content|cursor|display|float|font(?:-size)?:|margin[^;]*[ (]-|opacity|overflow|position|scale|text-(?:indent|shadow|transform)|transform|translate|visibility|-webkit-text|white-space)/;
/** Declarations that shape a line, and whose change a check of whether an element is drawn would miss. */
const shaping = /(?:^|; )(?:color|content|cursor|display|font-size|opacity|text-transform|visibility|white-space)/;

/** Selectors by which a descendant, a sibling or a state of an ancestor decides. */
const farReaching = /:has\(|[~+](?![=\d ]*\))|:(?:hover|focus|target|(?:user-)?(?:in)?valid|nth-|last-|first-|only-)\S* /;

/** @param {CSSStyleSheet | null} sheet */
function rulesOf(sheet) {
  try {
    return sheet?.cssRules ?? [];
  } catch {
    complete = false;
    return [];
  }
}

const allSheets = () => [...document.styleSheets, ...document.adoptedStyleSheets];

/** Returns whether any sheet has changed since the last call. @param {boolean} edited one is known to have */
export function restyled(edited) {
  const now = `${innerWidth} ${innerHeight} ${allSheets().map((sheet) => !sheet.disabled && rulesOf(sheet).length)}`;
  if (now === sheetsSeen && !edited) return false;
  sheetsSeen = now;
  scanned = false;
  return true;
}

/** Reads the sheets, unless that has been done since they changed. Returns whether it did. */
export function scanSheets() {
  if (scanned) return false;
  scanned = complete = true;
  matched = false;
  irregular = new Map();
  decorating = new Map();
  candidates = new Map();
  distant = new Map();
  for (const sheet of allSheets()) scan(rulesOf(sheet), '', false);
  return true;
}

/** @param {Iterable<CSSRule>} rules @param {string} outer the selector that they are nested in
 * @param {boolean} contained they depend on a container's size */
function scan(rules, outer, contained) {
  for (const rule of rules) {
    if (rule instanceof CSSStyleRule) {
      const selector = outer ? rule.selectorText.replaceAll('&', `:is(${outer})`) : rule.selectorText;
      if (contained || /[:[#~+]/.test(selector)) index(selector, rule.style.cssText, contained);
      if (rule.cssRules.length) scan(rule.cssRules, selector, contained);
    } else if (rule instanceof CSSImportRule) {
      scan(rulesOf(rule.styleSheet), outer, contained);
    } else if (rule instanceof CSSGroupingRule) {
      if (rule.constructor.name === 'CSSScopeRule') complete = false;
      scan(rule.cssRules, outer, contained || rule instanceof CSSContainerRule);
    } else if (outer && 'style' in rule) {
      index(outer, /** @type {CSSStyleDeclaration} */ (rule.style).cssText, contained);
    }
  }
}

/** @param {string} list @param {string} declarations @param {boolean} contained */
function index(list, declarations, contained) {
  const decorates = list.includes('::') && /(?:^|; )(?:all|animation|content)/.test(declarations);
  if (!decorates && !telling.test(declarations)) return;
  const peculiar = contained || /attr\(|sibling-/.test(declarations);
  // With what is escaped, quoted or bracketed blanked out, commas and combinators can be found by position.
  const blank = (/** @type {string} */ part) => '%'.repeat(part.length);
  let bare = list.replace(/\\[0-9a-f]{1,6} ?|\\.|"(?:[^"\\]|\\.)*"/gi, blank);
  for (let last = ''; last !== bare;) [last, bare] = [bare, bare.replace(/\([^()]*\)|\[[^[\]]*\]/g, (part) => ':' + blank(part.slice(1)))];
  for (const { 0: shape, index: at } of bare.matchAll(/[^,\s][^,]*/g)) {
    const end = shape.search(/::(?!%)|$/);
    if (end < shape.length && !/^::(before|after)/.test(shape.slice(end))) continue;
    const regular = !peculiar && !/[:#~+]/.test(shape.slice(0, end));
    if (regular && !decorates) continue;
    const subject = /[^\s>+~]*$/.exec(shape.slice(0, end))?.[0] ?? '';
    const text = list.slice(at, at + end) + (subject ? '' : '*');
    const key = /[.#][\w-]+(?=[.:#]|$)/.exec(subject)?.[0] ?? /^[\w-]+(?=[.:#]|$)/.exec(subject)?.[0] ?? '*';
    if (decorates && end < shape.length) file(decorating, key, text);
    if (regular) continue;
    file(irregular, key, { text, peculiar });
    if (farReaching.test(text) && shaping.test(declarations)) distant.set(text, new Set());
  }
}

/** @template T @param {Map<string, T[]>} buckets @param {string} key @param {T} item */
function file(buckets, key, item) {
  const bucket = buckets.get(key.toLowerCase()) ?? [];
  bucket.push(item);
  buckets.set(key.toLowerCase(), bucket);
}

export const allSheetsKnown = () => scanned && complete;

/** Whether a selector has this id for its subject. @param {string} id */
export const isStyledId = (id) => irregular.has(`#${id.toLowerCase()}`);

/** @param {string[]} selectors */
const anyOf = (selectors) => (selectors.length ? `:is(${selectors})` : '');

/** The irregular selectors that an element with el's tag, id and classes could match, or null if they are not all known.
 * @param {Element} el */
export function selectorsFor(el) {
  const id = el.getAttribute('id') ?? '';
  const kind = `${el.localName} #${isStyledId(id) ? id : ''} .${el.getAttribute('class')?.trim().replace(/\s+/g, ' .')}`.toLowerCase();
  let found = candidates.get(kind);
  if (!found) {
    const keys = ['*', ...kind.split(' ')];
    const selectors = keys.flatMap((key) => irregular.get(key) ?? []);
    found = { selectors, any: anyOf(selectors.map(({ text }) => text)), decorated: anyOf(keys.flatMap((key) => decorating.get(key) ?? [])) };
    candidates.set(kind, found);
  }
  return complete ? found : null;
}

/** Scans the sheets if need be, and returns whether restyledFromAfar has anything to compare with. */
export const followsRules = () => !scanSheets() && matched;

/** The elements that a far-reaching rule has begun or ceased to match since the last call. */
export function restyledFromAfar() {
  matched = true;
  return (scanned ? [...distant] : []).flatMap(([selector, before]) => {
    const now = new Set(document.querySelectorAll(`:is(${selector})`));
    distant.set(selector, now);
    return [...now.symmetricDifference(before)];
  });
}
