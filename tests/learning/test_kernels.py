from dataclasses import replace

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.errors import ModelFormatError
from ml.kernels import compiling, ranking
from ml.kernels.compiling import Doubles
from ml.serving.registry import verify
from tests.api import city_model


@given(
    st.lists(st.tuples(st.integers(-8, 8), st.integers(0, 3)), min_size=1, max_size=200),
    st.integers(1, 30),
    st.sampled_from([0, 0.25, 99]),
)
def test_the_order_is_that_of_a_whole_sort_with_ties_by_id(venues, k, penalty):
    merit, category = np.array(venues).T
    id_rank = np.random.default_rng(k).permutation(len(merit)).astype(np.int32)
    lowered = merit.astype(float)
    ranked = np.lexsort((id_rank, -merit))
    for place, venue in enumerate(ranked):
        lowered[venue] -= penalty * np.count_nonzero(category[ranked[:place]] == category[venue])
    given = merit.astype(float), np.arange(len(merit)), id_rank, k, 4e-6
    found = ranking.most_diverse(*given, category.astype(np.int32), penalty) if penalty else ranking.best_of(*given)
    assert found.tolist() == np.lexsort((id_rank, -lowered))[:k].tolist()


def test_shares_hold_over_the_whole_range_of_logits():
    logits = np.append(np.linspace(-150, 40, 999), -np.inf)
    expected = np.exp(logits - 40) / np.exp(logits - 40).sum()
    np.testing.assert_allclose(ranking.shares(logits, np.arange(1_000)), expected, rtol=2e-5)


def test_weights_that_compiled_code_would_read_past_are_refused():
    artifact = city_model()
    for name, weight in artifact.weights.items():
        damages = [] if name.startswith("weeks") else [weight[:-1], weight[..., :-1], weight[..., None]]
        if name.endswith((".venue", ".bounds", ".category")) and damages:
            damages += [weight + 10**6, weight - 10**6]
        for damaged in damages:
            with pytest.raises(ModelFormatError):
                verify(replace(artifact, weights={**artifact.weights, name: damaged}))


@pytest.mark.parametrize("spec", [(), ("cara:epochs=2",)])
def test_named_tuples_reach_the_kernels_with_the_types_that_they_declare(monkeypatch, spec):
    artifact = city_model(*spec)
    call = compiling._Kernel.__call__
    given = []

    def noting(kernel, *arguments):
        given.extend(argument for argument in arguments if isinstance(argument, tuple))
        return call(kernel, *arguments)

    monkeypatch.setattr(compiling._Kernel, "__call__", noting)
    verify(artifact)
    assert given
    for argument in given:
        assert numba.typeof(argument) == compiling._numba_type(type(argument), readonly=False)


def first_of(values: Doubles) -> float:
    return values[0]


def test_a_kernel_compiles_where_no_folder_can_be_written(monkeypatch, tmp_path):
    (tmp_path / "a file").touch()
    monkeypatch.setattr(compiling, "_cache_folders", lambda chosen: [tmp_path / "a file" / "below it"])
    assert compiling._compiled(first_of, nogil=False)(np.array([2.5])) == 2.5


@pytest.mark.parametrize("logits", [np.zeros(4, np.int64), np.zeros((2, 2)), np.zeros(8)[::2], np.zeros(4, ">f8")])
def test_a_kernel_refuses_an_array_that_it_would_misread(logits):
    with pytest.raises(TypeError, match="shares: argument 0"):
        ranking.shares(logits, np.arange(2))
