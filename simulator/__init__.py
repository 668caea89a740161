"""A stateful GitHub for tests and trials. It follows GitHub, never the App."""
