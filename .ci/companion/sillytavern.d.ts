// As much of SillyTavern as the companion uses.
declare const SillyTavern: {
    getContext(): {
        chat: Message[];
        chatMetadata: { timedWorldInfo?: Record<string, Record<string, Timer>> };
        extensionPrompts: Record<string, { value: string; scan: boolean; filter: unknown } | null>;
        eventSource: { makeFirst(event: string, listener: (...given: any[]) => void): void };
        eventTypes: Record<string, string>;
        streamingProcessor: { messageId: number } | null;
        getCurrentChatId(): string;
        getRequestHeaders(): Record<string, string>;
    };
};
