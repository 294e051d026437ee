"""Every venue, in memory."""
