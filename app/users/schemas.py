"""Users over HTTP."""

import operator

from pydantic import Field

from app.api.fields import Id, Input, Label, Latitude, Longitude, Moment, Output, PlaceTypeId

MOST_CATEGORIES = 100
MOST_VENUES = 200


class Dislikes(Input):
    categories: list[Label] = Field([], max_length=MOST_CATEGORIES, description="By name.", examples=[["Cafe"]])
    place_types: list[PlaceTypeId] = Field(
        [],
        max_length=MOST_CATEGORIES,
        exclude_if=operator.not_,
        description="Ids from `/place-types`. Each covers the types under it. Answers leave it out when it is empty.",
        examples=[["cuisine/indian"]],
    )


class Likes(Dislikes):
    venues: list[Id] = Field([], max_length=MOST_VENUES, description="Ids of stored venues.", examples=[["v17"]])


class Home(Input):
    lat: Latitude = Field(description="Degrees north.")
    lon: Longitude = Field(description="Degrees east.")


class Profile(Input):
    likes: Likes | None = Field(None, description="These, and venues like them, are raised.")
    dislikes: Dislikes | None = Field(None, description="These are lowered.")
    home: Home | None = Field(None, description="The user's position until they check in.")


class User(Output):
    id: str = Field(description="Your own.")
    checkins: int = Field(description="How many they have.")
    venues: int = Field(description="Distinct venues visited.")
    first_checkin: Moment | None = Field(description="Null if they have none.")
    last_checkin: Moment | None = Field(description="Null if they have none.")
    likes: Likes | None = Field(None, description="As they stated them.")
    dislikes: Dislikes | None = Field(None, description="As they stated them.")
    home: Home | None = Field(None, description="As they stated it.")
    warnings: list[str] = Field([], exclude_if=operator.not_, description="Only there if a category is not known.")


class Merge(Input):
    into: Id = Field(description="The account. It is created if it has no check-ins yet.", examples=["u42"])
