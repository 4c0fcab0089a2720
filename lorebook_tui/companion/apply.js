// The command that takes a change from lorebook-tui: it checks, shows, asks once, saves once, and reads the file back.

import { conflicts, describe, isApplied, revised } from './changes.js';
import { post } from './server.js';

/** @typedef {{ format: number, books: import('./changes.js').Revision[], labels: import('./changes.js').Labels,
 *     words?: import('./changes.js').Words }} Request */

const FORMAT = 1;
const TITLE = 'lorebook-tui';
// SillyTavern saves an edit a second late. We must read that edit, and our own save would cancel that of another book.
const SAVE_DELAY_MILLISECONDS = 1200;

class AlreadyApplied extends Error {}

/**
 * @param {string} argument
 * @returns {Promise<Request>}
 */
async function decode(argument) {
    let request;
    try {
        const bytes = Uint8Array.from(atob(argument.replace(/\s/g, '')), (sign) => sign.charCodeAt(0));
        request = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'))).json();
    } catch {
        throw new Error('The command is incomplete. Copy all of it again.');
    }
    if (request.format !== FORMAT) throw new Error('This command needs a newer companion.');
    return request;
}

/**
 * The books as the server has them, since the page's own copy lacks what was edited in another tab or on a phone.
 * Throws if one is not as expected.
 * @param {Request} request
 */
async function checkedBooks({ books, labels }) {
    const { getWorldInfoNames, updateWorldInfoList } = SillyTavern.getContext();
    await updateWorldInfoList();
    // For an unknown name SillyTavern gives an empty book. A lost one may be there, and damaged.
    const loaded = await Promise.all(books.map(({ name, isLost }) => {
        if (!getWorldInfoNames().includes(name)) return null;
        return isLost ? saved(name).catch(() => null) : saved(name);
    }));
    if (books.every((revision, at) => isApplied(revision, loaded[at]))) throw new AlreadyApplied('This is already applied, so nothing was changed.');
    const found = books.flatMap((revision, at) => conflicts(revision, loaded[at], labels));
    if (found.length) {
        const more = found.length > 5 ? ` And ${found.length - 5} more.` : '';
        throw new Error(`Nothing was changed, since the book is not as lorebook-tui read it. ${found.slice(0, 5).join(' ')}${more}`);
    }
    return loaded;
}

/** @param {string} name */
const saved = async (name) => (await post('/api/worldinfo/get', { name })).json();

/**
 * Built of text nodes, so that nothing from a book is read as markup.
 * @param {[string, string[]][]} sections Each heading, with its lines.
 */
function page(sections) {
    const box = document.createElement('div');
    box.style.textAlign = 'left';
    for (const [heading, lines] of sections) {
        box.appendChild(document.createElement('h3')).textContent = heading;
        const list = box.appendChild(document.createElement('ul'));
        for (const line of lines) list.appendChild(document.createElement('li')).textContent = line;
    }
    return box;
}

/** @param {string} argument */
async function apply(argument) {
    const context = SillyTavern.getContext();
    const settled = new Promise((resolve) => setTimeout(resolve, SAVE_DELAY_MILLISECONDS));
    const request = await decode(argument);
    await settled;
    const shown = await checkedBooks(request);
    const question = page(request.books.map((revision, at) => [
        `${revision.isLost ? 'Bring back' : 'Change'} "${revision.name}"?`, describe(revision, shown[at], request.labels, request.words),
    ]));
    const options = { okButton: 'Apply', cancelButton: 'Cancel', wide: true, allowVerticalScrolling: true };
    if (!await context.callGenericPopup(question, context.POPUP_TYPE.CONFIRM, '', options)) return;

    // The popup may have been open for long.
    const books = await checkedBooks(request);
    for (const [at, revision] of request.books.entries()) {
        const book = revised(revision, books[at]);
        const expected = JSON.stringify(book);
        await context.saveWorldInfo(revision.name, book, true);
        // That call ignores a request that fails.
        if (JSON.stringify(await saved(revision.name)) !== expected) {
            throw new Error(`"${revision.name}" could not be saved. Reload the page, and try again.`);
        }
        if (revision.isLost) await context.updateWorldInfoList();
        context.reloadWorldInfoEditor(revision.name);
        const entries = revision.changes.length === 1 ? '1 entry' : `${revision.changes.length} entries`;
        toastr.success(`"${revision.name}" is saved, with changes to ${entries}.`, TITLE, { escapeHtml: true });
        if (revision.afterwards) toastr.info(revision.afterwards, TITLE, { escapeHtml: true, timeOut: 30000 });
    }
}

export function addCommand() {
    const { SlashCommandParser, SlashCommand, SlashCommandArgument } = SillyTavern.getContext();
    SlashCommandParser.addCommandObject(SlashCommand.fromProps({
        name: 'lorebook-tui-apply',
        helpString: 'Shows the changes that were copied from lorebook-tui, and makes them if you agree.',
        unnamedArgumentList: [SlashCommandArgument.fromProps({ description: 'as lorebook-tui wrote it', isRequired: true })],
        callback: async (/** @type {unknown} */ _named, /** @type {unknown} */ argument) => {
            await apply(String(argument)).catch((error) => toastr[error instanceof AlreadyApplied ? 'info' : 'error'](error.message, TITLE, { escapeHtml: true, timeOut: 15000 }));
            return '';
        },
    }));
}
