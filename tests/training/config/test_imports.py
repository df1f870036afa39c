"""No name in the YAML file reaches code outside the allow-list."""

import sys
from uuid import uuid4

import numpy as np
import pytest

from evalkit import InputError

SOURCE = """
from pathlib import Path
from subprocess import Popen, run

from sklearn.naive_bayes import GaussianNB

Path(__file__).with_name("imported").touch()


class Model(GaussianNB):
    pass
"""


@pytest.fixture
def own(write):
    """The name of a module beside models.yaml, which leaves a mark when it is imported."""
    name = f"own_{uuid4().hex}"
    write(f"{name}.py", SOURCE)
    yield name
    sys.modules.pop(name, None)


@pytest.mark.parametrize(
    "member",
    [
        "class: OWN.Model",
        "class: 'OWN:Model'",
        "class: BaggingClassifier, params: {estimator: {class: OWN.Model}}",
        "class: VotingClassifier, params: {estimators: [[a, {class: OWN.Model}]]}",
        "class: SVC, params: {kernel: {function: 'OWN:run'}}",
        "class: LGBMClassifier, objective: 'OWN:run'",
    ],
)
def test_other_packages_are_refused_unimported(train, table, own, tmp_path, monkeypatch, member):
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=f"allow_import={own!r}"):
        train(table, member.replace("OWN", own), allow_import=own[:-1])
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ("class: sklearn.utils._testing.os.getcwd", "no part of"),
        ("class: sklearn.base.platform.system", "cannot import"),
        ("class: 'sklearn.base:platform.system'", "not a path"),
        ("class: sklearn.base.platform", "comes from 'platform'"),
        ("class: sklearn.base.defaultdict", "comes from 'collections'"),
        ("class: sklearn.datasets.load_iris", "not an estimator"),
        ("class: lightgbm.Dataset", "not an estimator"),
        ("class: sklearn.__check_build.Anything", "no part of"),
        ("class: sklearn_extra.Model", "allow_import='sklearn_extra'"),
        ("class: .base.Model", "not a path"),
        ("class: LGBMClassifier, objective: 'sklearn.datasets:load_iris'", "not in"),
        ("class: Pipeline, params: {steps: [[a, {class: SVC}]], memory: here}", "pickles"),
    ],
)
def test_the_libraries_give_only_estimators(train, table, member, message):
    with pytest.raises(InputError, match=message):
        train(table, member)


def test_an_allowed_package_is_found_beside_the_file(train, table, own):
    before = list(sys.path)
    members = f"name: own, class: {own}.Model", "name: nb, class: GaussianNB"
    oof = train(table, *members, allow_import=own).oof()
    np.testing.assert_array_equal(oof["own"], oof["nb"])
    assert sys.path == before


def test_allowing_a_package_does_not_allow_what_it_imports(train, table, own):
    with pytest.raises(InputError, match="comes from 'subprocess'"):
        train(table, f"class: {own}.Popen", allow_import=own)
