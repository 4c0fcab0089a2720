// The companion's command, run against a small fake of SillyTavern's books and popup.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { deflateSync } from 'node:zlib';
import vm from 'node:vm';

import { load } from './load.mjs';

const STICKY_4 = { slot: '0', title: 'Bell', set: { sticky: 4 } };

/** Pastes the command. `whileAsked` is what happens while the popup is open, and gives the user's answer. */
async function paste({ whileAsked = () => true, isSavingBroken = false, bell = { uid: 0 }, changes = [STICKY_4], rest = null, format = 1 } = {}) {
    const book = { file: { entries: { 0: bell } } };
    const happened = [];
    let command;
    const element = () => ({ style: {}, appendChild: (child) => child });
    const context = {
        getWorldInfoNames: () => ['Harbor'], updateWorldInfoList() {},
        // The page's own copy is from before every edit in these tests.
        loadWorldInfo: async () => ({ entries: { 0: { uid: 0 } } }),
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
        fetch: async () => ({ ok: true, json: async () => structuredClone(book.file) }),
        // SillyTavern saves an edit a second late. Here that second passes in a moment.
        setTimeout: (then, delay) => setTimeout(() => { happened.push(delay > 1000 ? 'waited' : 'too soon'); then(); }, 200),
    });
    (await load('./apply.js', page)).addCommand();
    const request = { format, labels: { sticky: 'Sticky' }, books: [{ name: 'Harbor', isLost: false, rest, changes }] };
    await command.callback({}, deflateSync(JSON.stringify(request)).toString('base64'));
    return { happened, ...book.file };
}

test('a book is saved once, after any save that SillyTavern still has to make', async () => {
    assert.deepEqual(await paste(), { happened: ['waited', 'saved', 'success'], entries: { 0: { uid: 0, sticky: 4 } } });
});

test('a command of a newer format changes nothing', async () => {
    assert.deepEqual(await paste({ format: 2 }), { happened: ['error'], entries: { 0: { uid: 0 } } });
});

test('an edit that is made while the popup is open is kept', async () => {
    const { entries } = await paste({ whileAsked: (book) => Object.assign(book.entries[0], { order: 5 }) });
    assert.deepEqual(entries, { 0: { uid: 0, order: 5, sticky: 4 } });
});

test('an edit that was made in another tab is kept', async () => {
    assert.deepEqual((await paste({ bell: { uid: 0, order: 5 } })).entries, { 0: { uid: 0, order: 5, sticky: 4 } });
});

test("a version that differs only in the book's own fields is restored", async () => {
    assert.deepEqual((await paste({ changes: [], rest: { stlo: { priority: 2 } } })).stlo, { priority: 2 });
});

for (const [when, options, last] of [
    ['the user cancels', { whileAsked: () => false }, undefined],
    ['the entry is deleted while the popup is open', { whileAsked: (book) => delete book.entries[0] }, 'error'],
    ['another entry has taken the uid of a new one', { changes: [{ slot: '0', add: { uid: 0, key: ['Morgan'] } }] }, 'error'],
    ['another tab has changed the field', { bell: { uid: 0, sticky: 9 }, changes: [{ ...STICKY_4, was: { sticky: ['25cbfc4f'] } }] }, 'error'],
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
