"""The log of answers, and how often they came true."""
