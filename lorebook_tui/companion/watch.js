// Follows SillyTavern's scans, and tells which of them a reply came of. It changes no entry, prompt or text.
//
// SillyTavern calls an interceptor just before each real scan, and never for a dry run. Ours is loaded last, so it
// sees the history as the other extensions leave it. The events that follow do not say which scan they are of.

import { attach, hasOwnRecord, readInputs } from './record.js';
import { copyOfHistory, copyOfRequest } from './sources.js';

/** @typedef {import('./record.js').Scan} Scan */

// A quiet generation that has not built its prompt by then has failed.
const LONGEST_SCAN_MILLISECONDS = 30000;
// By then the request has left, and the page has nothing to do but wait for the model.
const LOOK_AFTER_MILLISECONDS = 300;

/** @type {Scan[]} Those whose prompt is still being built. */
let preparing = [];
/** @type {{ scans: Scan[], lists: import('./record.js').Entry[][] } | null} Scans that run together, and their results so far. */
let running = null;
/** @type {Scan | null} The latest that is to write a reply. A summary can be scanned for while that one streams. */
let awaited = null;
let canContinue = false;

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
 * @param {import('./record.js').Message[]} history
 * @param {number} context
 * @param {unknown} _abort
 * @param {string} [type]
 */
function beforeScan(history, context, _abort, type = 'normal') {
    const { chatMetadata, getCurrentChatId, eventSource, eventTypes } = SillyTavern.getContext();
    const timers = structuredClone(chatMetadata.timedWorldInfo ?? {});
    /** @type {Scan} */
    const scan = { type, chatId: getCurrentChatId(), length: history.length, context, timers, passes: [], canContinue, began: Date.now() };
    scan.history = copyOfHistory(history);
    preparing.push(scan);
    if (preparing.length > 1) preparing.forEach((each) => { each.isOverlapped = true; });
    (running ??= { scans: [], lists: [] }).scans.push(scan);
    if (type !== 'quiet' && type !== 'impersonate') awaited = scan;
    // The books are kept as their author wrote them, since another extension may rewrite entries at every scan.
    eventSource.makeFirst(eventTypes.WORLDINFO_ENTRIES_LOADED, onBooksLoaded);
    // The request is read as it leaves, after other extensions have rewritten it.
    eventSource.makeLast(eventTypes.GENERATE_AFTER_DATA, onPromptBuilt);
    if (eventTypes.CHAT_COMPLETION_SETTINGS_READY) eventSource.makeLast(eventTypes.CHAT_COMPLETION_SETTINGS_READY, onChatRequest);
}

/**
 * Only a copy is taken here, so that the request is not held back. One that cannot be read costs the record that part.
 * @param {import('./sources.js').Prompt} prompt
 */
function noteRequest(prompt) {
    if (!awaited?.active || awaited.type === 'continue' || awaited.look) return;
    try {
        awaited.look = copyOfRequest(awaited, prompt);
        setTimeout(awaited.look, LOOK_AFTER_MILLISECONDS);
    } catch (error) {
        console.warn('lorebook-tui could not read this request', error);
    }
}

/**
 * On text completion this is the request. It does not say whose it is, so one that overlaps another is not read.
 * @param {{ prompt?: unknown, input?: unknown }} data
 * @param {boolean} isDryRun
 */
function onPromptBuilt(data, isDryRun) {
    const prompt = data?.prompt ?? data?.input;
    if (!isDryRun && typeof prompt === 'string' && !awaited?.isOverlapped) noteRequest(prompt);
}

/** @param {{ type?: string, messages: import('./sources.js').Prompt }} request */
function onChatRequest(request) {
    if (request?.type !== 'quiet') noteRequest(request?.messages);
}

const onBooksLoaded = harmless((/** @type {Record<string, import('./record.js').Entry[]>} */ lore) => {
    if (!awaited || !running?.scans.includes(awaited)) return;
    awaited.inputs ??= readInputs(awaited, lore);
    awaited.entries ??= Object.values(lore).flat().map(({ world, uid, content }) => ({ world, uid, content }));
});

/** Every running scan is over. If they did not all activate the same entries, nothing tells which list is whose. */
function settle() {
    if (!running) return;
    const { scans, lists } = running;
    running = null;
    const spelled = new Set(lists.map((list) => JSON.stringify(list.map(({ world, uid }) => [world, uid]))));
    if (lists.length && (lists.length !== scans.length || spelled.size > 1)) return;
    for (const scan of scans) scan.active = lists[0] ?? [];
}

/** The generation before may have failed, or been stopped before any text came. */
function startAfresh() {
    const isAlive = (/** @type {Scan} */ scan) => scan.type === 'quiet' && Date.now() - scan.began < LONGEST_SCAN_MILLISECONDS;
    preparing = preparing.filter(isAlive);
    if (running) running.scans = running.scans.filter(isAlive);
    if (!running?.scans.length) running = null;
    awaited = null;
    // A continue is about to give the reply another time.
    canContinue = hasOwnRecord(SillyTavern.getContext().chat.at(-1));
}

export function watchScans() {
    const { eventSource, eventTypes } = SillyTavern.getContext();
    /** @type {Scan | null} */
    let streaming = null;
    /** @type {Record<string, (...given: any[]) => void>} */
    const listeners = {
        WORLDINFO_SCAN_DONE: (pass) => running?.scans.forEach((scan) => scan.passes.push(pass)),
        WORLD_INFO_ACTIVATED: (entries) => {
            if (running && running.lists.push([...entries]) === running.scans.length) settle();
        },
        // When nothing is active, this is the first sign that a scan is over.
        GENERATE_AFTER_DATA: (_data, isDryRun) => {
            if (isDryRun) return;
            preparing.shift();
            if (!preparing.length) settle();
        },
        // A stream that breaks off leaves its text in the chat, but is not always reported as received.
        STREAM_TOKEN_RECEIVED: () => {
            if (!awaited?.active || streaming === awaited) return;
            attach(awaited, SillyTavern.getContext().streamingProcessor?.messageId ?? -1);
            streaming = awaited;
        },
        MESSAGE_RECEIVED: (number, kind) => {
            if (['first_message', 'command', 'extension'].includes(kind)) return;
            if (awaited) attach(awaited, number);
            awaited = null;
        },
        GENERATION_STARTED: (type, _options, isDryRun) => {
            if (!isDryRun && type !== 'quiet') startAfresh();
        },
    };
    for (const [name, listener] of Object.entries(listeners)) {
        // Older versions lack some.
        if (eventTypes[name]) eventSource.makeFirst(eventTypes[name], harmless(listener));
    }
    Object.assign(globalThis, { lorebookTuiBeforeScan: harmless(beforeScan) });
}
