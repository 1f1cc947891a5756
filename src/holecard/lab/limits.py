"""The limits that keep the laboratory's server responsive, whatever its visitors do."""

MAX_TABS = 100
MAX_RUNS = 4  # Runs that train at once, in all tabs together. Further runs wait for their turn.
MAX_ROUNDS = 100_000_000
MAX_CURVES = 6  # On one tab's plot. A new run replaces the oldest.
MAX_SAVES = 500  # Until the server is started again.
MAX_UPLOAD_BYTES = 5_000_000  # For all the files of one upload together.
MAX_UPLOAD_FILES = 5

UPLOAD_LIMIT = f"{MAX_UPLOAD_BYTES / 1e6:g} MB"
