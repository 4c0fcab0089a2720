// The record of one scan, and its place in a reply.

import { checksum } from './checksum.js';
import { FORMAT, flush, store } from './store.js';

/**
 * @typedef {{ world: string, uid: number | string, hash?: number, scanDepth?: number | null, group?: string,
 *     probability?: number, content?: string }} Entry
 * @typedef {{ start: number, end: number, protected?: boolean, hash: number }} Timer
 * @typedef {{ sortedEntries: Entry[], budget?: { current: number }, new: { all: Entry[], successful: Entry[] },
 *     activated: { entries: Map<string, Entry> } }} Pass
 * @typedef {{ mes: string, is_system?: boolean, index?: number, swipe_id?: number, gen_started?: Date | string,
 *     extra?: Record<string, any>, swipe_info?: { gen_started?: Date | string, extra?: Record<string, any> }[] }} Message
 *
 * @typedef {object} Scan One real scan, from its start until its reply has come.
 * @property {string} type
 * @property {string} chatId
 * @property {number} length Of the history, which is the clock that timers run on.
 * @property {number} context The tokens that the budget is a share of.
 * @property {Record<string, Record<string, Timer>>} timers
 * @property {number} began
 * @property {boolean} canContinue Whether the last reply had a record of its own when the generation started.
 * @property {Entry[]} [active] Once the scan's own end has been seen.
 * @property {Pass[]} passes Its own, and those of any scan that overlapped it.
 * @property {ReturnType<typeof readInputs>} [inputs] Once the books are loaded.
 * @property {Entry[]} [entries] Of all its books, before any other extension has changed them.
 * @property {boolean} [isOverlapped] Whether another prompt was being built at the same time.
 * @property {import('./request.js').Said[]} [history] The messages as the scan was given them.
 * @property {() => import('./request.js').Found | undefined} [look] Once its request has left: what that held.
 * @property {number} [place] Of a continue, among those of its reply.
 */

const FIELD = 'lorebook_tui';
const SETTINGS = [
    'depth', 'budget', 'budget_cap', 'min_activations', 'min_activations_depth_max', 'max_recursion_steps',
    'character_strategy', 'include_names', 'recursive', 'case_sensitive', 'match_whole_words', 'use_group_scoring',
];
const DEEPEST = 1000;
// These keep a record small however long the chat is.
const MOST_FINGERPRINTED = 20;
const MOST_HIDDEN_RUNS = 20;
const MOST_CONTINUES = 3;
const PROTECTED = 1;
const OF_ANOTHER_VERSION = 2;

/** SillyTavern gives extensions no other way to read these than from its own controls. */
function scanSettings() {
    /** @type {Record<string, number | boolean>} */
    const settings = {};
    for (const name of SETTINGS) {
        const control = /** @type {HTMLInputElement | null} */ (document.getElementById(`world_info_${name}`));
        if (control) settings[name] = control.type === 'checkbox' ? control.checked : Number(control.value);
    }
    return settings;
}

/**
 * Which of the newest messages were hidden, and a fingerprint of the others.
 * @param {Message[]} history
 * @param {number} reach How many messages the scan can read.
 */
function describeHistory(history, reach) {
    /** @type {number[]} The first and the last of each run, counted back from the reply. */
    const hidden = [];
    const texts = [];
    for (let back = 1; back <= history.length && texts.length < reach; back++) {
        const message = history[history.length - back];
        if (!message.is_system) texts.push(message.mes);
        else if (hidden.at(-1) === back - 1) hidden[hidden.length - 1] = back;
        else if (hidden.length < 2 * MOST_HIDDEN_RUNS) hidden.push(back, back);
        else break;
    }
    const newest = texts.slice(0, MOST_FINGERPRINTED);
    return { hidden, read: [newest.length, checksum(newest.join('\x01'))] };
}

/**
 * @param {{ type: string }} scan
 * @param {Record<string, Entry[]>} lore
 */
export function readInputs({ type }, lore) {
    const { chat, extensionPrompts } = SillyTavern.getContext();
    const settings = scanSettings();
    let reach = settings.min_activations ? DEEPEST : Number(settings.depth);
    const books = [];
    for (const [role, listed] of Object.entries(lore)) {
        for (const name of new Set(listed.map((entry) => entry.world))) {
            const entries = listed.filter((entry) => entry.world === name);
            reach = entries.reduce((most, entry) => Math.max(most, Number(entry.scanDepth) || 0), reach);
            books.push({ role, name, file: store(`book-${checksum(name)}`, { name, entries }) });
        }
    }
    // Macros are left as written and filters are not asked, as either can have effects.
    const injected = Object.entries(extensionPrompts).flatMap(([key, prompt]) =>
        prompt?.scan && prompt.value ? [{ key, text: prompt.value, filtered: Boolean(prompt.filter) }] : []);
    return { settings, books, injected, history: describeHistory(type === 'swipe' ? chat.slice(0, -1) : chat, reach) };
}

/**
 * Of the scans that were running, the real one is that whose entries were reported, or that activated none.
 * @param {Scan} scan
 */
function ownPasses({ passes, active = [] }) {
    const own = passes.find(({ activated: { entries } }) =>
        active.length ? [...entries.values()].includes(active[0]) : entries.size === 0);
    return passes.filter((pass) => pass.sortedEntries === own?.sortedEntries);
}

/**
 * An entry is two items: its book's place in `books`, which grows as needed, and its uid.
 * @param {string[]} books
 * @param {Entry[]} entries
 */
function compact(books, entries) {
    return entries.flatMap(({ world, uid }) => [books.includes(world) ? books.indexOf(world) : books.push(world) - 1, uid]);
}

/** @param {Scan} scan */
function recordOf(scan) {
    /** @type {string[]} */
    const books = [];
    const passes = ownPasses(scan);
    const { active = [], context } = scan;
    const request = scan.look?.();
    const { history, ...inputs } = scan.inputs ?? {};
    // CFG and Horde lower the context after the interceptors have run, so only a pass knows the budget.
    const file = store('scan', { ...inputs, context, budget: passes[0]?.budget?.current });
    flush();
    const hashes = new Map(passes[0]?.sortedEntries.map((entry) => [`${entry.world}.${entry.uid}`, entry.hash]));
    /** @param {string} table */
    const timers = (table) => Object.entries(scan.timers[table] ?? {}).flatMap(([key, timer]) => {
        const dot = key.lastIndexOf('.');
        const uid = key.slice(dot + 1);
        const isStale = hashes.has(key) && hashes.get(key) !== Number(timer.hash);
        return [
            ...compact(books, [{ world: key.slice(0, dot), uid: String(Number(uid)) === uid ? Number(uid) : uid }]),
            scan.length - timer.start,
            timer.end - scan.length,
            (timer.protected ? PROTECTED : 0) | (isStale ? OF_ANOTHER_VERSION : 0),
        ];
    });
    const lost = passes.flatMap((pass) => pass.new.all.filter((entry) => !pass.new.successful.includes(entry)));
    const cut = passes.flatMap((pass) => pass.new.successful).filter((entry) =>
        !active.includes(entry) && (entry.group || entry.probability !== 100));
    return {
        format: FORMAT, type: scan.type, length: scan.length, books, active: compact(books, active),
        lost: compact(books, lost), cut: compact(books, cut), sticky: timers('sticky'), cooldown: timers('cooldown'),
        inputs: file, ...history,
        ...request && { sent: compact(books, request.sent), unknown: compact(books, request.unknown), reach: request.reach },
        ...request?.mayReachFurther && { further: true },
    };
}

/** @param {{ gen_started?: Date | string }} swipe */
const startOf = (swipe) => new Date(swipe.gen_started ?? NaN).getTime();

/**
 * Deleting an earlier swipe renumbers the others, so the time counts too.
 * @param {Message} [message]
 */
export function hasOwnRecord(message) {
    const record = message?.extra?.[FIELD];
    return Boolean(message) && record?.format === FORMAT && (record.swipe === (message?.swipe_id ?? 0) || record.started === startOf(message ?? {}));
}

/**
 * @param {Scan} scan
 * @param {number} number
 */
export function attach(scan, number) {
    const { chat, getCurrentChatId } = SillyTavern.getContext();
    /** @type {Message | undefined} */
    const message = chat[number];
    if (!scan.inputs || !scan.active || !message || scan.chatId !== getCurrentChatId()) return;
    const swipe = message.swipe_id ?? 0;
    let record = message.extra?.[FIELD];
    if (scan.type !== 'continue') {
        record = recordOf(scan);
    } else if (record && scan.canContinue) {
        record = structuredClone(record);
        record.continued ??= [];
        scan.place ??= Math.min(record.continued.length, MOST_CONTINUES - 1);
        record.continued[scan.place] = compact(record.books, scan.active);
    } else {
        return;
    }
    // A new swipe starts with the last one's record, so a record says whose it is.
    Object.assign(record, { swipe, started: startOf(message) });
    // With streaming, these have been filled already. Several swipes can come of one request.
    const copies = (message.swipe_info ?? []).filter((info, at) => info && (at === swipe || startOf(info) === record.started));
    for (const holder of [message, ...copies]) (holder.extra ??= {})[FIELD] = record;
}
