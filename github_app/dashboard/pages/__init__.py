"""One module for each page: it reads the store, and names its template."""
