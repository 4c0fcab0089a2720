import gc


def collect_garbage_rarely() -> None:
    # A replay makes millions of objects and next to no cycles; at the usual rate, collection takes a third of its time.
    gc.set_threshold(1_000_000, 20, 100)


def main() -> None:
    collect_garbage_rarely()
    # Only now, since importing makes many objects too.
    from lorebook_tui.cli import main as command

    command.main()


if __name__ == "__main__":
    main()
