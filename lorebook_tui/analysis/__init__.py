"""Answers built on a replay: reasons, findings, what-if, exports."""
