import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { launch } from './chromium.mjs';
import { chromeArgs, scratch, viewport } from './common.mjs';
import { open as openPillion } from './pillion.mjs';

// Does what `pillion extension` asks of the user.
async function pair(browser, home, env) {
  const folder = join(home.dir, 'extension');
  const command = spawn(process.env.PILLION ?? 'pillion', ['extension', '--dir', folder], { env, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(command, 'exit');
  try {
    let asked = false;
    for await (const line of createInterface(command.stdout)) {
      if (asked && line.trim()) await enter(browser, folder, line.trim());
      asked = line.endsWith('this code:') || (asked && !line.trim());
    }
    if ((await exited)[0] !== 0) throw new Error('pillion extension failed');
  } finally {
    command.kill();
  }
}

async function enter({ send }, folder, code) {
  const { id } = await send('Extensions.loadUnpacked', { path: folder });
  const { targetId } = await send('Target.createTarget', { url: 'about:blank' });
  const { sessionId } = await send('Target.attachToTarget', { targetId, flatten: true });
  await send('Page.navigate', { url: `chrome-extension://${id}/popup.html` }, sessionId);
  const expression = `(async () => {
    const until = async (holds) => { while (!holds()) await new Promise((resolve) => setTimeout(resolve, 20)); };
    await until(() => document.body?.dataset.state === 'unpaired');
    document.getElementById('code').value = ${JSON.stringify(code)};
    document.getElementById('pair').click();
    await until(() => document.body.dataset.state !== 'unpaired');
  })()`;
  await send('Runtime.evaluate', { expression, awaitPromise: true }, sessionId);
  await send('Target.closeTarget', { targetId });
}

// Runs pillion with --extension, in a browser that it did not launch.
export async function open({ args = [] } = {}) {
  const home = scratch();
  const settings = { PILLION_HOME: join(home.dir, 'state'), PILLION_EXTENSION_PORT: '0' };
  // As a user has it, without the flags that make automation easier. Its pipe only loads the extension and fills in the popup.
  const browser = launch(home, [...chromeArgs, `--window-size=${viewport.width},${viewport.height}`, '--enable-unsafe-extension-debugging', 'about:blank']);
  const leave = () => browser.close().finally(home.remove);
  try {
    await pair(browser, home, { ...home.env, ...settings });
    const driver = await openPillion({ args: ['--extension', ...args], env: settings });
    return { ...driver, close: () => driver.close().finally(leave) };
  } catch (error) {
    await leave();
    throw error;
  }
}
