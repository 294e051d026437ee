"""The log of answers, and how often they predicted the user's next check-in."""
