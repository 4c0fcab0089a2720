// Times the companion on one request, and prints the medians in milliseconds as JSON.
// usage: node companion_probe.mjs COPY_OF_THE_COMPANION
import { pathToFileURL } from 'node:url';

const { copyOfHistory, copyOfRequest } = await import(pathToFileURL(`${process.argv[2]}/sources.js`).href);
let seed = 7;
const draw = (below) => (seed = (Math.imul(seed, 1103515245) + 12345) >>> 0, (seed >>> 8) % below);
const english = (length) => Array.from({ length: length / 6 }, () => `w${draw(9000) + 1000}`).join(' ');
const chinese = (length) => Array.from({ length }, () => String.fromCharCode(0x4e00 + draw(3000))).join('');
const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];

function measure(write, entryLength, requestLength) {
    const entries = Array.from({ length: 500 }, (_, uid) => ({ world: 'Atlas', uid, content: write(entryLength) }));
    const active = entries.slice(0, 30);
    const chat = Array.from({ length: (requestLength - 30 * entryLength) / 1200 }, (_, index) => ({ mes: write(1200), index }));
    globalThis.SillyTavern = { getContext: () => ({ chat, chatMetadata: {}, extensionPrompts: {} }) };
    const prompt = [...active, ...chat].map((each) => ({ content: each.content ?? each.mes }));
    const [heldBack, looking] = [[], []];
    for (let run = 0; run < 11; run++) {
        const started = performance.now();
        const look = copyOfRequest({ type: 'normal', entries, active, history: copyOfHistory(chat) }, prompt);
        heldBack.push(performance.now() - started);
        if (look().sent.length !== active.length) throw new Error('the entries were not found');
        looking.push(performance.now() - started);
    }
    return { heldBack: median(heldBack), looking: median(looking) };
}

console.log(JSON.stringify({ english: measure(english, 600, 100000), chinese: measure(chinese, 1800, 190000) }));
