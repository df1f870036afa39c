import dataclasses
from dataclasses import FrozenInstanceError, dataclass, field
from inspect import signature

import pytest

import evalkit
from evalkit.frozen import frozen


def declared_by(decorator):
    @decorator
    class Point:
        x: int
        tags: tuple[str, ...] = ()
        cache: object = field(default=None, compare=False, repr=False)

    return Point


def test_it_behaves_as_a_frozen_dataclass():
    ours, theirs = declared_by(frozen()), declared_by(dataclass(frozen=True))
    assert signature(ours).parameters.keys() == signature(theirs).parameters.keys()
    assert repr(ours(1, ("a",), [])) == repr(theirs(1, ("a",), []))
    assert hash(ours(1, ("a",), [])) == hash(theirs(1, ("a",), []))
    assert ours(1, cache=2) == ours(1, cache=3)
    assert ours(1) not in (ours(2), theirs(1))
    with pytest.raises(FrozenInstanceError):
        ours(1).x = 2


def test_a_users_dataclass_can_extend_a_result():
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Tagged(evalkit.FitResult):
        tag: str = ""

    assert dataclasses.fields(Tagged)[-1].name == "tag"
