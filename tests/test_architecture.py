import ast
import re
from collections import Counter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "lorebook_tui"
SOURCES = {path: path.read_text(encoding="utf-8") for path in PACKAGE.glob("*/**/*.py")}
# Each layer may import itself and those before it. The command line opens the inspector, so it comes last.
LAYERS = ["models", "loading", "replay", "analysis", "output", "ui", "cli"]
# An extension's folder cuts across the layers. Its other modules are analysis.
EXTENSION_MODULES = {
    "wrapper": "models", "injection": "models", "stored_snapshots": "loading", "repeated_entries": "loading",
    "stand_ins": "loading", "links": "loading", "settings": "loading", "countdown": "replay",
    "memory_books": "loading", "SETTINGS_KEYS": "models", "TRACE_FIELDS": "models", "unmodelled": "loading",
}  # fmt: skip


def layer_of(parts):
    if parts[0] != "extensions":
        return parts[0]
    return next((EXTENSION_MODULES[part] for part in parts if part in EXTENSION_MODULES), "analysis")


def imports():
    for path, source in SOURCES.items():
        layer = layer_of(path.relative_to(PACKAGE).with_suffix("").parts)
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from ((layer, f"{node.module}.{name.name}".split("."), path.name) for name in node.names)
            elif isinstance(node, ast.Import):
                yield from ((layer, name.name.split("."), path.name) for name in node.names)


def test_every_folder_is_a_layer_or_holds_extensions():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == {*LAYERS, "extensions"}


def test_layers_import_only_downwards():
    ours = [(layer, layer_of(module[1:]), name) for layer, module, name in imports() if module[0] == "lorebook_tui"]
    assert [found for found in ours if found[1] in LAYERS[LAYERS.index(found[0]) + 1 :]] == []
    assert [found for found in ours if found[:2] == ("replay", "loading")] == []


def test_only_the_ui_imports_textual():
    assert {layer for layer, module, _ in imports() if module[0] == "textual"} == {"ui"}


def test_nothing_imports_a_network_library():
    assert not {module[0] for _, module, _ in imports() if module[:2] != ["urllib", "parse"]} & {
        "socket",
        "ssl",
        "http",
        "urllib",
        "webbrowser",
    }


@pytest.mark.parametrize(("folder", "most"), [("auto_recap", 9), ("ztracker", 6)])
def test_few_files_outside_its_folder_import_an_extension(folder, most):
    naming = [
        path.name for path, text in SOURCES.items() if "extensions" not in path.parts and f"extensions.{folder}" in text
    ]
    assert 0 < len(naming) <= most, naming


def test_no_folder_is_a_heap():
    assert max(Counter(path.parent for path in SOURCES if path.stem != "__init__").values()) <= 14


def test_only_the_engine_looks_inside_a_scan():
    inside = re.compile(r"(?<!scan)\.prepared\b|\.expanded\b|item\.rank\b|parts_read")
    assert [path.name for path, text in SOURCES.items() if "replay" not in path.parts and inside.search(text)] == []


def test_no_two_modules_import_each_other():
    def name(path):
        return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)

    pairs = {
        (name(path), other)
        for path, text in SOURCES.items()
        for other in re.findall(r"from (lorebook_tui\S+) import", text)
    }
    assert [pair for pair in pairs if pair[::-1] in pairs] == []
