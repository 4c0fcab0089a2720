from lorebook_tui.garbage_collection import collect_garbage_rarely


def main() -> None:
    collect_garbage_rarely()
    # Importing makes many objects too, so the policy comes first.
    from lorebook_tui.cli import main as command

    command.main()


if __name__ == "__main__":
    main()
