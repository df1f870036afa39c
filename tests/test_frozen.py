"""`frozen` does what `dataclass(frozen=True)` does."""

from dataclasses import FrozenInstanceError, dataclass, field, replace

import pytest

from evalkit.frozen import frozen


def observed(decorator, **settings):
    @decorator(**settings)
    class Point:
        x: float
        note: str = field(default="", compare=False, repr=False)

    @decorator(**settings)
    class Named(Point):
        name: str = "a"

    @decorator(**settings)
    class Own(Point):
        def __repr__(self):
            return "own"

        def __eq__(self, other):
            return True

    point, named, gap = Point(x=1), Named(x=1), Point(x=float("inf"))
    with pytest.raises(FrozenInstanceError):
        point.x = 2
    values = [point, replace(point, note="n"), gap, named, Named(x=1), replace(named, name="b")]
    values += [Own(x=3), (1,)]
    return (
        [*map(repr, values)],
        [[a == b for a in values] for b in values],
        [*map(hash, values)] if settings.get("eq", True) else len({*values[:6]}),
        Named.__match_args__,
    )


@pytest.mark.parametrize("settings", [{}, {"eq": False}, {"kw_only": True}])
def test_it_is_as_a_frozen_dataclass(settings):
    assert observed(frozen, **settings) == observed(dataclass, frozen=True, **settings)
