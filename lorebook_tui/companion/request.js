// Finds which entries are in a request, in what order, and how far back its messages go. It keeps none of the text.
//
// Macros, regex scripts and templates change an entry on its way, so it is looked for by its stretches: the runs of a
// few words that no other entry has, and that no other source of the prompt has.

/**
 * @typedef {import('./record.js').Entry} Entry
 * @typedef {{ text: string, index?: number }} Said A message, and its place among those of the chat that are not hidden.
 * @typedef {{ sent: Entry[], unknown: Entry[], reach: number, mayReachFurther: boolean }} Found
 */

const WORDS_IN_A_STRETCH = 4;
// Scripts without spaces go by single characters.
const WORD = /[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|(?:(?![\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff])[\p{L}\p{N}])+/gu;
const FILLED_IN_LATER = /\{\{[^]*?\}\}|<%[^]*?%>|<(?:START|USER|BOT|CHAR)>/gi;
// An entry was sent if this share of its stretches is there, or this many in a row, as with one branch of a template.
const ENOUGH_SHARE = 0.5;
const ENOUGH_IN_A_ROW = 12;
// An inactive entry needs this share of all its text, and this many letters. A character of Chinese counts as two.
const MOST_OF_IT = 0.7;
const LETTERS_OF_NO_PHRASE = 36;
// Fewer than this share can be there by chance.
const CHANCE_SHARE = 0.1;
// A shorter text can be in a prompt by chance.
const TELLING_LENGTH = 24;
const WORDS_OF_A_START = 8;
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
 * Where a message last is in the request. Another extension can have shortened it, so a line or its start will do.
 * @param {string} text
 * @param {string[]} words
 * @param {(words: string) => number} find
 */
function placeOfMessage(text, words, find) {
    const whole = words.join(' ');
    const at = find(whole);
    if (at >= 0) return at;
    const lines = text.split(/\n|\{\{[^]*?\}\}/).map((line) => wordsOf(line).join(' ')).sort((a, b) => b.length - a.length);
    const parts = [...lines.slice(0, 3), words.slice(0, WORDS_OF_A_START).join(' ')];
    return parts.filter((part) => part.length >= TELLING_LENGTH && part !== whole).map(find).find((place) => place >= 0) ?? -1;
}

/**
 * Follows the messages back through the request.
 * @param {string} request Its words, each between two spaces.
 * @param {Said[]} history
 * @param {number[]} distances For each `index`, how far back from the reply that message is.
 * @returns {{ reach: number, mayReachFurther: boolean, said: string[][] }} And the words of those that were looked for.
 */
function followHistory(request, history, distances) {
    const said = [];
    let [reach, missed, end, mayReachFurther] = [0, 0, request.length, false];
    /** @param {string} words */
    const before = (words) => (words.length + 2 > end ? -1 : request.lastIndexOf(` ${words} `, end - words.length - 2));
    for (let place = history.length - 1; place >= 0 && missed < MOST_MISSED_MESSAGES; place--) {
        const { text, index = -1 } = history[place];
        const words = wordsOf(text);
        // A message that a script has emptied cannot be found, and was not necessarily cut.
        mayReachFurther ||= !words.length && !missed;
        if (!words.length) continue;
        said.push(words);
        const at = missed && words.join(' ').length < TELLING_LENGTH ? -1 : placeOfMessage(text, words, before);
        if (at < 0) missed++;
        else [reach, missed, end, mayReachFurther] = [distances[index] ?? reach, 0, at + 1, false];
    }
    return { reach, mayReachFurther, said };
}

/** @type {Map<string, number[]>} The stretches of the card, the preset and the like, as of the last request. */
let ofOtherTexts = new Map();

/** @param {string} content */
function isMoreThanAPhrase(content) {
    const letters = wordsOf(content.replace(FILLED_IN_LATER, ' ')).join('');
    return letters.length + letters.replace(/[^\u3400-\u9fff]/g, '').length >= LETTERS_OF_NO_PHRASE;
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
 * @param {Said[]} history
 * @param {number[]} distances
 * @param {string[]} otherTexts What else is known to be in prompts, such as the card.
 * @returns {Found}
 */
export function lookAt(text, entries, active, history, distances, otherTexts) {
    indexBooks(entries);
    const words = wordsOf(text);
    const { said, ...oldest } = followHistory(` ${words.join(' ')} `, history, distances);
    ofOtherTexts = new Map(otherTexts.map((other) => [other, ofOtherTexts.get(other) ?? stretchesOf(wordsOf(other))]));
    const quoted = new Set();
    for (const stretches of [...said.map(stretchesOf), ...ofOtherTexts.values()]) for (const stretch of stretches) quoted.add(stretch);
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
        const unshared = [...all].filter((stretch) => (index.owners.get(stretch) ?? number) === number);
        const own = new Set(unshared.filter((stretch) => !quoted.has(stretch)));
        const { share, inARow, start } = traceOf(own, places);
        const content = String(entry.content);
        if (!active.includes(entry)) {
            // Text that no scan asked for needs most of it to be there, with no other source. When in doubt, it was not sent.
            if (share * own.size >= MOST_OF_IT * unshared.length && isMoreThanAPhrase(content)) sent.push([start, entry]);
        } else if (share >= (content.includes('<%') ? CHANCE_SHARE : ENOUGH_SHARE) || inARow >= ENOUGH_IN_A_ROW) {
            sent.push([start, entry]);
        } else if (!own.size || share >= CHANCE_SHARE || content.includes('<%')) {
            unknown.push(entry);
        }
    }
    return { sent: sent.sort((a, b) => a[0] - b[0]).map(([, entry]) => entry), unknown, ...oldest };
}
