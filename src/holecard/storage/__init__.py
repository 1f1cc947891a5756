"""Folders of saved results. docs/runs.md describes them for users.

- `manifest`: reading a folder: its `run.json`, its checksums and its arrays.
- `folder`: writing a folder without losing earlier work, even after a stop or on a full disk.
- `provenance`: which code made a result, and so whether it may be reused.
"""
