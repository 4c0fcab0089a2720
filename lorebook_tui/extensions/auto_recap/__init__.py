"""Auto-Recap: its snapshots, its tag around entries, and its own countdown."""
