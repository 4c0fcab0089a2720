// lorebook-tui's companion. It records what each reply is sent, and changes a book only when the user sends its
// command. lorebook-tui's docs/files.md describes the record and the command.

import { addCommand } from './apply.js';
import { watchScans } from './watch.js';

for (const start of [watchScans, addCommand]) {
    try {
        start();
    } catch (error) {
        console.warn('lorebook-tui could not start', error);
    }
}
