import ast
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "lorebook_tui"
# Each layer may import itself and those before it. The command line opens the inspector, so it comes last.
LAYERS = ["models", "loading", "replay", "analysis", "ui", "cli"]


def imports():
    for layer in LAYERS:
        for path in (PACKAGE / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.ImportFrom):
                    assert node.level == 0, f"{path} has a relative import"
                    yield from ((layer, f"{node.module}.{name.name}".split("."), path.name) for name in node.names)
                elif isinstance(node, ast.Import):
                    yield from ((layer, name.name.split("."), path.name) for name in node.names)


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)


def test_layers_import_only_downwards():
    ours = [(layer, module[1], name) for layer, module, name in imports() if module[0] == "lorebook_tui"]
    assert [found for found in ours if found[1] in LAYERS[LAYERS.index(found[0]) + 1 :]] == []
    assert [found for found in ours if found[:2] == ("replay", "loading")] == []


def test_only_the_ui_imports_textual():
    assert {layer for layer, module, _ in imports() if module[0] == "textual"} == {"ui"}


def test_nothing_imports_a_network_library():
    assert not {module[0] for _, module, _ in imports()} & {"socket", "ssl", "http", "urllib", "webbrowser"}
