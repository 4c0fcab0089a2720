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
 * @typedef {{ name: string, isLost: boolean, changes: Change[], rest: Fields | null }} Revision
 * @typedef {Record<string, string>} Labels
 */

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

/** @param {unknown} value */
function brief(value) {
    const text = value === null || value === undefined ? 'not set' : JSON.stringify(value);
    return text.length > 200 ? `${text.slice(0, 200)}…` : text;
}

/**
 * A line for each entry that changes in a way that the user could see.
 * @param {Revision} revision
 * @param {Book | null} book
 * @param {Labels} labels
 */
export function describe({ changes }, book, labels) {
    return changes.flatMap((change) => {
        if (change.add) return [`Add ${nameOf(change)}`];
        const entry = book?.entries[change.slot] ?? {};
        if (change.delete) return [`Delete ${nameOf(change, entry)}`];
        const fields = [...Object.keys(change.set ?? {}), ...(change.unset ?? [])].filter((field) => labels[field]);
        const told = fields.map((field) => `${labels[field]} from ${brief(entry[field])} to ${brief(change.set?.[field])}`);
        return told.length ? [`${nameOf(change, entry)}: ${told.join('; ')}`] : [];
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
