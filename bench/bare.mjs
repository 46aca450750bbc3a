// @ts-check
// The workloads under bare CDP: real input and one frame after it, with nothing checked or read.
// Targets are found off the clock, and so are outcomes.
import assert from 'node:assert/strict';
import { launch } from './drivers/chromium.mjs';
import { scratch, viewport } from './drivers/common.mjs';
import { fields } from './pages/generated.mjs';
import { pages, steps } from './pages/workloads.mjs';

/** @typedef {() => Promise<unknown>} Work */

/** @param {Work} work */
async function time(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Starts a browser with these flags. Each workload resolves to its milliseconds.
 * @param {string[]} flags @param {Awaited<ReturnType<typeof import('./pages/site.mjs').serve>>} site
 * @param {boolean} watched whether the browser does its part of a log of messages and requests, and of an address guard */
export async function openBare(flags, site, watched) {
  const home = scratch();
  const browser = launch(home, flags);
  const { targetId } = await browser.send('Target.createTarget', { url: 'about:blank', ...(await browser.send('Target.createBrowserContext')) });
  const { sessionId } = await browser.send('Target.attachToTarget', { targetId, flatten: true });
  const send = (/** @type {string} */ method, params = {}) => browser.send(method, params, sessionId);
  await send('Page.enable');
  await send('Emulation.setFocusEmulationEnabled', { enabled: true });
  await send('Emulation.setDeviceMetricsOverride', { ...viewport, deviceScaleFactor: 1, mobile: false });
  if (watched) {
    browser.messages.on('Fetch.requestPaused', ({ params: { requestId } }) => browser.post('Fetch.continueRequest', { requestId }));
    await Promise.all([send('Runtime.enable'), send('Network.enable'), browser.send('Fetch.enable', { patterns: [{ resourceType: 'Document' }] })]);
  }

  const evaluate = async (/** @type {string} */ expression) =>
    (await send('Runtime.evaluate', { expression, awaitPromise: true, returnByValue: true })).result.value;
  const frame = () => evaluate('new Promise((done) => requestAnimationFrame(() => setTimeout(done)))');
  const loading = (/** @type {Work} */ leave) => Promise.all([browser.next('Page.loadEventFired'), leave()]).then(frame);
  const load = (/** @type {string} */ path) => time(() => loading(() => send('Page.navigate', { url: site.url + path })));

  /** @param {string} text */
  const enter = (text) => time(() => Promise.all([
    send('Input.insertText', { text }),
    ...['keyDown', 'keyUp'].map((type) => send('Input.dispatchKeyEvent', { type, key: 'Enter', windowsVirtualKeyCode: 13, text: type === 'keyDown' ? '\r' : '' })),
  ]).then(frame));

  /** @param {string} selector @param {(press: Work) => Promise<unknown>} around */
  async function click(selector, around = (press) => press().then(frame)) {
    const at = await evaluate(`{ const el = document.querySelector('${selector}'); el.scrollIntoView({ block: 'nearest' });
      const r = el.getBoundingClientRect(); ({ x: r.x + r.width / 2, y: r.y + r.height / 2 }) }`);
    const mouse = (/** @type {string} */ type) => send('Input.dispatchMouseEvent', { type, ...at, button: type === 'mouseMoved' ? 'none' : 'left', clickCount: 1 });
    return time(() => around(() => Promise.all(['mouseMoved', 'mousePressed', 'mouseReleased'].map(mouse))));
  }

  /** @param {(typeof fields)[number]} field */
  function fill({ name, role, value }) {
    const selector = `[name="${name}"]`;
    if (role === 'checkbox') return click(selector);
    if (role === 'combobox') return time(() => evaluate(`document.querySelector('${selector}').value = ${JSON.stringify(value)}`));
    return time(() => evaluate(`document.querySelector('${selector}').focus()`).then(() => send('Input.insertText', { text: value })));
  }

  return {
    load,

    /** @param {'todo' | 'admin'} id @param {number} i */
    async step(id, i) {
      const ms = await (id === 'todo' ? enter(steps.todo(i).text) : click('#dataTable_next a'));
      assert(await site.ask(steps[id](i).proof), 'the step had no effect');
      return ms;
    },

    tasks: {
      async todo() {
        let ms = await load(pages.todo.path);
        for (const errand of ['buy milk', 'walk the dog', 'pay rent']) ms += await enter(errand);
        for (const selector of ['#todo-list li:nth-child(2) .toggle', '#clear-completed']) ms += await click(selector);
        assert.equal(await site.ask(`document.querySelectorAll('#todo-list li').length`), 2);
        return ms;
      },

      async form() {
        let ms = await load('/form');
        for (const field of fields) ms += await fill(field);
        ms += await click('button', loading);
        assert.deepEqual(site.posts.pop(), Object.fromEntries(fields.map(({ name, value }) => [name, `${value}`])));
        return ms;
      },
    },

    close: () => browser.close().finally(home.remove),
  };
}
