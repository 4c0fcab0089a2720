// As much of SillyTavern as the companion uses.
declare const SillyTavern: {
    getContext(): {
        chat: import('../../lorebook_tui/companion/record.js').Message[];
        characters?: { avatar: string }[];
        characterId: string;
        groups?: { id: string; members: string[] }[];
        groupId: string | null;
        powerUserSettings?: Record<string, any>;
        chatCompletionSettings?: { prompts?: { content?: string }[] };
        extensionSettings?: { note?: { chara?: { prompt?: string }[] } };
        isToolCallingSupported?(): boolean;
        chatMetadata: Record<string, any> & { timedWorldInfo?: Record<string, Record<string, import('../../lorebook_tui/companion/record.js').Timer>> };
        extensionPrompts: Record<string, { value: string; scan: boolean; filter: unknown } | null>;
        eventSource: Record<'makeFirst' | 'makeLast', (event: string, listener: (...given: any[]) => void) => void>;
        eventTypes: Record<string, string>;
        streamingProcessor: { messageId: number } | null;
        getCurrentChatId(): string;
        getRequestHeaders(): Record<string, string>;
        getWorldInfoNames(): string[];
        saveWorldInfo(name: string, book: object, atOnce: boolean): Promise<void>;
        updateWorldInfoList(): Promise<void>;
        reloadWorldInfoEditor(name: string): void;
        callGenericPopup(content: HTMLElement, type: number, input: string, options: object): Promise<unknown>;
        POPUP_TYPE: { CONFIRM: number };
        SlashCommandParser: { addCommandObject(command: object): void };
        SlashCommand: { fromProps(properties: object): object };
        SlashCommandArgument: { fromProps(properties: object): object };
    };
};
declare const toastr: Record<'success' | 'info' | 'error', (text: string, title: string, options: object) => void>;
