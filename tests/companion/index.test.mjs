// The companion, run against a small fake of SillyTavern's events.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import vm from 'node:vm';

import { load } from './load.mjs';

const EVENTS = [
    'GENERATION_STARTED', 'WORLDINFO_ENTRIES_LOADED', 'WORLDINFO_SCAN_DONE', 'WORLD_INFO_ACTIVATED',
    'GENERATE_AFTER_DATA', 'STREAM_TOKEN_RECEIVED', 'MESSAGE_RECEIVED', 'CHAT_COMPLETION_SETTINGS_READY',
];

async function tavern({ events = EVENTS, isUploadBroken = false, contents = [] } = {}) {
    const listeners = {};
    const others = (name, listener) => (listeners[name] ?? []).filter((each) => each !== listener);
    const uploads = [];
    const files = new Map();
    const chat = [{ mes: 'Hello.' }, { mes: 'A bell.' }];
    const context = {
        chat, chatMetadata: {}, extensionPrompts: {}, getCurrentChatId: () => 'chat', getRequestHeaders: () => ({}),
        eventTypes: Object.fromEntries(events.map((name) => [name, name])),
        eventSource: {
            makeFirst: (name, listener) => { listeners[name] = [listener, ...others(name, listener)]; },
            makeLast: (name, listener) => { listeners[name] = [...others(name, listener), listener]; },
        },
    };
    const page = vm.createContext({
        SillyTavern: { getContext: () => context }, TextEncoder, Blob, structuredClone, setTimeout() {}, console: { warn() {} },
        document: { getElementById: (id) => (id === 'world_info_depth' ? { value: '2' } : null) },
        FileReader: class {
            async readAsDataURL(blob) {
                this.result = `data:,${await blob.text()}`;
                this.onload();
            }
        },
        fetch: async (address, { body }) => {
            const { name, data, urls, path } = JSON.parse(body ?? '{}');
            if (name && !name.includes('index')) uploads.push(`${address} ${name}`);
            if (name && !isUploadBroken) files.set(`user/files/${name}`, data);
            files.delete(path);
            const json = async () => (urls ? Object.fromEntries(urls.map((url) => [url, files.has(url)])) : JSON.parse(files.get(address.slice(1))));
            return { ok: !isUploadBroken, json };
        },
    });
    await load('./index.js', page);
    const emit = (name, ...given) => listeners[name]?.forEach((listener) => listener(...given));

    function pass(active, lost = []) {
        const sortedEntries = [0, 1, 2].map((uid) => ({ world: 'Harbor', uid, probability: 100, hash: 7, content: contents[uid] }));
        const [successful, losers] = [active, lost].map((uids) => uids.map((uid) => sortedEntries[uid]));
        emit('WORLDINFO_ENTRIES_LOADED', { chatLore: structuredClone(sortedEntries) });
        const activated = { entries: new Map(successful.map((entry) => [entry.uid, entry])) };
        emit('WORLDINFO_SCAN_DONE', { sortedEntries, budget: { current: 77 }, new: { all: [...losers, ...successful], successful }, activated });
        return successful;
    }
    function scan(type, active, { lost, meanwhile, prompt, history = chat.slice(0, 2) } = {}) {
        emit('GENERATION_STARTED', type, {}, false);
        page.lorebookTuiBeforeScan(history, 1000, null, type);
        meanwhile?.();
        const entries = pass(active, lost);
        if (entries.length) emit('WORLD_INFO_ACTIVATED', entries);
        emit('GENERATE_AFTER_DATA', { prompt }, false);
    }
    function receive(message = chat[2] ?? { mes: 'Mm.', gen_started: new Date(1000) }) {
        chat[2] = message;
        emit('MESSAGE_RECEIVED', 2, 'normal');
        return JSON.parse(JSON.stringify(message.extra?.lorebook_tui ?? null));
    }
    const begin = (type) => page.lorebookTuiBeforeScan(chat.slice(0, 2), 1000, null, type);
    return { context, chat, uploads, files, emit, pass, scan, begin, receive };
}

const settled = () => new Promise((resolve) => setTimeout(resolve, 50));

test('a reply gets its entries in order, the rolls that were lost, the timers and the hidden messages', async () => {
    const { context, chat, scan, receive } = await tavern();
    context.chatMetadata.timedWorldInfo = { sticky: { 'Harbor.2': { hash: 7, start: 1, end: 5 }, 'Harbor.0': { hash: 8, start: 0, end: 3 } } };
    chat[0].is_system = true;
    scan('normal', [2, 0], { lost: [1] });
    const { active, lost, sticky, hidden, read, started } = receive();
    assert.deepEqual({ active, lost, sticky, hidden, count: read[0], started }, {
        active: [0, 2, 0, 0], lost: [0, 1], sticky: [0, 2, 1, 3, 0, 0, 0, 2, 1, 2], hidden: [2, 2], count: 1, started: 1000,
    });
});

test('an empty list is a record too, whatever a dry run finds', async () => {
    const { scan, pass, receive } = await tavern();
    scan('normal', [], { meanwhile: () => pass([0], [2]), lost: [1] });
    const { active, lost } = receive();
    assert.deepEqual([active, lost], [[], [0, 1]]);
});

test('a summary that is scanned for while the reply streams is not taken for it', async () => {
    const { scan, receive } = await tavern();
    scan('normal', [0]);
    scan('quiet', [1]);
    assert.deepEqual(receive().active, [0, 0]);
});

test('a streamed swipe replaces the record that it inherited, and a continue adds to it', async () => {
    const { chat, scan, receive } = await tavern();
    scan('normal', [0]);
    receive();
    const first = { gen_started: new Date(1000), extra: structuredClone(chat[2].extra) };
    Object.assign(chat[2], { swipe_id: 1, gen_started: new Date(2000), swipe_info: [first, structuredClone(first)] });
    scan('swipe', [1]);
    receive();
    scan('continue', [2]);
    assert.deepEqual(receive().continued, [[0, 2]]);
    assert.deepEqual(chat[2].swipe_info.map((info) => info.extra.lorebook_tui.active[1]), [0, 1]);
});

test('a stream that breaks off has its record', async () => {
    const { context, chat, scan, emit } = await tavern();
    scan('normal', [1]);
    chat.push({ mes: '...' });
    context.streamingProcessor = { messageId: 2 };
    emit('STREAM_TOKEN_RECEIVED');
    assert.equal(chat[2].extra.lorebook_tui.active[1], 1);
});

test('a message that no scan was for gets no record', async () => {
    const { scan, emit, receive } = await tavern();
    scan('normal', [0]);
    emit('GENERATION_STARTED', 'normal', {}, false);
    assert.equal(receive(), null);
});

for (const [isUploadBroken, times] of [[false, 2], [true, 2]]) {
    test(`unchanged inputs are stored ${isUploadBroken ? 'again if that failed' : 'once'}`, async () => {
        const { scan, receive, uploads } = await tavern({ isUploadBroken });
        for (const type of ['normal', 'regenerate']) {
            scan(type, [0]);
            assert.equal(receive().type, type);
            await settled();
        }
        assert.equal(new Set(uploads).size, isUploadBroken ? 1 : 2);
        assert.equal(uploads.filter((upload) => upload.startsWith('/api/files/upload lorebook-tui-')).length, times);
    });
}

test('an older SillyTavern, which reports no passes, is recorded too', async () => {
    const { scan, receive } = await tavern({ events: EVENTS.filter((name) => name !== 'WORLDINFO_SCAN_DONE') });
    scan('normal', [1]);
    assert.deepEqual(receive().active, [0, 1]);
});

test('its own failure never reaches SillyTavern', async () => {
    const { context, scan, receive } = await tavern();
    context.extensionPrompts = null;
    scan('normal', [0]);
    assert.equal(receive(), null);
});

for (const [own, other, expected] of [[[0], [0], [0, 0]], [[0], [1], undefined], [[0], [], undefined], [[], [], []]]) {
    test(`a scan for [${own}] that a quiet one for [${other}] overlaps is recorded rightly or not at all`, async () => {
        const { emit, begin, pass, receive } = await tavern();
        emit('GENERATION_STARTED', 'normal', {}, false);
        begin('normal');
        begin('quiet');
        for (const entries of [pass(other), pass(own)]) {
            if (entries.length) emit('WORLD_INFO_ACTIVATED', entries);
            emit('GENERATE_AFTER_DATA', {}, false);
        }
        assert.deepEqual(receive()?.active, expected);
    });
}

test('a record survives the deletion of an earlier swipe and a continue', async () => {
    const { chat, scan, receive } = await tavern();
    scan('swipe', [1]);
    receive({ mes: 'Mm.', swipe_id: 1, gen_started: new Date(1000) });
    chat[2].swipe_id = 0;
    scan('continue', [2], { meanwhile: () => { chat[2].gen_started = new Date(5000); } });
    const { active, continued, swipe } = receive();
    assert.deepEqual([active, continued, swipe], [[0, 1], [[0, 2]], 0]);
});

test('files that were deleted are stored again, with the budget of the scan itself', async () => {
    const { files, scan, receive } = await tavern();
    for (let round = 0; round < 2; round++) {
        files.clear();
        scan('normal', [0]);
        const { inputs } = receive();
        await settled();
        assert.equal(JSON.parse(files.get(`user/files/lorebook-tui-${inputs}.json`)).budget, 77);
    }
});

test('beyond the bound, the files that were used longest ago are deleted, and only ours', async () => {
    const { files, scan, receive } = await tavern();
    const sizes = { 'notes.txt': 1, 'lorebook-tui-scan-00000001.json': 20e6, 'lorebook-tui-scan-00000002.json': 20e6 };
    for (const name of Object.keys(sizes)) files.set(`user/files/${name}`, '');
    files.set('user/files/lorebook-tui-index.json', JSON.stringify(sizes));
    scan('normal', [0]);
    receive();
    await settled();
    assert.deepEqual(Object.keys(sizes).map((name) => files.has(`user/files/${name}`)), [true, false, true]);
});

const FACTS = ['the bell rings twice at dusk', 'a grey seal sleeps on the reef', 'nobody has climbed the north tower'];
const FROM_A_TEMPLATE = FACTS.map((fact) => `[Lore of the wild coast]\nIt is known that ${fact}.\n[That is the end of it]`);

test('the request shows which entries were sent, in what order, and the oldest message', async () => {
    const { scan, receive } = await tavern({ contents: FROM_A_TEMPLATE });
    scan('normal', [0, 1], { prompt: `${FROM_A_TEMPLATE[2]}\nWren: A bell.\n${FROM_A_TEMPLATE[0].replace('dusk', 'dawn')}` });
    const { sent, unknown, reach } = receive();
    assert.deepEqual({ sent, unknown, reach }, { sent: [0, 2, 0, 0], unknown: [], reach: 1 });
});

test('a chat request is read after other extensions have changed it, and a quiet one is not read', async () => {
    const { context, scan, emit, receive } = await tavern({ contents: FROM_A_TEMPLATE });
    const rewrite = ({ messages }) => { messages[0].content = [{ type: 'text', text: FROM_A_TEMPLATE[1] }]; };
    context.eventSource.makeLast('CHAT_COMPLETION_SETTINGS_READY', rewrite);
    scan('normal', [0, 1], { prompt: [] });
    emit('CHAT_COMPLETION_SETTINGS_READY', { type: 'quiet', messages: [{}, { content: FROM_A_TEMPLATE[0] }] });
    emit('CHAT_COMPLETION_SETTINGS_READY', { type: 'normal', messages: [{ content: FROM_A_TEMPLATE[0] }, { content: 'Hello.' }, { content: 'A bell.' }] });
    const { sent, reach } = receive();
    assert.deepEqual({ sent, reach }, { sent: [0, 1], reach: 2 });
});

test('an entry that the chat quotes, or that has no words of its own, is not known', async () => {
    const { chat, scan, receive } = await tavern({ contents: [FROM_A_TEMPLATE[0], 'Bell.', FROM_A_TEMPLATE[2]] });
    chat[1].mes = `She reads: ${FROM_A_TEMPLATE[0]}`;
    scan('normal', [0, 1], { prompt: `Hello.\n${chat[1].mes}` });
    const { sent, unknown } = receive();
    assert.deepEqual({ sent, unknown }, { sent: [], unknown: [0, 0, 0, 1] });
});

test('text without spaces is found, and so is one branch of a template', async () => {
    const branch = 'the harbour freezes over in the deep of winter and no ship can leave it until the thaw';
    const other = Array.from({ length: 60 }, (_, number) => `word${number}`).join(' ');
    const contents = ['灯塔守护人每天黄昏点亮大灯', `<% if (cold) { %>${branch}<% } else { %>${other}<% } %>`, '港口的钟声在清晨响起三次'];
    const { scan, receive } = await tavern({ contents });
    scan('normal', [0, 1, 2], { prompt: `${branch}\n设定：${contents[0]}。` });
    assert.deepEqual(receive().sent, [0, 1, 0, 0]);
});

const RULE = 'Mira never leaves the lighthouse after dark, and she answers every knock with two of her own.';
const withCard = (data) => ({ characterId: '0', characters: [{ data }] });
for (const [source, settings, history] of [
    ["the card's instructions", withCard({ post_history_instructions: RULE.replace('Mira', '{{char}}') })],
    ["another member's card", { groupId: 'g', groups: [{ id: 'g', members: ['Pip.png'] }], characters: [{ avatar: 'Pip.png', description: RULE }] }],
    ['the preset', { chatCompletionSettings: { prompts: [{ content: RULE }] } }],
    ['a summary', { extensionPrompts: { '1_memory': { value: RULE } } }],
    ['an attached file', {}, [{ mes: 'Hello.' }, { mes: `${RULE}\n\nA bell.` }]],
    ['nothing else', {}],
]) {
    test(`an inactive entry whose words are in ${source}`, async () => {
        const { context, scan, receive } = await tavern({ contents: [RULE, 'Bell.', 'Gull.'] });
        Object.assign(context, settings);
        scan('normal', [], { prompt: `Hello.\n${RULE}\n\nA bell.`, history });
        assert.deepEqual(receive().sent, source === 'nothing else' ? [0, 0] : []);
    });
}

test('neither a common Chinese phrase nor a part of an inactive entry counts as sending it', async () => {
    const contents = ['你必须始终使用中文回答用户问题', `${RULE} ${FACTS.join(' and ')}`, 'Gull.'];
    const { scan, receive } = await tavern({ contents });
    scan('normal', [], { prompt: `${contents[0]}\n${RULE}` });
    assert.deepEqual(receive().sent, []);
});

for (const [what, mes, expected] of [['shortens', 'Hel', { reach: 2, further: undefined }], ['empties', '', { reach: 1, further: true }]]) {
    test(`a script that ${what} an old message does not make the history look cut`, async () => {
        const { scan, receive } = await tavern();
        scan('normal', [], { prompt: `${mes}\nA bell.`, history: [{ mes, index: 0 }, { mes: 'A bell.', index: 1 }] });
        const { reach, further } = receive();
        assert.deepEqual({ reach, further }, expected);
    });
}

test('the request is copied as it leaves, and looked at afterwards', async () => {
    const { scan, emit, receive } = await tavern({ contents: FROM_A_TEMPLATE });
    const messages = [{ content: FROM_A_TEMPLATE[0] }];
    scan('normal', [0], { prompt: [] });
    emit('CHAT_COMPLETION_SETTINGS_READY', { type: 'normal', messages });
    messages[0].content = '';
    assert.deepEqual(receive().sent, [0, 0]);
});
