// Notes in each reply which lorebook entries it was sent, and what the scan read. It only watches: it changes no
// entry, prompt or text. lorebook-tui's docs/files.md describes the record.
//
// SillyTavern calls an interceptor just before each real scan, and never for a dry run. Ours is loaded last, so it
// sees the history as the other extensions leave it.

/**
 * @typedef {{ world: string, uid: number | string, hash?: number, scanDepth?: number | null, group?: string,
 *     probability?: number }} Entry
 * @typedef {{ start: number, end: number, protected?: boolean, hash: number }} Timer
 * @typedef {{ sortedEntries: Entry[], new: { all: Entry[], successful: Entry[] },
 *     activated: { entries: Map<string, Entry> } }} Pass
 * @typedef {{ mes: string, is_system?: boolean, swipe_id?: number, gen_started?: Date | string,
 *     extra?: Record<string, any>, swipe_info?: { gen_started?: Date | string, extra?: Record<string, any> }[] }} Message
 *
 * @typedef {object} Scan One real scan, from its start until its reply has come.
 * @property {string} type
 * @property {string} chatId
 * @property {number} length Of the history, which is the clock that timers run on.
 * @property {number} context The tokens that the budget is a share of.
 * @property {Record<string, Record<string, Timer>>} timers
 * @property {Entry[]} active
 * @property {Pass[]} passes Its own, and those of any dry run that overlapped it.
 * @property {object} [read] What identifies its inputs, once the books are loaded.
 * @property {number} [place] Of a continue, among those of its reply.
 */

const FORMAT = 1;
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

/** @type {Scan | null} The scan that is running. */
let running = null;
/** @type {Scan | null} The latest that is to write a reply. A summary can be scanned for while that one streams. */
let awaited = null;
/** @type {Map<string, { text: string, name: string }>} What was last stored of each kind. */
const stored = new Map();

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
    let value = byte;
    for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
    return value;
});

/**
 * CRC-32 of the text as UTF-8. The browser's own digests are missing when SillyTavern is reached over a LAN.
 * @param {string} text
 */
function checksum(text) {
    const bytes = new TextEncoder().encode(text);
    let value = -1;
    for (let at = 0; at < bytes.length; at++) value = CRC_TABLE[(value ^ bytes[at]) & 255] ^ (value >>> 8);
    return (~value >>> 0).toString(16).padStart(8, '0');
}

/**
 * Nothing that goes wrong here may reach SillyTavern.
 * @template {unknown[]} Arguments
 * @param {(...given: Arguments) => void} work
 * @returns {(...given: Arguments) => void}
 */
function harmless(work) {
    return (...given) => {
        try {
            work(...given);
        } catch (error) {
            // No record is better than a part of one.
            running = awaited = null;
            console.warn('lorebook-tui could not record this reply', error);
        }
    };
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
    const response = await fetch('/api/files/upload', {
        method: 'POST',
        headers: SillyTavern.getContext().getRequestHeaders(),
        body: JSON.stringify({ name, data: address.slice(address.indexOf(',') + 1) }),
    });
    if (!response.ok) throw new Error(`status ${response.status}`);
}

/**
 * Keeps a value in user/files, under a name that its content decides. The generation does not wait for that.
 * @param {string} kind
 * @param {object} value
 */
function store(kind, value) {
    const text = JSON.stringify({ format: FORMAT, ...value });
    let last = stored.get(kind);
    if (last?.text !== text) {
        last = { text, name: `${kind}-${checksum(text)}` };
        stored.set(kind, last);
        upload(`lorebook-tui-${last.name}.json`, text).catch((error) => {
            stored.delete(kind);
            console.warn('lorebook-tui could not store what the scan read, and will try again', error);
        });
    }
    return last.name;
}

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
 * @param {unknown[]} history
 * @param {number} context
 * @param {unknown} _abort
 * @param {string} [type]
 */
function beforeScan(history, context, _abort, type = 'normal') {
    const { chatMetadata, getCurrentChatId, eventSource, eventTypes } = SillyTavern.getContext();
    const timers = structuredClone(chatMetadata.timedWorldInfo ?? {});
    running = { type, chatId: getCurrentChatId(), length: history.length, context, timers, active: [], passes: [] };
    if (type !== 'quiet' && type !== 'impersonate') awaited = running;
    // The books are kept as their author wrote them, since another extension may rewrite entries at every scan.
    eventSource.makeFirst(eventTypes.WORLDINFO_ENTRIES_LOADED, onBooksLoaded);
}

const onBooksLoaded = harmless((/** @type {Record<string, Entry[]>} */ lore) => {
    if (!running || running !== awaited || running.read) return;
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
    running.read = {
        inputs: store('scan', { settings, context: running.context, books, injected }),
        ...describeHistory(running.type === 'swipe' ? chat.slice(0, -1) : chat, reach),
    };
});

/**
 * Of the scans that were running, the real one is that whose entries were reported, or that activated none.
 * @param {Scan} scan
 */
function ownPasses({ passes, active }) {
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
        !scan.active.includes(entry) && (entry.group || entry.probability !== 100));
    return {
        format: FORMAT, type: scan.type, length: scan.length, books, active: compact(books, scan.active),
        lost: compact(books, lost), cut: compact(books, cut), sticky: timers('sticky'), cooldown: timers('cooldown'),
        ...scan.read,
    };
}

/** @param {{ gen_started?: Date | string }} swipe */
const startOf = (swipe) => new Date(swipe.gen_started ?? NaN).getTime();

/** @param {number} number */
function attach(number) {
    const { chat, getCurrentChatId } = SillyTavern.getContext();
    /** @type {Message | undefined} */
    const message = chat[number];
    if (!awaited?.read || !message || awaited.chatId !== getCurrentChatId()) return;
    const swipe = message.swipe_id ?? 0;
    let record = message.extra?.[FIELD];
    if (awaited.type !== 'continue') {
        record = recordOf(awaited);
    } else if (record?.format === FORMAT && record.swipe === swipe) {
        record = structuredClone(record);
        record.continued ??= [];
        awaited.place ??= Math.min(record.continued.length, MOST_CONTINUES - 1);
        record.continued[awaited.place] = compact(record.books, awaited.active);
    } else {
        return;
    }
    // A new swipe starts with the last one's record, so a record says whose it is.
    Object.assign(record, { swipe, started: startOf(message) });
    // With streaming, these have been filled already. Several swipes can come of one request.
    const copies = (message.swipe_info ?? []).filter((info, at) => info && (at === swipe || startOf(info) === record.started));
    for (const holder of [message, ...copies]) (holder.extra ??= {})[FIELD] = record;
}

function listen() {
    const { eventSource, eventTypes } = SillyTavern.getContext();
    /** @type {Scan | null} */
    let streaming = null;
    /** @type {Record<string, (...given: any[]) => void>} */
    const listeners = {
        WORLDINFO_SCAN_DONE: (pass) => running?.passes.push(pass),
        WORLD_INFO_ACTIVATED: (entries) => {
            if (running) running.active = [...entries];
            running = null;
        },
        // When nothing is active, this is the first sign that the scan is over.
        GENERATE_AFTER_DATA: (_data, isDryRun) => {
            if (!isDryRun && running?.read) running = null;
        },
        // A stream that breaks off leaves its text in the chat, but is not always reported as received.
        STREAM_TOKEN_RECEIVED: () => {
            if (streaming !== awaited) attach(SillyTavern.getContext().streamingProcessor?.messageId ?? -1);
            streaming = awaited;
        },
        MESSAGE_RECEIVED: (number, kind) => {
            if (['first_message', 'command', 'extension'].includes(kind)) return;
            attach(number);
            awaited = null;
        },
        // It may have failed, or been stopped before any text came.
        GENERATION_STARTED: (type, _options, isDryRun) => {
            if (!isDryRun && type !== 'quiet') running = awaited = null;
        },
    };
    for (const [name, listener] of Object.entries(listeners)) {
        // Older versions lack some.
        if (eventTypes[name]) eventSource.makeFirst(eventTypes[name], harmless(listener));
    }
    Object.assign(globalThis, { lorebookTuiBeforeScan: harmless(beforeScan) });
}

harmless(listen)();
