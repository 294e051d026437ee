"""`/categories` and `/admin/categories`."""

from typing import Annotated

from fastapi import APIRouter, Path

from app.api.fields import Label
from app.api.parts import DatabaseDep
from app.api.query import STRICT
from app.venues import categories
from app.venues.edition import EditionDep
from app.venues.schemas import Categories, Category, KindCorrection
from ml.catalogue.catalogue import Catalogue
from ml.catalogue.derived import derive_kind
from ml.catalogue.text import match_key

router = APIRouter(dependencies=STRICT)
PathCategory = Annotated[Label, Path(min_length=1, description="Percent-encoded, in any spelling that matches.")]


@router.get("/categories", tags=["venues"])
def list_categories(edition: EditionDep) -> Categories:
    """The categories of the active venues, commonest first."""
    catalogue = edition.catalogue()
    return Categories(items=[_described(catalogue, name) for name, _ in catalogue.category_counts.values()])


@router.put("/admin/categories/{category:path}", tags=["admin"])
def correct_category(
    category: PathCategory, correction: KindCorrection, database: DatabaseDep, edition: EditionDep
) -> Category:
    """Set the kind of a category's venues, now and to come, except those that were given a kind of their own."""
    database.write(categories.correct, category, correction.kind)
    return _described(edition.catalogue(), category)


@router.delete("/admin/categories/{category:path}", status_code=204, tags=["admin"])
def undo_correction(category: PathCategory, database: DatabaseDep) -> None:
    """Let the category's words decide its kind again."""
    database.write(categories.correct, category, None)


def _described(catalogue: Catalogue, category: str) -> Category:
    name, venues = catalogue.category_counts.get(match_key(category), (category, 0))
    return Category(category=name, kind=derive_kind([name], catalogue.corrections), venues=venues)
