"""Which words name which entry: one reading of a book and its chats, for all the advice."""
