// Copies what a request is made of, as it leaves: its text, the history, and all else that can have put words in it.

import { lookAt } from './request.js';

/** @typedef {string | { content?: string | { text?: string }[] }[]} Prompt A text, or the messages of a chat completion. */

const CARD_FIELDS = ['description', 'personality', 'scenario', 'mes_example', 'system_prompt', 'post_history_instructions'];
// What SillyTavern injects itself, lore aside: the summary, Vector Storage, the notes of cards, the persona and /inject.
const OWN_INJECTION = /^(1_memory|3_vectors|4_vectors|chromadb|DEPTH_PROMPT|PERSONA|script_inject)/;

/**
 * The scan's history has been through the regex scripts, and has its attached files and its reasoning.
 * @param {import('./record.js').Message[]} history
 * @returns {import('./request.js').Said[]}
 */
export function copyOfHistory(history) {
    return history.map(({ mes, index }, at) => ({ text: String(mes), index: index ?? (history[0].index === undefined ? at : undefined) }));
}

/**
 * How far back from the reply each message is that SillyTavern gives a scan, the oldest first.
 * @param {string} type
 */
function distancesInChat(type) {
    const { chat, isToolCallingSupported } = SillyTavern.getContext();
    /** @type {import('./record.js').Message[]} */
    const messages = type === 'swipe' ? chat.slice(0, -1) : chat;
    const hasTools = isToolCallingSupported?.();
    return messages.flatMap((message, at) =>
        (!message.is_system || (hasTools && Array.isArray(message.extra?.tool_invocations)) ? [messages.length - at] : []));
}

/** The texts that can be in a prompt, besides the history and the lore. */
function otherTexts() {
    const context = SillyTavern.getContext();
    const { characters = [], chatMetadata, powerUserSettings: user, extensionSettings, extensionPrompts } = context;
    const members = context.groups?.find((/** @type {{ id: string }} */ { id }) => id === context.groupId)?.members ?? [];
    /** @type {Record<string, any>[]} */
    const cards = characters.filter((/** @type {{ avatar: string }} */ card, /** @type {number} */ at) =>
        String(at) === String(context.characterId) || members.includes(card.avatar));
    /** @type {{ content?: string, prompt?: string }[]} */
    const prompts = [...context.chatCompletionSettings?.prompts ?? [], ...extensionSettings?.note?.chara ?? []];
    return [
        ...cards.flatMap((card) => [...CARD_FIELDS.map((field) => card.data?.[field] ?? card[field]), card.data?.extensions?.depth_prompt?.prompt]),
        ...['note_prompt', ...CARD_FIELDS].map((field) => chatMetadata[field]),
        ...prompts.map(({ content, prompt }) => content ?? prompt),
        ...Object.entries(extensionPrompts).filter(([key]) => OWN_INJECTION.test(key)).map(([, injected]) => injected?.value),
        user?.persona_description, user?.sysprompt?.content, user?.sysprompt?.post_history, user?.context?.story_string,
    ].filter((text) => typeof text === 'string' && text);
}

/**
 * Gives a function that looks at the copy, the first time that it is called.
 * @param {import('./record.js').Scan} scan
 * @param {Prompt} prompt
 */
export function copyOfRequest({ type, entries = [], active = [], history = [] }, prompt) {
    const contents = typeof prompt === 'string' ? [prompt] : prompt.flatMap(({ content }) =>
        (Array.isArray(content) ? content.map((part) => part.text) : [content]));
    const [distances, others] = [distancesInChat(type), otherTexts()];
    const asScanned = active.map(({ world, uid, content }) => ({ world, uid, content }));
    /** @type {import('./request.js').Found | undefined} */
    let found;
    let hasLooked = false;
    return () => {
        try {
            if (!hasLooked) found = lookAt(contents.join('\n'), entries, asScanned, history, distances, others);
        } catch (error) {
            console.warn('lorebook-tui could not read this request', error);
        }
        hasLooked = true;
        return found;
    };
}
