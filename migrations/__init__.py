"""Alembic migrations, installed as `cara_migrations`."""
