import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { join } from 'node:path';
import { chromePath } from './common.mjs';

// Starts a Chromium that no tool drives, with its profile in a scratch home, and speaks CDP over its pipe.
export function launch(home, args) {
  const own = ['--remote-debugging-pipe', `--user-data-dir=${join(home.dir, 'profile')}`];
  const child = spawn(chromePath(), [...args, ...own], { env: home.env, stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
  const exited = once(child, 'exit');
  const [to, from] = /** @type {import('node:stream').Duplex[]} */ (child.stdio.slice(3));
  const messages = new EventEmitter();
  let rest = '';
  from.setEncoding('utf8').on('data', (text) => {
    const whole = (rest + text).split('\0');
    rest = whole.pop();
    for (const message of whole.map((json) => JSON.parse(json))) messages.emit(message.method ?? String(message.id), message);
  });

  const next = (name) => once(messages, name, { signal: AbortSignal.timeout(60_000) });
  let lastId = 0;
  function post(method, params = {}, sessionId = undefined) {
    to.write(JSON.stringify({ id: ++lastId, method, params, sessionId }) + '\0');
    return String(lastId);
  }
  async function send(method, params = {}, sessionId = undefined) {
    const [{ result, error }] = await next(post(method, params, sessionId));
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }
  return { send, post, next, messages, close: () => (post('Browser.close'), exited) };
}
