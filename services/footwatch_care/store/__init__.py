"""Care's tables, and the queries behind its pages and its API."""
