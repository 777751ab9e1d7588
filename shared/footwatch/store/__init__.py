"""Databases (SQLite and PostgreSQL) and the blob store."""
