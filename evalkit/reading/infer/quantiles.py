"""Give each model its quantiles or bounds, so that none of those is taken for a rival."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from evalkit.errors import InputError, quoted
from evalkit.flags import Flag
from evalkit.options import Columns, each, split_names
from evalkit.predictions import REGRESSION, Array
from evalkit.reading.evidence import Field
from evalkit.reading.infer.class_columns import ClassNames, fields_sum_to_one
from evalkit.reading.infer.column_names import read_name
from evalkit.reading.infer.model_columns import LIKE_A_MODEL
from evalkit.reading.infer.quantile_names import (
    QuantileName,
    quantile_name,
    shared_model,
    stated_quantiles,
)
from evalkit.reading.infer.relations import follows_closely
from evalkit.reading.table_roles import TableRoles
from evalkit.schema import Model, Place
from evalkit.tables.column import Column
from evalkit.tables.names import name_key

FindPoints = Callable[[Mapping[int, str], Sequence[str]], list[Model]]
"""The usual search for models, given the columns to pass over and the names for --y-pred."""

_UNNAMED = "y_pred"
_POINT_WORDS = ("", "mean", "pred", "prediction", "forecast", "point", "yhat", "fit")
"""What a point prediction's name may have where those of its quantiles have a level."""
_PROPHET = ("yhat", "yhat_lower", "yhat_upper")


def models_with_quantiles(
    roles: TableRoles, columns: Columns, classes: ClassNames | None, find: FindPoints
) -> list[Model]:
    """All models of a table in which some have quantiles or bounds. Otherwise none."""
    if columns.quantiles:
        return [_stated(roles, columns, find)]
    if each(columns.proba) or not _may_be_amounts(roles, columns, classes):
        return []
    spreads = [*named_spreads(roles, classes)]
    if not spreads:
        return []
    if each(columns.y_pred):
        return _chosen(roles, spreads, columns, find)
    if all(roles.table.find(name) is not None for name in _PROPHET):
        # Prophet's trend and seasons have bounds too, and they are parts of its one forecast.
        return [_with_point(s, None) for s in spreads if name_key(s.name) == _PROPHET[0]]
    points: list[Model] = []
    with suppress(InputError):
        points = find(_hidden(spreads), ())
    return _together(roles, spreads, points)


def model_in_columns(
    roles: TableRoles, positions: Sequence[int], columns: Columns, classes: ClassNames | None
) -> Model | None:
    """The model with quantiles or bounds that has exactly these columns, if there is one."""
    spreads = named_spreads(roles, classes) if _may_be_amounts(roles, columns, classes) else ()
    whole = (spread for spread in spreads if {*roles.predicting([spread])} == {*positions})
    return next((_with_point(spread, None) for spread in whole), None)


def _may_be_amounts(roles: TableRoles, columns: Columns, classes: ClassNames | None) -> bool:
    if classes is None:
        return len(roles.truth) < 2
    if classes.truth is None or columns.task not in (None, REGRESSION) or columns.labels:
        return False
    return classes.truth.holds_numbers and len(classes.keys) != 2


def named_spreads(roles: TableRoles, classes: ClassNames | None = None) -> Iterator[Model]:
    """A model for each set of columns that are named as quantiles or bounds, and hold them.

    Its name is the rest of theirs, and its single column is the one that bears that name.
    """
    sets: dict[str, dict[Field, QuantileName]] = defaultdict(dict)
    for field in map(roles.field, roles.free):
        if (name := quantile_name(field.name)) and not _is_of_errors(name.model):
            sets[name_key(name.model)][field] = name
    for key, names in sets.items():
        model = Model(next(iter(names.values())).model, _point_called(roles, key))
        if quantiles := _quantiles(names, classes):
            yield replace(model, quantiles=quantiles, reason="named as a model's quantiles")
        elif bounds := _bounds(names, model, classes):
            median = next((f.place for f, name in names.items() if name.level == 0.5), None)
            single = model.single or median
            yield replace(model, single=single, bounds=bounds, reason="named as a model's bounds")


def _is_of_errors(model: str) -> bool:
    return not read_name(model).kinds.isdisjoint(("error", "correct", "probability"))


def _point_called(roles: TableRoles, key: str) -> Place | None:
    free = {name_key(roles.table.header[at]): at for at in roles.free}
    names = ("_".join(filter(None, pair)) for w in _POINT_WORDS for pair in ((key, w), (w, key)))
    return next((roles.place(free[n]) for n in (key or _UNNAMED, *names) if n and n in free), None)


def _quantiles(
    names: Mapping[Field, QuantileName], classes: ClassNames | None
) -> dict[float, Place]:
    levelled = {field: name for field, name in names.items() if name.level}
    by_level = {name.level: field for field, name in levelled.items() if name.level}
    # q1 to q4 are quarters, questions or models, and so are q1 to q12.
    if len(by_level) < 2 or max(by_level) < 0.5 or _are_numbered([*by_level]):
        return {}
    fields = [by_level[level] for level in sorted(by_level)]
    if not (fields[0].preview.numeric or fields[-1].preview.numeric):
        return {}
    if classes and _are_classes(fields, classes):
        return {}
    sure = all(name.sure for name in levelled.values())
    if not (sure or _mostly_in_order(fields[0], fields[-1])):
        return {}
    for field, name in levelled.items():
        if (other := by_level[name.level or 0]) != field and _differ(field, other):
            raise InputError(
                f"{field.where} and {quoted(other.name)} are both the quantile at "
                f"{name.level:g}, and they differ. Pass over one with {Flag('--ignore')}."
            )
    return {level: by_level[level].place for level in sorted(by_level)}


def _are_numbered(levels: Sequence[float]) -> bool:
    """Whether the numbers just count from 1, and stop short of being all 99 percentiles."""
    return len(levels) < 99 and {round(100 * q, 6) for q in levels} == {*range(1, len(levels) + 1)}


def _are_classes(fields: Sequence[Field], classes: ClassNames) -> bool:
    """Whether columns such as p10 and p50 hold the probabilities of the classes 10 and 50."""
    shares = all(field.profile.within_unit for field in fields)
    named = all(classes.split(field.name) is not None for field in fields)
    return shares and (named or fields_sum_to_one(fields))


def _bounds(
    names: Mapping[Field, QuantileName], model: Model, classes: ClassNames | None
) -> tuple[Place, ...]:
    ends = [field for field, name in names.items() if name.level is None]
    if sorted(names[field].is_low for field in ends) != [False, True]:
        return ()
    low, high = sorted(ends, key=lambda field: not names[field].is_low)
    if not (low.preview.numeric and high.preview.numeric and _mostly_in_order(low, high)):
        return ()
    if classes and not (low.holds_fractions or high.holds_fractions):
        return ()
    name = read_name(model.name)
    # `temp_low` and `temp_high` are features, unless `temp` turns out to be a model.
    possible = model.single or not model.name or name.predicts or name.names_method
    return (low.place, high.place) if possible and not _are_prices(low) else ()


def _are_prices(low: Field) -> bool:
    """A day's Low and High stand beside its Open, and are no model's."""
    return name_key(low.name) == "low" and low.table.find("open") is not None


def _mostly_in_order(low: Field, high: Field) -> bool:
    return 5 * low.evidence.count(_is_above, low.place, high.place) <= low.profile.rows


def _differ(first: Field, second: Field) -> bool:
    pairs = ((first.place, second.place), (second.place, first.place))
    return any(first.evidence.count(_is_above, *pair) for pair in pairs)


def _is_above(first: Column, second: Column) -> Array:
    return first.values() > second.values()


def _hidden(spreads: Sequence[Model]) -> dict[int, str]:
    """The columns that are no point predictions. A median that stands in for one stays in view,
    so that features are held against it."""
    shown = {_with_point(spread, None).single for spread in spreads}
    places = (place for spread in spreads for place in spread.spread_places)
    return {place.position: "a quantile or a bound" for place in places if place not in shown}


def _with_point(spread: Model, point: Model | None) -> Model:
    if point and point.single != spread.single:
        return replace(spread, name=point.name, single=point.single, inferred=point.inferred)
    name = spread.name or (spread.single.name if spread.single else _UNNAMED)
    return replace(spread, name=name, single=spread.single or spread.quantiles.get(0.5))


def _together(roles: TableRoles, spreads: Sequence[Model], points: Sequence[Model]) -> list[Model]:
    """The models with quantiles or bounds, and the rest of `points`, in the columns' order."""
    taken = {place for spread in spreads for place in spread.places}
    rest = [point for point in points if point.single not in taken]
    found = {point.single: point for point in points}
    models = []
    for spread in spreads:
        owner = None if spread.single else _owner(roles, spread, rest)
        name = read_name(spread.name)
        told = spread.quantiles or name.predicts or name.names_method
        if owner or spread.single in found or (told and not _is_feature(spread, points)):
            inferred = spread.single in found and found[spread.single].inferred
            models.append(replace(_with_point(spread, owner), inferred=inferred))
            rest = [point for point in rest if point is not owner]
        elif not (spread.name or rest) and name_key(spread.bounds[0].name) != "low":
            models.append(_with_point(spread, None))
    if not models:
        return []
    if not any(spread.name for spread in spreads) or found.keys().isdisjoint(taken):
        # A table that names no models is unlikely to hold rivals under names that say nothing.
        features = [point for point in rest if not _could_be_rival(roles, point)]
        roles.left_out = roles.left_out | dict.fromkeys(roles.predicting(features), LIKE_A_MODEL)
        rest = [point for point in rest if point not in features]
    return sorted([*models, *rest], key=lambda model: model.places[0].position)


def _could_be_rival(roles: TableRoles, model: Model) -> bool:
    field = roles.field(model.places[0].position)
    followed = (follows_closely(field, roles.field(at)) for at in roles.truth)
    return _is_named_as_model(model) or any(followed)


def _is_named_as_model(model: Model) -> bool:
    return read_name(model.name).predicts or read_name(model.name).names_method


def _is_feature(spread: Model, points: Sequence[Model]) -> bool:
    """Beside a y_pred, `income_p25` and `income_p75` describe the rows."""
    conventional = any(name_key(point.name) == _UNNAMED for point in points)
    return conventional and bool(spread.name) and not _is_named_as_model(spread)


def _owner(roles: TableRoles, spread: Model, points: Sequence[Model]) -> Model | None:
    """The point prediction of columns that name no model, or name it in other words."""
    name = read_name(spread.name)
    if spread.name and not name.predicts:
        return None
    points = [point for point in points if point.single and not point.by_class]
    named = [p for p in points if (own := read_name(p.name)).predicts and own.stem == name.stem]
    if len(named) == 1:
        return named[0]
    if len(points) != 1 or name.stem or 0.5 in spread.quantiles:
        return None
    places = (spread.spread_places[0], points[0].places[0], spread.spread_places[-1])
    low, point, high = (roles.field(place.position) for place in places)
    return points[0] if _mostly_in_order(low, point) and _mostly_in_order(point, high) else None


def _chosen(
    roles: TableRoles, spreads: Sequence[Model], columns: Columns, find: FindPoints
) -> list[Model]:
    """--y-pred names a model, or its point prediction. A quantile that it names is a model."""
    whole = {name_key(m.name): m for m in (_with_point(spread, None) for spread in spreads)}
    wanted = split_names(columns.y_pred, roles.table.header)
    by_name = [n for n in wanted if name_key(n) in whole and roles.table.find(n) is None]
    others = [name for name in wanted if name not in by_name]
    try:
        points = find(_hidden(spreads), others) if others else []
    except InputError:
        return []
    named = {point.single for point in points}
    free = [s for s in spreads if named.isdisjoint(s.spread_places)]
    owned = {s.single: s for s in free if s.single}
    owned |= {p.places[0]: s for s in free if not s.single and (p := _owner(roles, s, points))}
    models = [_with_point(owned[p.single], p) if p.single in owned else p for p in points]
    models += [whole[name_key(name)] for name in by_name]
    order = {name_key(name): at for at, name in enumerate(wanted)}
    return sorted(models, key=lambda m: order.get(name_key(m.name), 0)) if by_name else models


def _stated(roles: TableRoles, columns: Columns, find: FindPoints) -> Model:
    """The one model that --quantiles describes."""
    table, quantiles = roles.table, {}
    for level, name in stated_quantiles(columns).items():
        at, *more = table.select([name], "--quantiles", roles.reserved)
        if more or at in roles.truth:
            what = "several columns" if more else "the truth"
            raise InputError(
                f"{table.name}: {Flag('--quantiles')} names {what} with {quoted(name)}. Give "
                "each level one column of predictions."
            )
        quantiles[level] = roles.place(at)
    hidden = {place.position: "a quantile" for place in quantiles.values()}
    name = shared_model(place.name for place in quantiles.values())
    single = _point_called(replace(roles, left_out=roles.left_out | hidden), name_key(name))
    spread = Model(name, single, quantiles=quantiles, reason=f"named by {Flag('--quantiles')}")
    if each(columns.y_pred) or each(columns.proba) or table.given_models:
        point, *rivals = find(hidden, each(columns.y_pred))
        if rivals or point.by_class:
            raise InputError(
                f"{Flag('--quantiles')} describes one model of numbers, so {Flag('--y-pred')} "
                "may name only its point prediction. For several models, give a file each, or "
                "name their columns as in a_q10 and b_q10."
            )
        return _with_point(spread, point)
    points: list[Model] = []
    with suppress(InputError):
        points = find(hidden, ())
    return _with_point(spread, None if single else _owner(roles, spread, points))
