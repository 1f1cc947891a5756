"""Games, systems and runs side by side."""
