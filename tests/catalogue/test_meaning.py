import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ml.catalogue.meaning import TextModel
from ml.errors import CaraError
from tests.conftest import missing

NAME = "Xenova/all-MiniLM-L6-v2"
LONG = pytest.param("quantum field theory " * 500, id="long")
CATEGORIES = [
    *["Ramen Restaurant", "Italian Restaurant", "Mexican Restaurant", "Chinese Restaurant", "Steakhouse", "Bakery"],
    *["Pizza Place", "Salad Place", "Sandwich Place", "Soup Place", "Breakfast Spot", "Coffee Shop", "Bar", "Brewery"],
    *["Bank", "Bookstore", "Art Gallery", "Movie Theater", "Gym / Fitness Center", "Pool", "Park", "Hotel", "School"],
    *["Office", "Subway", "Road", "Factory", "Salon / Barbershop", "Casino", "Church", "ice_cream"],
]


@pytest.fixture(scope="module")
def model():
    try:
        return TextModel(NAME)
    except CaraError as error:
        # Any other cause is a fault of ours, and no reason to skip.
        if not isinstance(error.__cause__, ImportError | OSError):
            raise
        return missing(str(error))


@pytest.mark.parametrize(
    ("q", "category"),
    [
        ("somewhere for noodles", "Ramen Restaurant"),
        ("a place to work out", "Gym / Fitness Center"),
        ("see paintings", "Art Gallery"),
        ("get cash", "Bank"),
        ("where can I swim", "Pool"),
        ("frozen dessert", "ice_cream"),
    ],
)
def test_a_search_finds_a_category_that_shares_no_word_with_it(model, q, category):
    near = model.near(q, CATEGORIES)
    assert category in near
    assert not {"Office", "Sandwich Place", "Casino"} & set(near)


def test_noodles_are_not_in_a_bank(model):
    assert "Bank" not in model.near("somewhere for noodles", CATEGORIES)
    assert model.near("somewhere for noodles", ["Bank"]) == []
    assert model.near("somewhere for noodles", []) == []


@pytest.mark.parametrize("q", ["", "?!", "somewhere", "xqzzy plorp", "asdfgh", "12345", LONG])
def test_nonsense_is_near_nothing(model, q):
    assert model.near(q, CATEGORIES) == []


def test_replicas_agree_whatever_they_were_asked_before(model, tmp_path):
    from huggingface_hub import hf_hub_download

    for file in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copy(hf_hub_download(NAME, file), tmp_path)
    replica = TextModel(str(tmp_path))
    lists = [CATEGORIES[::-1], CATEGORIES[:9], CATEGORIES[2:]] * 4
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda categories: replica.near("restaurant", categories), lists))
    assert all(answers)
    assert answers == [model.near("restaurant", sorted(categories)) for categories in lists]


@pytest.mark.usefixtures("model")
def test_a_bad_name_or_folder_is_named(tmp_path):
    with pytest.raises(CaraError, match=rf"{tmp_path.name}.*no tokenizer\.json"):
        TextModel(str(tmp_path))
    with pytest.raises(CaraError, match="'no/such/model'"):
        TextModel("no/such/model")


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(CaraError, match="`text` extra"):
        TextModel(NAME)
