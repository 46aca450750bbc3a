// What the document's style sheets can do to a snapshot.

/** A summary that changes when a sheet or a rule comes or goes. */
let sheetsSeen = '';
/** Whether every sheet could be read. One from another origin cannot. */
let legibleSheets = true;
/** Selectors of elements that may have generated text. @type {string[]} */
let generating = [];
/** Selectors that let one element restyle another far away, with their last matches. @type {Map<string, Set<Element>>} */
let distant = new Map();
/** @type {Set<Element> | null} */
let generators = null;

/** Properties that shape a line, and whose change a check of visibility would miss. */
const shaping = ['content', 'cursor', 'display', 'text-transform', 'white-space-collapse', 'font-size'];

/** @param {CSSStyleSheet | null} sheet */
function rulesOf(sheet) {
  try {
    return sheet?.cssRules ?? [];
  } catch {
    legibleSheets = false;
    return [];
  }
}

/** @param {string} selector */
function matching(selector) {
  try {
    return [...document.querySelectorAll(selector)];
  } catch {
    return []; // valid only in a style sheet
  }
}

/** Takes stock of the sheets, and returns whether any has changed. @param {boolean} force */
export function restyled(force) {
  generators = null;
  const sheets = [...document.styleSheets, ...document.adoptedStyleSheets];
  const now = `${innerWidth} ${innerHeight} ${sheets.map((sheet) => !sheet.disabled && rulesOf(sheet).length)}`;
  if (now === sheetsSeen && !force) return false;
  sheetsSeen = now;
  legibleSheets = true;
  generating = [];
  distant = new Map();
  for (const sheet of sheets) scan(rulesOf(sheet), '');
  return true;
}

/** @param {Iterable<CSSRule>} rules @param {string} outer the selector that they are nested in */
function scan(rules, outer) {
  for (const rule of rules) {
    if (rule instanceof CSSImportRule) scan(rulesOf(rule.styleSheet), outer);
    if (!(rule instanceof CSSStyleRule)) {
      if (rule instanceof CSSGroupingRule) scan(rule.cssRules, outer);
      continue;
    }
    const selector = outer ? rule.selectorText.replaceAll('&', `:is(${outer})`) : rule.selectorText;
    const subject = () => selector.replace(/(^|[\s>+~,])?::(before|after)/g, (_, start) => (start === undefined ? '' : `${start}*`));
    if (selector.includes('::') && /[\p{L}\p{N}].*"|attr\(|var\(/u.test(rule.style.content)) generating.push(subject());
    if (/:has\(|[~+]/.test(selector) && shaping.some((name) => rule.style.getPropertyValue(name))) distant.set(subject(), new Set());
    if (rule.cssRules.length) scan(rule.cssRules, selector);
  }
}

/** Reading generated content is slow, so it is read only where a rule may put words. @param {Element} el */
export function mayGenerateText(el) {
  if (!legibleSheets) return true;
  generators ??= new Set(generating.flatMap(matching));
  return generators.has(el) || el.getRootNode() !== document;
}

/** The elements that a far-reaching rule has begun or ceased to match since the last call. */
export function restyledFromAfar() {
  return [...distant].flatMap(([selector, before]) => {
    const now = new Set(matching(selector));
    distant.set(selector, now);
    return [...now.symmetricDifference(before)];
  });
}
