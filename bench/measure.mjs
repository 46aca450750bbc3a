// Times a tool on a workload, and keeps the samples.
import assert from 'node:assert/strict';
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { pages, steps } from './pages/workloads.mjs';

/** By metric, and then by who took them. @type {Record<string, Record<string, number[]>>} */
export const samples = {};
export const record = (metric, name, value) => ((samples[metric] ??= {})[name] ??= []).push(value);

// Uses a driver as a model would, and keeps everything it had to read.
export function read(driver) {
  const seen = [];
  const keep = ({ text, isError }) => {
    assert(!isError, text);
    seen.push(text);
    return text;
  };
  return {
    seen,

    // Acts, then looks again until every string in `shows` has been shown.
    async act(action, args, shows = [], how = {}) {
      let text = keep(await driver[action](...args, { ...how, observe: shows.length > 0 }));
      for (let looks = 0; !shows.every((part) => text.includes(part)); looks++) {
        assert(looks < 40, `never showed: ${shows}`);
        text += keep(await (driver.observe?.() ?? driver.snapshot()));
      }
    },

    async ref(name, role) {
      const known = seen.reduceRight((ref, text) => ref ?? driver.find(text, name, role), null);
      return known ?? driver.find(keep(await driver.snapshot()), name, role) ?? assert.fail(`no ${role} "${name}"`);
    },
  };
}

// Runs `work`, then the check it resolves to (off the clock), and records what it cost.
export async function measure(metric, { name, driver }, work, { calls } = {}) {
  const reader = read(driver);
  const before = driver.calls();
  const began = performance.now();
  const check = await work(reader);
  const ms = performance.now() - began;
  const used = driver.calls() - before;
  await check?.();
  record(`${metric} ms`, name, ms);
  if (reader.seen.length) record(`${metric} tokens`, name, countTokens(reader.seen.join('\n')));
  if (calls) record(`${metric} calls`, name, used);
  return reader;
}

export const navigate = (entrant, id, deadline = new Promise(() => {})) =>
  measure(`navigate+snapshot ${id}`, entrant, (reader) =>
    Promise.race([reader.act('navigate', [entrant.site.url + pages[id].path], [pages[id].shows]), deadline]),
  );

export async function visit(entrant, id) {
  const { name, driver, site } = entrant;
  const repeats = pages[id].heavy ? 1 : 4;
  await navigate(entrant, id);

  let reader;
  for (let i = 0; i < Math.min(repeats, 2); i++) {
    reader = await measure(`snapshot ${id}`, entrant, async (fresh) => {
      await fresh.act('snapshot', []);
      return () => assert(fresh.seen[0].includes(pages[id].shows), 'incomplete snapshot');
    });
  }

  if (id === 'admin') {
    if (driver.controls) record('controls-only admin tokens', name, countTokens((await driver.controls()).text));
    await measure('screenshot', entrant, async () => {
      const { image, text } = await driver.screenshot();
      return () => assert(image?.length > 5000, text);
    });
  }

  for (let i = 0; steps[id] && i < repeats; i++) {
    const step = steps[id](i);
    const ref = await reader.ref(step.name, step.role);
    assert(!(await site.ask(step.proof)), 'the effect came before the step');
    const after = await measure(`step ${id}`, entrant, async (fresh) => {
      await (step.text ? fresh.act('type', [ref, step.text], step.shows, { submit: true }) : fresh.act('click', [ref], step.shows));
      return async () => assert(await site.ask(step.proof), 'the step had no effect');
    });
    if (step.replacesTarget) reader = after;
  }
}

export function summarise(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const n = sorted.length;
  const median = (sorted[(n - 1) >> 1] + sorted[n >> 1]) / 2;
  return { median: Math.round(median), p95: Math.round(sorted[Math.ceil(n * 0.95) - 1]), n };
}
