"""The Model that users hold: its stages, its classes' names, and the report of its fit."""
