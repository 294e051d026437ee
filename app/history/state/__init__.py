"""Each user's state: cached, and always equal to a replay of their history."""
