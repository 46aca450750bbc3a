// @ts-check
// Shows that the differential test fails for each kind of loss.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compare } from './compare.mjs';
import { launch, read } from './reference.mjs';

const html = `<title>Orders</title><h1>Orders</h1>
  <button>Edit</button><button>Edit</button><a href="/">Get   help</a><input aria-label="Search">
  <table><tr><td>Ada<td>9.00</table>
  <p style="text-transform: uppercase">paid</p>
  <p style="margin-top: 3000px"><span style="display: contents">Far below</span></p>
  <button hidden>undisplayed</button>
  <p style="visibility: hidden">invisible</p>
  <div style="opacity: 0"><p>transparent</p></div>
  <p style="height: 1px; overflow: hidden">squashed</p>
  <p style="position: absolute; clip: rect(0 0 0 0)">clipped</p>
  <p style="position: absolute; left: -9999px">banished</p>`;

const whole = `page "Orders" about:blank
heading "Orders"
button "Edit" @1
button "Edit" @2
link "Get help" @3
textbox "Search" @4
table
 "Ada | 9.00"
"PAID"
"Far below"`;

const browser = await launch();
await browser.page.setContent(html);
const reference = await read(browser.page).finally(browser.close);

test('a snapshot of all that is visible passes', () => {
  assert.deepEqual(compare(whole, reference), { passed: true, summary: '4 of 4 controls, 8 of 8 texts', misses: [] });
});

for (const [loss, from, to, miss] of /** @type {const} */ ([
  ['one of two equal controls', 'button "Edit" @2', '', 'button "Edit"'],
  ['a role', 'link', 'button', 'link "Get help"'],
  ["a name's case", '"Search"', '"search"', 'textbox "Search"'],
  ['a heading that the title repeats', 'heading "Orders"', '', 'text "Orders"'],
  ['a cell', ' | 9.00', '', 'text "9.00"'],
  ["a text's case", 'Ada', 'ADA', 'text "Ada"'],
  ['text outside the viewport', '"Far below"', '', 'text "Far below"'],
])) {
  test(`losing ${loss} fails`, () => {
    const { passed, misses } = compare(whole.replace(from, to), reference);
    assert.deepEqual({ passed, misses }, { passed: false, misses: [miss] });
  });
}

test('one control in a hundred may differ, and no more', () => {
  const hundred = { controls: Array(100).fill({ role: 'link', name: 'a' }), texts: [{ text: 'a', anyCase: false }] };
  assert(compare('link "a"\n'.repeat(99), hundred).passed);
  assert(!compare('link "a"\n'.repeat(98), hundred).passed);
});

test('an empty reference fails', () => {
  assert(!compare(whole, { controls: [], texts: [] }).passed);
});
