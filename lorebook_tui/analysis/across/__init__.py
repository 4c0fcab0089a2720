"""Work over all of a book's chats."""
