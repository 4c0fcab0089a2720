import { readFileSync } from 'node:fs';
import vm from 'node:vm';

/** Runs one of the companion's modules in a page, and gives its exports. Each call gets fresh modules, since they keep state. */
export async function load(first, page) {
    const modules = {};
    const moduleOf = (name) => modules[name] ??= new vm.SourceTextModule(
        readFileSync(new URL(`../../lorebook_tui/companion/${name}`, import.meta.url), 'utf8'), { context: page });
    await moduleOf(first).link(moduleOf);
    await moduleOf(first).evaluate();
    return moduleOf(first).namespace;
}
