"""Readers for users' files: charts, Q tables, index tables and ramps."""
