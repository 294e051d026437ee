"""Teaching the starter model from public check-ins: `python -m ml starter`."""
