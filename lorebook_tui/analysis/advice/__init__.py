"""What a book's author most likely meant, by the words of its chats. Findings, `suggest` and the plan all ask here."""
