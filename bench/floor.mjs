// @ts-check
// What no tool can go below. Bare CDP, in a browser of its own with pillion's flags, takes turns
// with the four tools on the workloads whose targets are tight. So does bare CDP that is watched.
import { openBare } from './bare.mjs';
import { open, peers } from './drivers/index.mjs';
import { chromeFlags } from './drivers/processes.mjs';
import { measure, record, samples, summarise, visit } from './measure.mjs';
import { serve } from './pages/site.mjs';
import { pages, tasks } from './pages/workloads.mjs';

const rounds = 15;
const heavyRounds = 7;
const stepsPerVisit = 4;

/** @typedef {{visit: (id: 'todo' | 'admin' | 'docs' | 'table-10k') => Promise<unknown>, task: (id: 'todo' | 'form') => Promise<unknown>}} Work */
/** @typedef {Work & {park: () => Promise<unknown>, close: () => Promise<unknown>, site: Awaited<ReturnType<typeof serve>>}} Entrant */

/** @param {string} name @returns {Promise<Entrant & {pid: number}>} */
async function tool(name) {
  const [driver, site] = [await open(name, { eager: true }), await serve()];
  const entrant = { name, driver, site };
  const park = () => driver.navigate(`${site.url}/blank`);
  await park();
  return {
    site, park, pid: driver.pid, close: driver.close,
    visit: (id) => visit(entrant, id),
    task: (id) => measure(`task ${id}`, entrant, (/** @type {unknown} */ reader) => tasks[id](reader, site)),
  };
}

/** @param {'bare' | 'watched'} name @param {string[]} flags @returns {Promise<Entrant>} */
async function floor(name, flags) {
  const site = await serve();
  const bare = await openBare(flags, site, name === 'watched');
  return {
    site, park: () => bare.load('/blank'), close: bare.close,
    async visit(id) {
      record(`navigate+snapshot ${id} ms`, name, await bare.load(pages[id].path));
      for (let i = 0; (id === 'todo' || id === 'admin') && i < stepsPerVisit; i++) record(`step ${id} ms`, name, await bare.step(id, i));
    },
    task: async (id) => record(`task ${id} ms`, name, await bare.tasks[id]()),
  };
}

/** TodoMVC keeps its list. @param {Entrant} entrant */
const forget = ({ site }) => () => site.ask('localStorage.clear()');

/** @type {Entrant[]} */
const entrants = [];
try {
  const pillion = await tool('pillion');
  entrants.push(pillion);
  for (const name of /** @type {const} */ (['bare', 'watched'])) entrants.push(await floor(name, chromeFlags(pillion.pid)));
  for (const name of peers) entrants.push(await tool(name));

  for (let round = 0; round < rounds; round++) {
    /** @type {((entrant: Entrant) => Promise<unknown>)[]} */
    const workloads = [(e) => e.visit('todo').then(forget(e)), (e) => e.visit('admin'), (e) => e.task('todo').then(forget(e)), (e) => e.task('form')];
    if (round < heavyRounds) workloads.push((e) => e.visit('docs'), (e) => e.visit('table-10k'));
    for (const work of workloads) {
      for (const i of entrants.keys()) {
        const entrant = entrants[(i + round) % entrants.length];
        await work(entrant);
        await entrant.park();
      }
    }
  }
} finally {
  for (const { close, site } of entrants) await close().finally(site.close);
}

console.log('| median ms (share of the best peer) | bare | watched | pillion | best peer |\n| --- | --- | --- | --- | --- |');
for (const metric of Object.keys(samples).filter((metric) => samples[metric].bare).sort()) {
  const median = (/** @type {string} */ name) => summarise(samples[metric][name]).median;
  const best = Math.min(...peers.map(median));
  const cells = ['bare', 'watched', 'pillion'].map((name) => `${median(name)} (${(median(name) / best).toFixed(2)})`);
  console.log(`| ${metric.replace(/ ms$/, '')} | ${cells.join(' | ')} | ${best} |`);
}
