// @ts-check
// Judges one snapshot against what the reference browser found on the same page.

/** @typedef {{role: string, name: string}} Control */
/** @typedef {{text: string, anyCase: boolean}} VisibleText */
/** @typedef {{controls: Control[], texts: VisibleText[]}} Reference */
/** @typedef {{passed: boolean, summary: string, misses: string[]}} Verdict */

const requiredShare = 0.99;
const missesShown = 8;

const quoted = /"(?:[^"\\]|\\.)*"/g;
const roleAndName = new RegExp(`^\\s*([a-z][\\w-]*)(?: (${quoted.source}))?`);

/** @param {Control} control */
const describe = ({ role, name }) => `${role} ${JSON.stringify(name.replace(/\s+/g, ' ').trim())}`;

/** @param {string} text */
const squeeze = (text) => text.replace(/\s+/g, '');

/**
 * Each line stands for one control, so ten "Edit" buttons need ten lines.
 * @param {string[]} lines
 * @param {Control[]} controls
 */
function missingControls(lines, controls) {
  /** @type {Map<string, number>} */
  const unused = new Map();
  for (const line of lines) {
    const [, role, name = '""'] = line.match(roleAndName) ?? [];
    if (!role) continue;
    const key = describe({ role, name: JSON.parse(name) });
    unused.set(key, (unused.get(key) ?? 0) + 1);
  }
  return controls.map(describe).filter((key) => {
    const left = unused.get(key) ?? 0;
    unused.set(key, left - 1);
    return left <= 0;
  });
}

/**
 * @param {string[]} lines
 * @param {VisibleText[]} texts
 */
function missingTexts(lines, texts) {
  const strings = lines.flatMap((line) => line.match(quoted) ?? []).map((string) => JSON.parse(string));
  const said = squeeze(strings.join(''));
  const saidInCapitals = said.toUpperCase();
  return texts
    .filter(({ text, anyCase }) => !(anyCase ? saidInCapitals.includes(squeeze(text).toUpperCase()) : said.includes(squeeze(text))))
    .map(({ text }) => `text ${JSON.stringify(text.trim().slice(0, 100))}`);
}

/**
 * @param {string} snapshot
 * @param {Reference} reference
 * @returns {Verdict}
 */
export function compare(snapshot, { controls, texts }) {
  if (!controls.length || !texts.length) return { passed: false, summary: 'the reference found nothing to compare', misses: [] };
  // The title often repeats a heading, and must not stand in for it.
  const lines = snapshot.split('\n').filter((line) => !line.startsWith('page '));
  const lostControls = missingControls(lines, controls);
  const lostTexts = missingTexts(lines, texts);
  const found = controls.length - lostControls.length;
  return {
    passed: found / controls.length >= requiredShare && !lostTexts.length,
    summary: `${found} of ${controls.length} controls, ${texts.length - lostTexts.length} of ${texts.length} texts`,
    misses: [lostControls, lostTexts].flatMap((lost) => [...new Set(lost)].slice(0, missesShown)),
  };
}
