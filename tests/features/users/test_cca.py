import numpy as np
import pytest
from sklearn.cross_decomposition import CCA

from deadpan.features.users.cca import fit_cca


@pytest.fixture
def views():
    chance = np.random.default_rng(0)
    shared = chance.normal(size=(500, 4)) * [3, 2, 1, 0.5]
    return [shared @ chance.normal(size=(4, 4)) + chance.normal(5, 1, (500, 4)) for _ in range(2)]


def test_the_papers_identities_hold(views):
    fit = fit_cca(*views, ridge=0)
    w, z = (p(view) / np.sqrt(500) for p, view in zip(fit[:2], views, strict=True))
    assert w.T @ w == pytest.approx(np.eye(4), abs=1e-9)
    assert z.T @ z == pytest.approx(np.eye(4), abs=1e-9)
    assert w.T @ z == pytest.approx(np.diag(fit.correlations), abs=1e-9)


def test_it_agrees_with_scikit_learn(views):
    fit = fit_cca(*views, ridge=0)
    theirs = CCA(4, max_iter=5000, tol=1e-12).fit_transform(*views)
    for projection, view, other in zip(fit[:2], views, theirs, strict=True):
        agreement = np.corrcoef(projection(view).T, other.T)[:4, 4:]
        assert abs(agreement) == pytest.approx(np.eye(4), abs=1e-3)


def test_the_user_vector_is_the_sum_of_both_projections(views):
    fit = fit_cca(*views, ridge=0)
    total = fit.first(views[0]) + fit.second(views[1])
    assert fit.summed()(np.hstack(views)) == pytest.approx(total / total.std(axis=0))


@pytest.mark.parametrize("ridge", [0, 0.1])
def test_a_dead_unit_changes_nothing(views, ridge):
    with_dead = fit_cca(views[0], np.column_stack([views[1], np.ones(500)]), ridge=ridge)
    assert with_dead.correlations == pytest.approx(fit_cca(*views, ridge=ridge).correlations)
    assert not with_dead.second.weights[-1].any()
