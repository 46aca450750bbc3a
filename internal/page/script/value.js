// Runs among the page's own scripts, so it leans on as few of their globals as it can.

/** Calls `this` if it is a function, awaits the value, and makes it plain enough for JSON.
 * @this {unknown} @param {...unknown} args */
export async function plainValue(...args) {
  /** @type {unknown[]} */
  const path = [];
  /** @param {any} value @returns {unknown} */
  const plain = (value) => {
    if (typeof value === 'bigint' || typeof value === 'symbol' || typeof value === 'function') return String(value);
    if (typeof value !== 'object' || value === null) return value;
    const kind = Object.prototype.toString.call(value).slice(8, -1);
    if (kind === 'Window') return '[Window]';
    if (kind === 'Error' || kind === 'RegExp' || kind === 'URL') return String(value);
    if (typeof value.nodeType === 'number' && value.nodeName) return `[${value.nodeName.toLowerCase()}${value.id ? '#' + value.id : ''}]`;
    if (path.includes(value)) return '[circular]';
    if (path.length > 50) return '[too deep]';
    path.push(value);
    /** @type {any} */
    let copy = {};
    if (typeof value[Symbol.iterator] === 'function') copy = [...value].map(plain);
    else if (typeof value.toJSON === 'function') copy = plain(value.toJSON());
    else for (const key of Object.keys(value)) copy[key] = plain(value[key]);
    path.pop();
    return copy;
  };
  return plain(await (typeof this === 'function' ? this(...args) : this));
}
