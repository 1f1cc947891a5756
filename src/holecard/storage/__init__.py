"""Folders of results: what they hold, and how they are kept safe."""
