"""Find the truth where no flag names it and no column is called y_true, or say which flags would.

A wrong guess is far worse than a refusal. So the figures must prove a column to be the truth, or
bear out its name or its place.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import permutations, product

from evalkit.errors import InputError, listed, quoted
from evalkit.flags import Flag
from evalkit.options import Columns, each
from evalkit.reading.checks.pairing import differing_rows
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.class_columns import ClassNames, find_class_columns
from evalkit.reading.infer.column_names import (
    EARLIER,
    FOLD_OR_TIME,
    RESCALED,
    TRUTH_STANDS_BEFORE,
    may_have_quantiles,
    names_prediction,
    read_name,
)
from evalkit.reading.infer.model_columns import BY_FORM, choose_columns
from evalkit.reading.infer.non_models import describes_rows
from evalkit.reading.infer.relations import COLUMNS_TO_TRY, beats_chance, shares_classes
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import TableRoles
from evalkit.schema import Key
from evalkit.tables.names import looks_like_id, name_key
from evalkit.tables.views import is_item_of_list

_COLUMNS_FOR_ANY_ERROR = 12
"""Without the help of names, columns are tried in threes only in a table as narrow as this."""


class TruthSearch:
    """One table's columns, parted into the predictions and those that could be the truth."""

    def __init__(self, roles: TableRoles, columns: Columns, of_ranking: bool = False) -> None:
        """With `of_ranking`, cells are lists or relevances, which say little about each other."""
        self.roles, self.of_ranking = roles, of_ranking
        header, free = roles.table.header, [*map(roles.field, roles.free)]
        flagged = [*_picked(roles, each(columns.y_pred)), *_picked(roles, each(columns.proba))]
        named = [field for field in free if names_prediction(field.name, header)]
        named = [field for field in named if not _is_predicted_score(field, header)]
        quantiles, middles = _quantile_columns(roles, columns)
        taken = {*flagged, *named, *quantiles}
        named = [*dict.fromkeys([*middles, *named])]
        self.predictions = (flagged or named)[:COLUMNS_TO_TRY]
        self.others = [field for field in free if field not in taken]
        # A column called label that only restates a score is the model's own decision.
        own = [] if of_ranking else [f for f in self.others if self._restates_scores(f)]
        self.own_labels, self.predictions = own, [*self.predictions, *own]
        self.others = [field for field in self.others if field not in own]

    def best(self) -> tuple[list[Field], str]:
        """The columns with the strongest claim to be the truth, and what that claim is."""
        claims: dict[str, Callable[[], list[Field]]] = {
            "an error or a mark of right answers was worked out from it": self._by_error_column,
            "named as the truth": self._by_strong_name,
            "named as a target, and the predictions suit it": self._by_weak_name,
            "stands where the program that wrote the file puts it": self._by_place,
            "the only other column of the predictions' kind": self._by_kind,
            "another column was worked out from it and the prediction": self._by_unnamed_error,
        }
        for reason, claim in claims.items():
            if rivals := self._without_twins(claim()):
                return rivals, reason
        return [], ""

    @property
    def labels(self) -> list[Field]:
        """The predictions that are labels."""
        unscored = (f for f in self.predictions if not read_name(f.name).scores)
        return [field for field in unscored if relations.holds_labels(field)]

    @cached_property
    def plainly_named(self) -> list[Field]:
        """The other columns that are named neither as ids or times, nor as errors and the like."""
        plain = (f for f in self.others if not _is_about_a_prediction(f))
        plain = (f for f in plain if not (looks_like_id(f.name) or describes_rows(f)))
        return [*plain]

    @property
    def named_as_truth(self) -> list[Field]:
        return [f for f in self.others if self._is_strongly_named(f) or self._is_weakly_named(f)]

    def named_after(self, truth: Field) -> list[Field]:
        stem = read_name(truth.name).stem
        return [field for field in self.predictions if stem <= read_name(field.name).stem]

    def clearly_predicted(self, fields: Sequence[Field]) -> list[Field]:
        foremost = (self.labels or self.predictions)[:5]
        tried = fields[:COLUMNS_TO_TRY]
        return [field for field in tried if any(beats_chance(f, field) for f in foremost)]

    def _is_strongly_named(self, field: Field) -> bool:
        """Whether a name says truth and no more, or adds only what a prediction's name has too.

        An example is `actual_price` beside `predicted_price`.
        """
        name = read_name(field.name)
        if name.kind != "truth" or describes_rows(field) == "counts the rows":
            return False
        return not name.stem or bool(self.named_after(field))

    def _is_weakly_named(self, field: Field) -> bool:
        """As `target`, as a prediction's stem, or with a strong word within a longer name."""
        name = read_name(field.name)
        if name.kind is None and looks_like_id(field.name):
            return False
        if name.kind != "truth":
            if not name.stem:
                return name.kind in ("weak truth", "score")
            return bool(self.named_after(field)) and not name.names_method
        if self._is_strongly_named(field) or describes_rows(field) or name.qualified:
            return False
        return not self.predictions or any(beats_chance(f, field) for f in self.predictions[:10])

    def _by_error_column(self) -> list[Field]:
        """The columns against which a column that is named as an error or a mark was worked out."""
        derived = {*relations.ERROR_TESTS, "bound"}
        models = [f for f in self.predictions if not read_name(f.name).kinds & derived][:5]
        others = [f for f in self.others if not read_name(f.name).kinds & derived][:COLUMNS_TO_TRY]
        found = []
        for kind, fits in relations.ERROR_TESTS.items():
            marks = [
                f for f in (*self.others, *self.predictions) if kind in read_name(f.name).kinds
            ]
            for mark in marks[:5]:
                # An error's values cannot show which column is the model, but a name such as
                # `stack_residual` can.
                own = models or [f for f in others if _is_model_of(f, mark)][:5]
                rest = (field for field in others if field not in own)
                found += [f for f in rest if any(fits(mark, f, model) for model in own)]
        return [*dict.fromkeys(found)]

    def _by_unnamed_error(self) -> list[Field]:
        if self.of_ranking or len(self.others) > _COLUMNS_FOR_ANY_ERROR:
            return []
        followed = self.clearly_predicted(self.plainly_named)
        # Among columns of two classes, a mark and the truth can be worked out from each other.
        followed = [f for f in followed if not (f.few_values and len(f.labels) <= 2)]
        found = (
            truth
            for truth, mark in permutations(self.others, 2)
            if truth in followed
            for fits in relations.ERROR_TESTS.values()
            if any(fits(mark, truth, model) for model in self.predictions[:5])
        )
        return [*dict.fromkeys(found)]

    def _by_strong_name(self) -> list[Field]:
        found = [field for field in self.others if self._is_strongly_named(field)]
        # `actual` and `predicted` are the main pair, beside `actual_sign` and `predicted_sign`.
        if any(not read_name(field.name).stem for field in self.predictions):
            bare = [field for field in found if not read_name(field.name).stem]
            found = bare or found
        if found and _is_number_named_gold(found[0]):
            found += [field for field in self._suited_names() if field.holds_fractions]
        return found

    def _suited_names(self) -> list[Field]:
        named = (field for field in self.others if self._is_weakly_named(field))
        return [field for field in named if self.of_ranking or self._suits(field)]

    def _by_weak_name(self) -> list[Field]:
        rivals = self._without_twins(self._suited_names())
        if self.of_ranking:
            return rivals
        # A setting such as `positive_class` is the same in every row.
        rivals = [f for f in rivals if not f.few_values or len(f.labels) > 1] or rivals
        # If the model follows a numeric `y`, a `target` of text only names what is measured.
        amounts = [f for f in rivals if f.holds_numbers and not f.profile.within_unit]
        if len(rivals) > 1 and self.clearly_predicted(amounts):
            rivals = [field for field in rivals if not field.holds_text]
        if len(rivals) > 1 and not self.predictions:
            rivals = [field for field in rivals if self._is_followed_by_another(field)] or rivals
        # A feature may give its name to one model of several, as in `prob_age_only`.
        if len(rivals) > 1 and self.clearly_predicted(
            [f for f in rivals if not read_name(f.name).stem]
        ):
            rivals = [f for f in rivals if 2 * len(self.named_after(f)) >= len(self.predictions)]
        return [*rivals, *self._better_predicted(rivals[0])] if len(rivals) == 1 else rivals

    def _is_followed_by_another(self, truth: Field) -> bool:
        rest = (f for f in self.plainly_named[:COLUMNS_TO_TRY] if not self._is_weakly_named(f))
        return any(beats_chance(field, truth) for field in rest if not _say_the_same(field, truth))

    def _better_predicted(self, truth: Field) -> list[Field]:
        """The columns that the model follows, where the one named like a truth may be none.

        A `y` may be a coordinate, and a `class` that of a ticket. Beside a `Forecast`, a `Target`
        may be a goal, which the forecast follows too.
        """
        if not self.predictions or read_name(truth.name).stem:
            return []
        goal = name_key(truth.name) == "target" and name_key(self.predictions[0].name) == "forecast"
        if not goal and self.clearly_predicted([truth]):
            return []
        rest = [field for field in self.plainly_named[:COLUMNS_TO_TRY] if field != truth]
        rest = [f for f in rest if goal or f.holds_fractions == truth.holds_fractions]
        return self.clearly_predicted([f for f in rest if not read_name(f.name).names_method])

    def _suits(self, truth: Field) -> bool:
        """Whether the predictions are of the same classes, or on the same scale."""
        widths = [len(column.positions) for column in self.roles.table.lists]
        classes = widths and truth.has_labels and not truth.holds_fractions
        if classes and 2 < len(truth.labels) <= max(widths):
            return True
        predictions = self.named_after(truth) or self.predictions
        if labels := [field for field in self.labels if field in predictions]:
            counts = [field for field in labels if field.profile.numeric and len(field.labels) > 2]
            on_scale = any(relations.tracks(truth, field) for field in counts)
            if on_scale or any(shares_classes(truth, field) for field in labels):
                return True
            if len(labels) == len(predictions) or truth.few_values:
                return False
        if truth.few_values and not truth.holds_fractions:
            scores = (read_name(f.name).scores or f.profile.within_unit for f in predictions)
            if len(truth.labels) == 2 or all(scores):
                return True
        return not predictions or any(relations.tracks(truth, field) for field in predictions)

    def _by_place(self) -> list[Field]:
        header, found = self.roles.table.header, []
        for field in self.others:
            after = field.place.position + 1
            name = name_key(header[after]) if after < len(header) else ""
            own = name != "label" or self.roles.field(after) in self.own_labels
            if name in TRUTH_STANDS_BEFORE and own and not describes_rows(field):
                found += [field] if any(beats_chance(f, field) for f in self.predictions) else []
        return found

    def _by_kind(self) -> list[Field]:
        """The one column of the same classes or scale as the predictions, if they follow it."""
        if self.of_ranking or len(self.plainly_named) > COLUMNS_TO_TRY:
            return []
        plain = [f for f in self.plainly_named if not read_name(f.name).names_method]
        plain = [f for f in plain if not (f.holds_numbers and relations.is_row_counter(f))]
        # The classes of a truth may head the columns of their probabilities.
        headed = [field for field in plain if self._heads_class_columns(field)]
        models = [f for f in self.labels or self.predictions if not read_name(f.name).qualified][:5]
        if not models and headed:
            return headed if len(headed) == 1 else []
        models = models or self._probabilities_named_after_methods()
        made = self.predictions or models
        alike = [f for f in plain if any(relations.could_be_truth_of(f, model) for model in models)]
        alike = [f for f in alike if self.predictions or relations.holds_labels(f)]
        alike = [f for f in alike if not any(_restates(f, model) for model in made)]
        alike = self._without_twins(alike)
        followed = [f for f in alike if any(relations.follows_closely(m, f) for m in models)]
        if len(followed) == 1 and (len(alike) == 1 or self._ends_the_features(followed[0], alike)):
            return followed
        if len(alike) != 1:
            return headed if len(headed) == 1 and not self.labels else []
        # With no other column to doubt, it is enough that predicted labels beat chance.
        alone = len(plain) == 1 or alike == headed or alike[0].holds_text
        return alike if alone and self.labels and self.clearly_predicted(alike) else []

    def _probabilities_named_after_methods(self) -> list[Field]:
        """Columns of probabilities such as `lgbm`, if no column is named as a prediction."""
        methods = (field for field in self.plainly_named if read_name(field.name).names_method)
        return [] if self.predictions else [*filter(relations.holds_probabilities, methods)][:5]

    def _ends_the_features(self, field: Field, alike: Sequence[Field]) -> bool:
        """Whether predictions were appended just after these classes, and follow no others."""
        first = min((model.place.position for model in self.predictions), default=0)
        if field.place.position != first - 1 or not relations.holds_labels(field):
            return False
        if self.clearly_predicted([other for other in alike if other != field]):
            return False
        # One of several dummies, such as `smoker_yes`, is a feature wherever it stands.
        subject = name_key(field.name).rpartition("_")[0]
        siblings = (name_key(f.name).rpartition("_")[0] for f in alike if f != field)
        return not (subject and subject in siblings)

    def _heads_class_columns(self, field: Field) -> bool:
        """Whether a column's classes name columns of probabilities, which suggests it is the truth.

        Classes of 0 and 1 prove nothing, and a column of the likeliest class is a prediction.
        """
        if not relations.holds_labels(field) or not (len(field.labels) > 2 or field.holds_text):
            return False
        groups = class_columns_of(self.roles, field)
        groups = [g for g in groups if any(map(relations.holds_probabilities, g.values()))]
        return bool(groups) and not all(relations.is_decided_by(field, group) for group in groups)

    def _restates_scores(self, field: Field) -> bool:
        """Whether a weakly named column is a score's cut, likeliest class or predicted label."""
        if not self._is_weakly_named(field) or self.labels:
            return False
        if groups := class_columns_of(self.roles, field):
            return any(relations.is_decided_by(field, group) for group in groups)
        if field.holds_fractions or not field.few_values:
            return False
        for scores in (other for other in self.predictions if other.holds_fractions):
            if relations.label_above_cut(field, scores) is not None:
                return True
            named = read_name(scores.name).scores and (len(field.labels) <= 2 or field.holds_text)
            # A Hugging Face pipeline writes its own `label` just before the score.
            before = self.roles.table.header[max(scores.place.position - 1, 0)]
            named = named and (before != "label" or before == field.name)
            if named and relations.could_be_confidence(scores, len(field.labels)):
                return True
        return False

    def _without_twins(self, rivals: list[Field]) -> list[Field]:
        """Of columns that say the same, the one that is spelt as the predictions are."""
        labels = self.labels if len(rivals) > 1 else []

        def standing(field: Field) -> tuple[bool, bool]:
            shares = any(shares_classes(field, predicted) for predicted in labels)
            name = read_name(field.name)
            return not shares, "twin" in name.kinds or bool(name.stem & RESCALED)

        kept: list[Field] = []
        for field in sorted(rivals[:COLUMNS_TO_TRY], key=standing):
            if not any(_say_the_same(field, other) for other in kept):
                kept.append(field)
        return kept

    def finds_models_for(self, truth: Field) -> bool:
        """Where no column is named as a prediction, whether this is more than a table of features.

        Some column must clearly beat chance, and all that would be models must look like models.
        Beside a weak name such as `target`, no column may look like a feature at all.
        """
        if self.predictions or self.of_ranking or self.roles.table.lists:
            return True
        if class_columns_of(self.roles, truth):
            return True
        self._refuse_label_in_a_predictions_place(truth)
        classes = _class_names(truth) if relations.holds_labels(truth) else None
        shortlist = choose_columns([f for f in self.others if f != truth], truth, classes)
        models = shortlist.fields
        if not models:
            return True

        def behaves(field: Field) -> bool:
            if read_name(field.name).names_method or field.holds_text:
                return True
            if relations.holds_labels(field) and truth.few_values:
                return beats_chance(field, truth)
            return relations.tracks(truth, field) or relations.holds_probabilities(field)

        features = any(why in BY_FORM for why in shortlist.left_out.values())
        plain = all(read_name(f.name).names_method or f.holds_text for f in models)
        if features and read_name(truth.name).kind != "truth" and not plain:
            return False
        return all(map(behaves, models)) and any(beats_chance(f, truth) for f in models)

    def _refuse_label_in_a_predictions_place(self, label: Field) -> None:
        """PyCaret 2 appends its prediction as `Label`. A swap would change most metrics."""
        roles, at = self.roles, label.place.position
        if label.name != "Label" or at != len(roles.table.header) - 1 or at - 1 not in roles.free:
            return
        before = roles.field(at - 1)
        if (label.holds_fractions or not before.holds_fractions) and beats_chance(label, before):
            raise InputError(
                f"{roles.table.name}: 'Label' could be the truth, or the prediction of "
                f"{quoted(before.name)}. Name both, with {Flag('--y-true')} and "
                f"{Flag('--y-pred')}. If PyCaret wrote it:",
                [["--y-true", before.name, "--y-pred", label.name]],
            )


def class_columns_of(roles: TableRoles, field: Field) -> list[dict[Key, Field]]:
    """The groups of columns that are named after all of this column's labels."""
    if field.holds_fractions or not field.has_labels:
        return []
    try:
        groups = find_class_columns(roles, _class_names(field)).values()
    except InputError:
        return []
    return [{key: roles.field(at) for key, at in g.items()} for g in groups if len(g) > 1]


def _class_names(field: Field) -> ClassNames:
    return ClassNames(field.first_spellings, truth=field)


def _picked(roles: TableRoles, names: list[str]) -> list[Field]:
    """The columns that a flag names. There are none yet if it names a model by its prefix."""
    try:
        return [*map(roles.field, roles.table.select(names, "", roles.reserved))]
    except InputError:
        return []


def _quantile_columns(roles: TableRoles, columns: Columns) -> tuple[list[Field], list[Field]]:
    """The columns of quantiles, and the middle one of each model that has no point prediction."""
    if columns.quantiles:
        from evalkit.reading.infer.quantile_names import stated_quantiles

        stated = _picked(roles, [*stated_quantiles(columns).values()])
        return stated, stated[len(stated) // 2 :][:1]
    if not may_have_quantiles(roles.table.header):
        return [], []
    from evalkit.reading.infer.quantiles import named_spreads

    models = [model for model in named_spreads(roles) if model.quantiles]
    # Named sets such as income_p25 and income_p75 may be features.
    own = (m for m in models if not (m.name or m.single) or read_name(m.name).names_method)
    middles = [m.spread_places[len(m.quantiles) // 2] for m in own if not m.single]
    places = [place for model in models for place in model.spread_places]
    return [roles.field(p.position) for p in places], [roles.field(p.position) for p in middles]


def _is_predicted_score(field: Field, header: Sequence[str]) -> bool:
    """Beside `predicted_score`, a `score` that is no probability is what was predicted."""
    name = read_name(field.name)
    if name.kinds != {"score"} or is_item_of_list(field.table, field.place.position):
        return False
    its_prediction = name._replace(kinds=name.kinds | {"prediction"})
    return its_prediction in map(read_name, header) and not field.profile.within_unit


def _is_about_a_prediction(field: Field) -> bool:
    """Whether a name is that of an error, a bound or a lag, such as `correct` or `lag_1`."""
    name = read_name(field.name)
    derived = name.kinds & {"error", "correct", "bound"} or name.stem & EARLIER
    return bool(derived)


def _is_model_of(field: Field, mark: Field) -> bool:
    name = read_name(field.name)
    if name.kind is not None:
        return False
    return name.names_method or bool(name.stem and name.stem < read_name(mark.name).stem)


def _is_number_named_gold(field: Field) -> bool:
    """Whether `gold` holds fractions, and so may be the metal's price and not a gold standard."""
    return name_key(field.name) == "gold" and field.holds_fractions


def _restates(field: Field, prediction: Field) -> bool:
    """Whether a column was made from a prediction: as its copy, or as a cut of it."""
    if prediction.holds_fractions and relations.holds_labels(field):
        return relations.label_above_cut(field, prediction) is not None
    return relations.is_copy_of(field, prediction) or _say_the_same(field, prediction)


def _say_the_same(field: Field, other: Field) -> bool:
    if not field.evidence.count(differing_rows, field.place, other.place):
        return True
    if read_name(field.name).stem & RESCALED and field.holds_fractions:
        return relations.is_copy_of(field, other)
    # Two columns of the same classes that are one to one but differ are each other's opposite.
    recoded = field.profile.numeric != other.profile.numeric
    return recoded and relations.are_twins(field, other)


_COLUMNS_TO_OFFER = 50
_MOST_WAYS = 5


def several_truths(search: TruthSearch, rivals: Sequence[Field], columns: Columns) -> InputError:
    ways_out = [["--y-true", rival.name] for rival in rivals[:_MOST_WAYS]]
    return InputError(
        f"{search.roles.table.name}: the truth could be any of "
        f"{listed(f.name for f in rivals)}, and they differ. Name one with {Flag('--y-true')}, "
        "or several for a mean over targets.",
        [*_flags_for_labels(search, rivals, columns), *ways_out],
    )


def no_truth(tables: Sequence[TableRoles], columns: Columns, needs: ReadRequirements) -> InputError:
    roles, fitting = tables[0], needs.fitting
    if roles.table.fixed_roles and "y_pred" in roles.table.header:
        return InputError(
            f"{roles.table.name} is a run, which holds no truth. Name its judgements with "
            f"{Flag('--truth')}.",
            [["--truth", "FILE"]],
        )
    or_file = f", or its file with {Flag('--truth')}" if columns.truth is None else ""
    way_out = f"Name the truth column with {Flag('--y-true')}{or_file}."
    ways_out = [["--y-true", "COLUMN"]]
    if sum(name_key(name).startswith("y_true_") for name in roles.table.header) > 1:
        way_out = f"For a truth column a label, pass {Flag('--y-true', quoted('y_true_*'))}."
        ways_out = [["--y-true", "y_true_*"]]
    elif columns.truth is not None and (named := _named_by_predictions(roles, tables[1])):
        names = [field.name for field in named]
        way_out = f"The predictions are named after {listed(names)}. If that is the truth:"
        ways_out = [["--y-true", ",".join(names)]]
    else:
        search = TruthSearch(roles, columns)
        if search.own_labels:
            return InputError(
                f"{roles.table.name} seems to hold no truth: {quoted(search.own_labels[0].name)} "
                "only restates the scores, so it is a prediction. Name the truth with "
                f"{Flag('--y-true')}, or its file with {Flag('--truth')}.",
                [["--truth", "FILE"]],
            )
        if likely := search.clearly_predicted(search.plainly_named)[:_MOST_WAYS]:
            way_out += f" The predictions follow {listed(f.name for f in likely)}."
            ways_out = [["--y-true", field.name] for field in likely]
        elif pair := _spelt_otherwise(search):
            ours, theirs = (f"{quoted(f.name)} has {listed(_spellings(f), 3)}" for f in pair)
            way_out += f" {ours}, but {theirs}. If those are the two, spell their classes alike."
        elif not search.predictions and (named := search.named_as_truth):
            way_out = (
                f"If {quoted(named[0].name)} is the truth, the other columns are not plainly its "
                f"predictions. Name it with {Flag('--y-true')}, and them with {Flag('--y-pred')}."
            )
            ways_out = [["--y-true", named[0].name, "--y-pred", "COLUMN"]]
            # The results of a language model often keep the gold answer beside the marks.
            values = _possible_values(roles) if named[0].holds_text and not fitting else []
            if columns.truth is None and values:
                way_out += f" If each example is scored already, pass {Flag('--value')}."
                ways_out.append(["--value", ",".join(values[:3])])
        elif columns.truth is None and (values := _possible_values(roles)):
            way_out += f" If each example is scored already, as in {listed(values, 3)}, "
            if fitting:
                way_out += "there is nothing to fit: `score` and `compare` take it with "
                way_out += f"{Flag('--value')}."
            else:
                way_out += f"pass {Flag('--value')}."
                # Values have none of the metrics that were asked for, so the line would not run.
                if not needs.metrics:
                    by_value = ["--value", ",".join(values[:3])]
                    ways_out.insert(len(ways_out) if search.predictions else 0, by_value)
    predictions = [name for name in roles.table.header if read_name(name).predicts]
    lacking = roles.table.lacks("y_true", "for the truth", way_out, never=predictions)
    return InputError(str(lacking), ways_out)


def _flags_for_labels(
    search: TruthSearch, truths: Sequence[Field], columns: Columns
) -> list[list[str]]:
    """Columns of 0 and 1 that have a prediction each may be the labels of one task."""
    if columns.y_pred or columns.proba or not all(truth.profile.zero_or_one for truth in truths):
        return []
    own = [search.named_after(truth) for truth in truths]
    own = [[field for field in fields if field.holds_fractions] or fields for fields in own]
    if any(len(fields) != 1 for fields in own) or len({fields[0] for fields in own}) < len(own):
        return []
    # Only so many columns were compared, so the list of labels could be incomplete.
    if len(truths) >= relations.COLUMNS_TO_TRY:
        return []
    predictions = ",".join(fields[0].name for fields in own)
    return [["--y-true", ",".join(truth.name for truth in truths), "--y-pred", predictions]]


def _spelt_otherwise(search: TruthSearch) -> tuple[Field, Field] | None:
    """A column that is named as a truth, and predicted labels that have none of its classes."""
    pairs = product(filter(relations.holds_labels, search.named_as_truth), search.labels)
    return next((pair for pair in pairs if not relations.shares_classes(*pair)), None)


def _spellings(field: Field) -> list[str]:
    return sorted(field.first_spellings.values())


def _named_by_predictions(solution: TableRoles, submission: TableRoles) -> list[Field]:
    """The column whose classes head the submission's columns, or else the targets that do."""
    fields = [f for f in map(solution.field, solution.free) if not looks_like_id(f.name)]
    if classes := [f for f in fields if f.holds_text and class_columns_of(submission, f)]:
        return classes if len(classes) == 1 else []
    given = [*map(submission.field, submission.free)]
    filled = {name_key(field.name) for field in given if field.holds_fractions}
    shared = [field for field in fields if name_key(field.name) in filled and field.holds_numbers]
    # Beside a prediction of another name, the shared columns are copies of features.
    copies = len(shared) < len(filled) or any(read_name(field.name).predicts for field in given)
    return [] if copies else shared


def _possible_values(roles: TableRoles) -> list[str]:
    """The columns that may hold a mark or a score for each example."""
    marks = {"true", "false", "pass", "fail", "passed", "failed", "yes", "no", "c", "i", "p", ""}
    first = roles.free[:_COLUMNS_TO_OFFER]
    fields = (roles.field(at) for at in first if not is_item_of_list(roles.table, at))
    return [
        field.name
        for field in fields
        if read_name(field.name).kind in (None, "score") and not looks_like_id(field.name)
        if any(map(str.isalpha, field.name)) and not FOLD_OR_TIME.fullmatch(name_key(field.name))
        if field.preview.numeric or {""} != {*map(str.casefold, field.preview.cells)} <= marks
    ]
