"""Check-ins and venues as arrays: files, vocabularies, local time and distance."""
