"""What each reply was made from at the time: records, earlier versions of books, and the chat's backups."""
