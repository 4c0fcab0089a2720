"""Plain data, and the JavaScript semantics that it is written in."""
