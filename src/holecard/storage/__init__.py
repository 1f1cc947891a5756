"""Folders of saved results. docs/runs.md describes them for users.

- `manifest`: reading a folder: its `run.json`, its checksums and its arrays.
- `folder`: writing a folder without losing earlier work, even after a stop or on a full disk.
- `sources`: opening whatever a user calls a strategy: a name, a file or a saved folder.
- `search`: finding the one strategy in a folder or a zip of other files.
- `provenance`: which code made a result, and so whether it may be reused.
"""
