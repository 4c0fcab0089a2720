import ast
import re
from itertools import product
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "lorebook_tui"
SOURCES = {path: path.read_text(encoding="utf-8") for path in PACKAGE.glob("*/**/*.py")}
# Each layer may import itself and those before it. The command line opens the inspector, so it comes last.
LAYERS = ["models", "loading", "replay", "analysis", "output", "ui", "cli"]


def imports():
    for path, source in SOURCES.items():
        layer = path.relative_to(PACKAGE).parts[0]
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from ((layer, f"{node.module}.{name.name}".split("."), path.name) for name in node.names)
            elif isinstance(node, ast.Import):
                yield from ((layer, name.name.split("."), path.name) for name in node.names)


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)


def test_layers_import_only_downwards():
    ours = [
        (layer, module[1], name) for layer, module, name in imports() if module[0] == "lorebook_tui" and layer in LAYERS
    ]
    assert [found for found in ours if found[1] in LAYERS[LAYERS.index(found[0]) + 1 :]] == []
    assert [found for found in ours if found[:2] == ("replay", "loading")] == []


def test_only_the_ui_imports_textual():
    assert {layer for layer, module, _ in imports() if module[0] == "textual"} == {"ui"}


def test_nothing_imports_a_network_library():
    imported = {module[0] for _, module, _ in imports() if module[:2] != ["urllib", "parse"]}
    assert imported.isdisjoint({"socket", "ssl", "http", "urllib", "webbrowser"})


def test_no_two_folders_import_each_other_unless_one_is_inside_the_other():
    pairs = set()
    for path, text in SOURCES.items():
        for module in re.findall(r"from lorebook_tui\.(\S+) import", text):
            target = PACKAGE.joinpath(*module.split("."))
            folders = (
                [folder, *folder.parents] for folder in (path.parent, target if target.is_dir() else target.parent)
            )
            pairs |= {
                (one, other)
                for one, other in product(*folders)
                if not (one.is_relative_to(other) or other.is_relative_to(one))
            }
    assert len(pairs) > 50
    assert [pair for pair in pairs if pair[::-1] in pairs] == []


def test_no_two_modules_import_each_other():
    def name(path):
        return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)

    pairs = {
        (name(path), other)
        for path, text in SOURCES.items()
        for other in re.findall(r"from (lorebook_tui\S+) import", text)
    }
    assert [pair for pair in pairs if pair[::-1] in pairs] == []
