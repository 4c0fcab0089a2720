import js from '@eslint/js';
import globals from 'globals';

export default [
    js.configs.recommended,
    { files: ['lorebook_tui/**'], languageOptions: { globals: { ...globals.browser, SillyTavern: 'readonly', toastr: 'readonly' } } },
    { files: ['tests/**'], languageOptions: { globals: globals.node } },
    { rules: { eqeqeq: 'error', 'prefer-const': 'error', 'no-var': 'error' } },
];
