// The changes that lorebook-tui's command carries: whether a book is still as they expect, and making them.

import { checksum } from './checksum.js';

/**
 * @typedef {Record<string, any>} Fields
 * @typedef {{ entries: Record<string, Fields> } & Fields} Book
 *
 * @typedef {object} Change Of one entry.
 * @property {string} slot Its key in the book's file.
 * @property {string} [title]
 * @property {Record<string, string[]>} [was] For each field, the checksums of the values that it may have.
 * @property {Fields} [add]
 * @property {Fields} [set]
 * @property {string[]} [unset]
 * @property {boolean} [delete]
 *
 * @typedef {{ name: string, isLost: boolean, changes: Change[], rest: Fields | null, afterwards?: string }} Revision
 * @typedef {Record<string, string>} Labels
 * @typedef {Record<string, Record<string, string>>} Words For each field, SillyTavern's words for its values.
 */

const MOST_TOLD_APART = 3;
const LONGEST_VALUE = 200;

/**
 * @param {Change} change
 * @param {Fields} [entry]
 */
function nameOf(change, entry = change.add) {
    return `"${change.title || entry?.comment || entry?.key?.[0] || 'Untitled'}" (UID ${change.slot})`;
}

/**
 * What is not as lorebook-tui read it.
 * @param {Revision} revision
 * @param {Book | null} book
 * @param {Labels} labels
 */
export function conflicts({ name, isLost, changes }, book, labels) {
    if (isLost) return Object.keys(book?.entries ?? {}).length ? [`"${name}" is there again.`] : [];
    if (!book) return [`There is no book "${name}".`];
    return changes.flatMap((change) => {
        const entry = Object.hasOwn(book.entries, change.slot) ? book.entries[change.slot] : null;
        if (change.add) return entry ? [`Another entry has the UID ${change.slot} by now.`] : [];
        if (!entry) return [`${nameOf(change)} is gone.`];
        const differing = Object.entries(change.was ?? {})
            .filter(([field, allowed]) => !allowed.includes(checksum(JSON.stringify(entry[field] ?? null))))
            .map(([field]) => labels[field] ?? field);
        return differing.length ? [`${nameOf(change)} differs in ${differing.join(', ')}.`] : [];
    });
}

/** @param {Book | null} book */
const restOf = (book) => Object.fromEntries(Object.entries(book ?? {}).filter(([field]) => field !== 'entries'));

/**
 * Whether the book is already as the changes would make it, as it is when a command is pasted twice.
 * @param {Revision} revision
 * @param {Book | null} book
 */
export function isApplied({ changes, rest }, book) {
    const hasItsRest = !rest || JSON.stringify(rest) === JSON.stringify(restOf(book));
    return Boolean(book) && hasItsRest && changes.every((change) => {
        const entry = book?.entries[change.slot];
        if (change.delete || !entry) return Boolean(change.delete) && !entry;
        // The editor may since have filled in the fields that were unset.
        const wanted = Object.entries({ ...change.add, ...change.set });
        const isSet = wanted.every(([field, value]) => JSON.stringify(entry[field] ?? null) === JSON.stringify(value));
        return isSet && (wanted.length > 0 || (change.unset ?? []).every((field) => !(field in entry)));
    });
}

/**
 * @param {unknown} value
 * @param {Record<string, string>} [words]
 */
function brief(value, words) {
    const text = words?.[JSON.stringify(value ?? null)] ?? (value === null || value === undefined ? 'not set' : JSON.stringify(value));
    return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
}

/**
 * One field's change in words. Those that many entries share must read alike, so the old value is given apart.
 * @param {string} label
 * @param {unknown} old
 * @param {unknown} value
 * @param {Record<string, string>} [words]
 * @returns {[string, string]}
 */
function inWords(label, old, value, words) {
    if (typeof old === 'string' && typeof value === 'string' && value.length > LONGEST_VALUE) {
        // Two long texts are shown from a little before the place where they part.
        const parting = [...Array(value.length).keys()].find((at) => old[at] !== value[at]) ?? value.length;
        const start = parting - LONGEST_VALUE / 5;
        if (start > 0) return [`${label}: ${brief(`…${value.slice(start)}`)}`, ` (now ${brief(`…${old.slice(start)}`)})`];
    }
    if (!Array.isArray(value)) return [`${label}: ${brief(value, words)}`, ` (now ${brief(old, words)})`];
    const before = Array.isArray(old) ? old : [];
    /** @type {[string, unknown[]][]} */
    const edits = [['add', value.filter((key) => !before.includes(key))], ['remove', before.filter((key) => !value.includes(key))]];
    const told = edits.filter(([, keys]) => keys.length).map(([verb, keys]) => `${verb} ${keys.map((key) => brief(key)).join(', ')}`);
    return [`${label}: ${told.join('; ') || 'in another order'}`, ''];
}

/**
 * The changes as a person made them: the rare ones first, and then one line for each that many entries share.
 * @param {Revision} revision
 * @param {Book | null} book
 * @param {Labels} labels
 * @param {Words} [words]
 */
export function describe({ changes, rest }, book, labels, words = {}) {
    /** @type {Map<string, [string, string][]>} For each change, its entries' names and old values. */
    const alike = new Map();
    for (const change of changes) {
        const entry = change.add ?? book?.entries[change.slot] ?? {};
        const fields = [...Object.keys(change.set ?? {}), ...(change.unset ?? [])].filter((field) => labels[field]);
        const differing = fields.filter((field) => JSON.stringify(entry[field] ?? null) !== JSON.stringify(change.set?.[field] ?? null));
        const told = differing.map((field) => inWords(labels[field], entry[field], change.set?.[field], words[field]));
        if (change.add || change.delete) told.push([change.add ? 'add this entry' : 'delete this entry', '']);
        for (const [what, old] of told) {
            if (!alike.has(what)) alike.set(what, []);
            alike.get(what)?.push([nameOf(change, entry), old]);
        }
    }
    if (rest && book) alike.set('put back its own fields, such as those of other extensions', [['The book', '']]);
    return [...alike].sort((a, b) => a[1].length - b[1].length).flatMap(([what, entries]) => {
        if (entries.length <= MOST_TOLD_APART) return entries.map(([name, old]) => `${name}: ${what}${old}`);
        const names = entries.slice(0, MOST_TOLD_APART).map(([name]) => name).join(', ');
        return [`${entries.length} entries: ${what}. They are ${names} and ${entries.length - MOST_TOLD_APART} more.`];
    });
}

/**
 * @param {Revision} revision
 * @param {Book | null} book It is left as it is.
 * @returns {Book}
 */
export function revised({ changes, rest }, book) {
    const entries = new Map(Object.entries(structuredClone(book?.entries ?? {})));
    for (const change of changes) {
        const entry = { ...entries.get(change.slot), ...change.add, ...change.set };
        for (const field of change.unset ?? []) delete entry[field];
        if (change.delete) entries.delete(change.slot);
        else entries.set(change.slot, entry);
    }
    return { ...(rest ?? book), entries: Object.fromEntries(entries) };
}
