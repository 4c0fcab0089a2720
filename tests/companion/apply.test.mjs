// The companion's command, run against a small fake of SillyTavern's books and popup.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { deflateSync } from 'node:zlib';
import vm from 'node:vm';

import { load } from './load.mjs';

const STICKY_4 = { slot: '0', title: 'Bell', set: { sticky: 4 } };

/** Pastes the command. `whileAsked` is what happens while the popup is open, and gives the user's answer. */
async function paste({ whileAsked = () => true, isSavingBroken = false, bell = { uid: 0 } } = {}) {
    const book = { file: { entries: { 0: bell } } };
    const happened = [];
    let command;
    const element = () => ({ style: {}, appendChild: (child) => child });
    const context = {
        getWorldInfoNames: () => ['Harbor'], loadWorldInfo: async () => structuredClone(book.file),
        getRequestHeaders: () => ({}), reloadWorldInfoEditor() {}, POPUP_TYPE: {},
        callGenericPopup: async () => whileAsked(book.file),
        saveWorldInfo: async (_name, saved) => {
            happened.push('saved');
            if (!isSavingBroken) book.file = JSON.parse(JSON.stringify(saved));
        },
        SlashCommandParser: { addCommandObject: (added) => { command = added; } },
        SlashCommand: { fromProps: (given) => given }, SlashCommandArgument: { fromProps: (given) => given },
    };
    const page = vm.createContext({
        SillyTavern: { getContext: () => context }, document: { createElement: element },
        atob, Blob, Response, DecompressionStream, TextEncoder, structuredClone,
        toastr: Object.fromEntries(['success', 'info', 'error'].map((kind) => [kind, () => happened.push(kind)])),
        fetch: async () => ({ ok: true, json: async () => book.file }),
        // SillyTavern saves an edit a second late. Here that second passes in a moment.
        setTimeout: (then, delay) => setTimeout(() => { happened.push(delay > 1000 ? 'waited' : 'too soon'); then(); }, 200),
    });
    (await load('./apply.js', page)).addCommand();
    const request = { format: 1, labels: { sticky: 'Sticky' }, books: [{ name: 'Harbor', isLost: false, rest: null, changes: [STICKY_4] }] };
    await command.callback({}, deflateSync(JSON.stringify(request)).toString('base64'));
    return { happened, entries: book.file.entries };
}

test('a book is saved once, after any save that SillyTavern still has to make', async () => {
    assert.deepEqual(await paste(), { happened: ['waited', 'saved', 'success'], entries: { 0: { uid: 0, sticky: 4 } } });
});

test('an edit that is made while the popup is open is kept', async () => {
    const { entries } = await paste({ whileAsked: (book) => Object.assign(book.entries[0], { order: 5 }) });
    assert.deepEqual(entries, { 0: { uid: 0, order: 5, sticky: 4 } });
});

for (const [when, options, last] of [
    ['the user cancels', { whileAsked: () => false }, undefined],
    ['the entry is deleted while the popup is open', { whileAsked: (book) => delete book.entries[0] }, 'error'],
    ['the change is there already', { bell: { uid: 0, sticky: 4 } }, 'info'],
]) {
    test(`nothing is saved if ${when}`, async () => {
        const { happened } = await paste(options);
        assert.deepEqual(happened.filter((each) => each !== 'waited'), last ? [last] : []);
    });
}

test('a save that fails is not called a success', async () => {
    assert.deepEqual((await paste({ isSavingBroken: true })).happened, ['waited', 'saved', 'error']);
});
