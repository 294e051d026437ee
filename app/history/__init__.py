"""What each user has done: check-ins, events and the state made from them. `changes` is the one way to alter it."""
