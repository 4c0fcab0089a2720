// Finds which entries are in a request, in what order, and how far back its messages go. It keeps none of the text.
//
// Macros, regex scripts and templates change an entry on its way, so it is looked for by its stretches: the runs of a
// few words that no other entry has, and that neither the chat nor the card has.

/**
 * @typedef {import('./record.js').Entry} Entry
 * @typedef {{ sent: Entry[], unknown: Entry[], reach: number }} Found
 */

const WORDS_IN_A_STRETCH = 4;
// Scripts without spaces go by single characters.
const WORD = /[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|(?:(?![\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff])[\p{L}\p{N}])+/gu;
const FILLED_IN_LATER = /\{\{[^]*?\}\}|<%[^]*?%>|<(?:START|USER|BOT|CHAR)>/gi;
// An entry was sent if this share of its stretches is there, or this many in a row, as with one branch of a template.
const ENOUGH_SHARE = 0.5;
const ENOUGH_IN_A_ROW = 12;
// Fewer than this share can be there by chance.
const CHANCE_SHARE = 0.1;
// A shorter text can be in a prompt by chance.
const TELLING_LENGTH = 24;
const MOST_MISSED_MESSAGES = 8;
const SHARED = -1;

/** @type {{ contents: string[], owners: Map<number, number>, stretches: Set<number>[] }} Of the books as last seen. */
let index = { contents: [], owners: new Map(), stretches: [] };

/** @param {string} text */
const wordsOf = (text) => text.match(WORD) ?? [];

/**
 * A hash of each run of words, in their order. It stays a small integer, which a Map holds without boxing.
 * @param {string[]} words
 */
function stretchesOf(words) {
    const hashes = words.map((word) => {
        let hash = 0x811c9dc5;
        for (let at = 0; at < word.length; at++) hash = Math.imul(hash ^ word.charCodeAt(at), 0x01000193);
        return hash;
    });
    const stretches = [];
    for (let end = WORDS_IN_A_STRETCH; end <= hashes.length; end++) {
        let hash = 0;
        for (let at = end - WORDS_IN_A_STRETCH; at < end; at++) hash = Math.imul(hash ^ (hash >>> 15) ^ hashes[at], 0x9e3779b1);
        stretches.push(hash >> 1);
    }
    return stretches;
}

/** @param {string} content */
const stretchesInEntry = (content) => new Set(content.split(FILLED_IN_LATER).flatMap((piece) => stretchesOf(wordsOf(piece))));

/**
 * Notes which entry owns each stretch. That is done again only when some content has changed.
 * @param {Entry[]} entries
 */
function indexBooks(entries) {
    const contents = entries.map((entry) => String(entry.content ?? ''));
    if (contents.length === index.contents.length && contents.every((content, at) => content === index.contents[at])) return;
    const known = new Map(index.contents.map((content, at) => [content, index.stretches[at]]));
    index = { contents, owners: new Map(), stretches: contents.map((content) => known.get(content) ?? stretchesInEntry(content)) };
    index.stretches.forEach((stretches, at) => {
        for (const stretch of stretches) index.owners.set(stretch, index.owners.has(stretch) ? SHARED : at);
    });
}

/**
 * Follows the messages back through the request. Scripts can rewrite or empty some, so a line of one will do.
 * @param {string} request Its words, each between two spaces.
 * @param {import('./record.js').Message[]} history
 * @returns {{ reach: number, said: string[][] }} And the words of the messages that were looked for.
 */
function followHistory(request, history) {
    const said = [];
    let [reach, missed, end] = [0, 0, request.length];
    /** @param {string} words */
    const before = (words) => (words.length + 2 > end ? -1 : request.lastIndexOf(` ${words} `, end - words.length - 2));
    for (let back = 1; back <= history.length && missed < MOST_MISSED_MESSAGES; back++) {
        const { mes, is_system: isHidden } = history[history.length - back];
        const words = isHidden ? [] : wordsOf(String(mes));
        if (!words.length) continue;
        said.push(words);
        const whole = words.join(' ');
        let at = missed && whole.length < TELLING_LENGTH ? -1 : before(whole);
        if (at < 0) {
            const lines = String(mes).split(/\n|\{\{[^]*?\}\}/).map((line) => wordsOf(line).join(' '));
            const longest = lines.filter((line) => line.length >= TELLING_LENGTH && line !== whole).sort((a, b) => b.length - a.length);
            at = longest.slice(0, 3).map(before).find((place) => place >= 0) ?? -1;
        }
        if (at < 0) missed++;
        else [reach, missed, end] = [back, 0, at + 1];
    }
    return { reach, said };
}

/**
 * @param {Set<number>} own An entry's stretches.
 * @param {Map<number, number>} places Where each stretch first is in the request.
 * @returns {{ share: number, inARow: number, start: number }} `start` is where its longest run of stretches begins.
 */
function traceOf(own, places) {
    let [found, inARow, start, run, last] = [0, 0, 0, 0, -2];
    for (const stretch of own) {
        const at = places.get(stretch) ?? -2;
        run = at === last + 1 ? run + 1 : 1;
        if (at >= 0) found++;
        if (at >= 0 && run > inARow) [inARow, start] = [run, at - run + 1];
        last = at;
    }
    return { share: found / own.size, inARow, start };
}

/**
 * @param {string} text Of the whole request.
 * @param {Entry[]} entries Of all the books, as their authors wrote them.
 * @param {Entry[]} active As the scan left them, with their macros expanded.
 * @param {import('./record.js').Message[]} history
 * @param {string[]} otherTexts What else is known to be in prompts, such as the card.
 * @returns {Found}
 */
export function lookAt(text, entries, active, history, otherTexts) {
    indexBooks(entries);
    const words = wordsOf(text);
    const { reach, said } = followHistory(` ${words.join(' ')} `, history);
    const quoted = new Set();
    for (const other of [...said, ...otherTexts.map(wordsOf)]) for (const stretch of stretchesOf(other)) quoted.add(stretch);
    /** @type {Map<number, number>} */
    const places = new Map();
    const glimpsed = new Set();
    stretchesOf(words).forEach((stretch, at) => {
        if (quoted.has(stretch) || places.has(stretch)) return;
        places.set(stretch, at);
        glimpsed.add(index.owners.get(stretch));
    });
    /** @param {Entry} entry */
    const nameOf = ({ world, uid }) => `${world}.${uid}`;
    const numbers = new Map(entries.map((entry, at) => [nameOf(entry), at]));
    const activeNumbers = new Set(active.map((entry) => numbers.get(nameOf(entry))));
    /** @type {[number, Entry][]} */
    const sent = [];
    const unknown = [];
    for (const entry of [...active, ...entries.filter((_, at) => glimpsed.has(at) && !activeNumbers.has(at))]) {
        const number = numbers.get(nameOf(entry));
        const isAsWritten = number !== undefined && entry.content === index.contents[number];
        const all = isAsWritten ? index.stretches[number] : stretchesInEntry(String(entry.content ?? ''));
        const own = new Set([...all].filter((stretch) => (index.owners.get(stretch) ?? number) === number && !quoted.has(stretch)));
        const { share, inARow, start } = traceOf(own, places);
        const isActive = activeNumbers.has(number);
        // Text that no scan asked for needs more to show for it than a phrase.
        const isTelling = isActive || own.size >= WORDS_IN_A_STRETCH - 1;
        if ((share >= ENOUGH_SHARE && isTelling) || inARow >= ENOUGH_IN_A_ROW) sent.push([start, entry]);
        else if (isActive && (!own.size || share >= CHANCE_SHARE || String(entry.content).includes('<%'))) unknown.push(entry);
    }
    return { sent: sent.sort((a, b) => a[0] - b[0]).map(([, entry]) => entry), unknown, reach };
}
