// @ts-check
// Holds pillion's full snapshots against what Chromium itself finds on the same pages. See README.md.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { compare } from './differential/compare.mjs';
import { launch, read } from './differential/reference.mjs';
import { open } from './drivers/pillion.mjs';
import { serve } from './pages/site.mjs';
import { pages } from './pages/workloads.mjs';

/**
 * A click on a control, or with `text`, that text and Enter.
 * @typedef {{role: 'textbox' | 'button', name: string, text?: string, shows: string}} Step
 */
/**
 * `shows` is text that is there once the page, or the step's effect, has rendered.
 * @typedef {{path: string, shows: string, steps?: Step[]}} Scene
 */

/** @type {Record<string, Scene>} */
const scenes = {
  todo: {
    ...pages.todo,
    steps: ['buy milk', 'walk the dog', 'pay rent'].map((text) => ({ role: 'textbox', name: pages.todo.shows, text, shows: text })),
  },
  'admin-tables': pages.admin,
  'admin-dashboard': { path: '/admin/index.html', shows: 'Revenue Sources' },
  'admin-buttons': { path: '/admin/buttons.html', shows: 'Circle Buttons' },
  'admin-cards': { path: '/admin/cards.html', shows: 'Collapsable Card Example' },
  'admin-register': { path: '/admin/register.html', shows: 'Create an Account!' },
  swagger: { ...pages.swagger, steps: [{ role: 'button', name: 'GET /health Backend health status', shows: 'Try it out' }] },
  docs: pages.docs,
  form: { path: '/form', shows: 'Place order' },
  'table-1k': pages['table-1k'],
};

/**
 * Reads until two readings in a row are the same and show `shows`, since pages render in stages.
 * @template T
 * @param {() => Promise<T>} look
 * @param {string} shows
 */
async function settled(look, shows) {
  const deadline = Date.now() + 60_000;
  for (let last = await look(); ; ) {
    await sleep(250);
    const next = await look();
    if (JSON.stringify(next).includes(shows) && isDeepStrictEqual(next, last)) return next;
    assert(Date.now() < deadline, `the page never settled on "${shows}"`);
    last = next;
  }
}

/** @param {Scene} scene */
async function throughPillion({ path, shows, steps = [] }) {
  /** @param {{text: string, isError: boolean}} answer */
  const textOf = ({ text, isError }) => (isError ? assert.fail(text) : text);
  const look = async () => textOf(await pillion.snapshot());
  textOf(await pillion.navigate(site.url + path));
  let snapshot = await settled(look, shows);
  for (const step of steps) {
    const ref = pillion.find(snapshot, step.name, step.role) ?? assert.fail(`no ${step.role} "${step.name}"`);
    textOf(await (step.text ? pillion.type(ref, step.text, { submit: true }) : pillion.click(ref)));
    snapshot = await settled(look, step.shows);
  }
  return snapshot;
}

/** @param {Scene} scene */
async function throughReference({ path, shows, steps = [] }) {
  await reference.page.goto(site.url + path);
  for (const { role, name, text } of steps) {
    const control = reference.page.getByRole(role, { name }).first();
    await (text ? control.fill(text).then(() => control.press('Enter')) : control.click());
  }
  return settled(() => read(reference.page), steps.at(-1)?.shows ?? shows);
}

/**
 * @param {Scene} scene
 * @returns {Promise<import('./differential/compare.mjs').Verdict>}
 */
async function judge(scene) {
  try {
    const expected = await throughReference(scene);
    return compare(await throughPillion(scene), expected);
  } catch (error) {
    return { passed: false, summary: String(error), misses: [] };
  }
}

const { only = '' } = parseArgs({ options: { only: { type: 'string' } } }).values;
const chosen = Object.entries(scenes).filter(([name]) => new RegExp(only).test(name));
assert(chosen.length, `no page matches ${only}`);

const pillion = await open();
const reference = await launch();
const site = await serve();
let failed = 0;
for (const [name, scene] of chosen) {
  const { passed, summary, misses } = await judge(scene);
  console.log(`${passed ? 'pass' : 'FAIL'}  ${name.padEnd(18)}${summary}`);
  for (const miss of misses) console.log(`        missing ${miss}`);
  if (!passed) failed++;
}
await Promise.all([pillion.close(), reference.close()]);
site.close();
console.log(`${chosen.length - failed} passed, ${failed} failed`);
process.exitCode = failed ? 1 : 0;
