"""A typed client for a CARA service. It needs httpx alone."""

from cara_client.client import Client
from cara_client.errors import CaraApiError, CaraWarning
from cara_client.shapes import (
    Boost,
    Category,
    Checkin,
    Event,
    EventType,
    Filters,
    Item,
    Itinerary,
    Job,
    Kind,
    Profile,
    Ranking,
    Recommendations,
    Stop,
    Surface,
    User,
    Venue,
)

__all__ = [
    "Boost",
    "CaraApiError",
    "CaraWarning",
    "Category",
    "Checkin",
    "Client",
    "Event",
    "EventType",
    "Filters",
    "Item",
    "Itinerary",
    "Job",
    "Kind",
    "Profile",
    "Ranking",
    "Recommendations",
    "Stop",
    "Surface",
    "User",
    "Venue",
]
