"""Answers to "where next?"."""
