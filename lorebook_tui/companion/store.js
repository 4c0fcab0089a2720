// Keeps what scans read in user/files, each version once, within a bound on their total size.

import { checksum } from './checksum.js';
import { post } from './server.js';

export const FORMAT = 1;
const MOST_BYTES = 32 * 1024 * 1024;
const FOLDER = 'user/files/';
// SillyTavern cannot list that folder, so this file does: each name with its size, the one used longest ago first.
const INDEX = 'lorebook-tui-index.json';
const OUR_FILE = /^lorebook-tui-(scan|book-[0-9a-f]{8})-[0-9a-f]{8}\.json$/;

/** @type {Map<string, { text: string, name: string }>} What was last stored of each kind. */
const latest = new Map();
/** @type {Map<string, string>} The files that the newest scan names, with their texts. */
let wanted = new Map();
/** @type {Set<string>} Those that were uploaded since the page was loaded. */
const uploaded = new Set();
let queue = Promise.resolve();

/**
 * Gives the name under which `flush` will keep the value. Its content decides that.
 * @param {string} kind
 * @param {object} value
 */
export function store(kind, value) {
    const text = JSON.stringify({ format: FORMAT, ...value });
    let last = latest.get(kind);
    if (last?.text !== text) {
        last = { text, name: `${kind}-${checksum(text)}` };
        latest.set(kind, last);
    }
    wanted.set(`lorebook-tui-${last.name}.json`, last.text);
    return last.name;
}

/** The generation does not wait for this. */
export function flush() {
    const files = wanted;
    wanted = new Map();
    queue = queue.then(() => keep(files)).catch((error) => {
        console.warn('lorebook-tui could not store what the scan read, and will try again', error);
    });
}

/** @param {Map<string, string>} files */
async function keep(files) {
    // Data Maid deletes them while the page is open.
    const urls = [...files.keys()].map((name) => FOLDER + name);
    const found = await post('/api/files/verify', { urls }).then((response) => response.json(), () => ({}));
    const missing = [...files].filter(([name]) => !uploaded.has(name) || found[FOLDER + name] === false);
    for (const [name, text] of missing) {
        await upload(name, text);
        uploaded.add(name);
    }
    if (missing.length) await trim(files);
}

/** @param {Map<string, string>} inUse */
async function trim(inUse) {
    const stored = await fetch(`/${FOLDER}${INDEX}`, { cache: 'no-store' }).then((response) => response.json()).catch(() => ({}));
    /** @type {[string, number][]} */
    const older = Object.entries(stored ?? {}).filter(([name]) => OUR_FILE.test(name) && !inUse.has(name));
    const sizes = new Map(older);
    for (const [name, text] of inUse) sizes.set(name, new Blob([text]).size);
    let total = [...sizes.values()].reduce((sum, size) => sum + Number(size), 0);
    for (const [name, size] of older) {
        if (total <= MOST_BYTES) break;
        // It may be gone already.
        await post('/api/files/delete', { path: FOLDER + name }).catch(() => null);
        sizes.delete(name);
        uploaded.delete(name);
        total -= size;
    }
    await upload(INDEX, JSON.stringify(Object.fromEntries(sizes)));
}

/**
 * @param {string} name
 * @param {string} text
 */
async function upload(name, text) {
    const address = await new Promise((resolve, reject) => {
        const reader = new FileReader();
        reader.onload = () => resolve(reader.result);
        reader.onerror = reject;
        reader.readAsDataURL(new Blob([text]));
    });
    await post('/api/files/upload', { name, data: address.slice(address.indexOf(',') + 1) });
}
