"""Planning a day: when each venue can be visited, what may follow what, and the search for the best plan."""
