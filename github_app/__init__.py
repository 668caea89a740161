"""The process: settings, wiring, commands and pages."""
