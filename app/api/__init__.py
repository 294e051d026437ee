"""What every feature's routes are built from: field types, paging, query strings and the replica's parts."""
