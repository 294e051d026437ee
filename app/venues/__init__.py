"""Venues, in the database and in memory."""
