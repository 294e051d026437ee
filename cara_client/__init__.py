"""A typed client for a CARA service. It needs httpx alone."""

from cara_client.client import CaraApiError, Client
from cara_client.shapes import Checkin, Filters, Item, Itinerary, Job, Recommendations, Stop, User, Venue

__all__ = [
    "CaraApiError",
    "Checkin",
    "Client",
    "Filters",
    "Item",
    "Itinerary",
    "Job",
    "Recommendations",
    "Stop",
    "User",
    "Venue",
]
