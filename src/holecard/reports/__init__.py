"""Figures, pages and the folders that hold them."""
