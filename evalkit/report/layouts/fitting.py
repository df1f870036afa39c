"""The layouts of the commands that fit steps."""

import math
from collections.abc import Iterator

from evalkit.findings import (
    BASELINE,
    BEST_SINGLE,
    CROSS_FITTED,
    IN_SAMPLE,
    INPUT,
    SELECTED,
    Comparison,
    Findings,
    Row,
)
from evalkit.report.cells import (
    bar,
    best_first,
    class_noun,
    count,
    decimals,
    extreme,
    marked,
    number,
    numeric,
    signed_bar,
    span,
    spreads,
    with_arrow,
)
from evalkit.report.document import Cell, TextTable
from evalkit.report.layouts.ensemble import (
    ablation,
    best_single_is_cut,
    effect_noun,
    effects_of,
    member_count,
    members,
    path,
)
from evalkit.report.layouts.many_classes import worst_classes
from evalkit.report.layouts.score import undefined_notes
from evalkit.report.layouts.shared import CellsByHeading, by_class, tabulate
from evalkit.report.steps import (
    describe_class_rule,
    describe_recipe,
    describe_steps,
    values_by_class,
)
from evalkit.sections import (
    Breaches,
    CoverageByClass,
    CoverageByPart,
    CoverageByPrediction,
    CoverageBySeries,
    CoverageByTarget,
    Folds,
    FoldScore,
    Ladder,
    PartCoverage,
    Reliability,
    StageScore,
)


def outcome(result: Findings) -> str:
    """The coverage and size of the regions, and those of any bounds that they repair."""
    basis, values = honest_basis(result), {(r.role, r.basis, r.metric): r for r in result.results}
    size = "set_size" if (SELECTED, basis, "set_size") in values else "width"

    def shown(role: str, basis: str, metric: str) -> str:
        return number(values[role, basis, metric].value)

    text = f"coverage {shown(SELECTED, basis, 'coverage')} {basis_name(result)}"
    if values[SELECTED, basis, size].value is None:
        text += ", some of which had too few rows to set a bound. The recipe's intervals have"
        basis, before = IN_SAMPLE, None
    else:
        text, before = text + ", with", values.get((BASELINE, basis, size))
    text += f" a mean {size} of {shown(SELECTED, basis, size)}."
    if before and (BASELINE, basis, "coverage") in values:
        covered = shown(BASELINE, basis, "coverage")
        text += f" Before: coverage {covered}, with a mean {size} of {number(before.value)}."
    return text


def title(result: Findings, section: CoverageByPart) -> str:
    return f"Coverage by {section.part}, {basis_name(result)}"


def by_part(result: Findings, section: CoverageByPart) -> TextTable:
    columns: CellsByHeading[PartCoverage] = {
        section.part: lambda entry: entry.label,
        "rows": lambda entry: entry.n,
        "coverage": lambda entry: entry.coverage,
        "set_size" if isinstance(section, CoverageByClass) else "width": lambda entry: entry.size,
    }
    if isinstance(section, CoverageByClass):
        return by_class(title(result, section), section.entries, columns, "coverage")
    entries = section.entries
    if isinstance(section, CoverageBySeries):
        entries = sorted(entries, key=lambda entry: entry.coverage or 0)
    return tabulate(title(result, section), entries, columns)


Layout = tuple[list[str], list[TextTable]]

_NO_USE = ("constant_rule", "inverted_scores")


def threshold(result: Findings) -> Layout:
    verdict = f"Use {describe_steps(result._steps, 50)}"
    if fields := values_by_class(result._steps):
        verdict = f"Use the {' and '.join(fields)} below"
    if any(notice.code in _NO_USE for notice in result.notices) and result.task != "multilabel":
        verdict = f"No useful rule: the search found {describe_steps(result._steps)}"
    lines = [verdict, *_outcome(result)]
    if (short := result.short_of_exact) is not None and math.isfinite(short):
        found = f"is {number(short)} short of" if short else "reaches"
        lines.append(f"In sample, {result.method} {found} the exact optimum.")
    return lines, [_methods(result), *_per_class(result), _folds(result)]


def calibrate(result: Findings) -> Layout:
    verdict = f"Use {describe_steps(result._steps)}"
    if only_adds_intervals(result):
        return [verdict], [_before_and_after(result)]
    if result.method == "none" and not coverage_of(result):
        verdict = "Leave the probabilities as they are"
    lines = [verdict, *_outcome(result), *worst_classes(result)]
    return lines, [_methods(result), _reliability(result), _folds(result)]


def _before_and_after(result: Findings) -> TextTable:
    """The metrics that were named, unless they are only those of the headline and the default."""
    rows = [row for row in result.results if row.basis == honest_basis(result)]
    before = {row.metric: row.value for row in rows if row.role == BASELINE}
    named = set(result._asked).difference(("rmse", "coverage", "width"))
    columns: CellsByHeading[Row] = {
        "metric": lambda row: with_arrow(row.metric, result.directions),
        "before": lambda row: numeric(number(before[row.metric]) if row.metric in before else ""),
        "after": lambda row: row.value,
    }
    shown = [row for row in rows if row.role == SELECTED and row.metric in named]
    return tabulate(basis_name(result).capitalize(), shown, columns)


def prune(result: Findings) -> Layout:
    effects = effects_of(result)
    blend = describe_steps(result._steps)
    if effect_noun(result) == "effect":
        blend = describe_recipe(result._steps, effects)
    verdict = f"Keep {len(effects)} of {member_count(result)}: {blend}"
    tables = [_methods(result), members(result), ablation(result), path(result), _folds(result)]
    return [verdict, *_outcome(result)], tables


def tune(result: Findings) -> Layout:
    # With a single stage, the ladder would only repeat the headline.
    ladder = [_ladder(result)] if len(result.entries(Ladder)) > 2 else []
    tables = [*ladder, _methods(result), members(result), ablation(result), *_per_class(result)]
    recipe = describe_recipe(result._steps, effects_of(result))
    return [*_outcome(result), f"Recipe: {recipe}."], tables


def worth_applying(result: Findings) -> bool:
    """Whether to point the user to `apply`."""
    return bool(result._steps) and not any(notice.code in _NO_USE for notice in result.notices)


def coverages_of(result: Findings) -> list[CoverageByPart]:
    return [each for each in result.sections if isinstance(each, CoverageByPart)]


def coverage_of(result: Findings) -> CoverageByPart | None:
    return next(iter(coverages_of(result)), None)


def only_adds_intervals(result: Findings) -> bool:
    """Whether `calibrate` gave intervals to numbers, which it otherwise leaves as they are."""
    return isinstance(coverage_of(result), CoverageByPrediction | CoverageByTarget)


def honest_basis(result: Findings) -> str:
    return CROSS_FITTED if result.entries(Folds) else IN_SAMPLE


def basis_name(result: Findings) -> str:
    return "on held-out folds" if result.entries(Folds) else "in sample"


def ranked_methods(result: Findings) -> list[Row]:
    """The first metric's honest values: the selected method's, then the others from the best."""
    (metric, direction), basis = result.first_metric, honest_basis(result)
    rows = [r for r in result.results if r.role != INPUT and (r.metric, r.basis) == (metric, basis)]
    if member_count(result) == 1:
        # The best of one model is that model, which the baseline already shows.
        rows = [r for r in rows if r.model != BEST_SINGLE]
    return sorted(best_first(rows, lambda r: r.value, direction), key=lambda r: r.role != SELECTED)


def rival_row(result: Findings) -> Row:
    """The one baseline of the text and the plots: the best single model, or else doing nothing."""
    rows = ranked_methods(result)
    singles = [row for row in rows if row.model == BEST_SINGLE and row.value is not None]
    return (singles or [row for row in rows if row.role == BASELINE])[0]


def rival_on_fold(fold: FoldScore) -> float | None:
    return fold.baseline if fold.best_single is None else fold.best_single


def _outcome(result: Findings) -> list[str]:
    """The value, and its gain over what a user would do instead."""
    selected, rival = ranked_methods(result)[0], rival_row(result)
    value = number(selected.value) + (f" (sd {sd})" if (sd := spreads(selected).get("sd")) else "")
    lines = [f"{selected.metric} {value} {basis_name(result)}, against {_rival(result, rival)}."]
    if broken := _broken(result, selected.role, selected.model):
        lines[0] += f" There it breaks {broken}."
    for gain in (*result.comparisons, result.against_best_single):
        if gain is None or gain.baseline != rival.model:
            continue
        if gain.low is not None:
            breaks = bool(_broken(result, rival.role, rival.model))
            loss = "The price of the constraint" if breaks else "A real loss"
            if _saves_best_single(result) and not breaks:
                loss = "Choosing anew in each fold did worse"
            lines.append(_gain(gain, loss, by_fold=bool(_by_fold_note(result))))
        elif gain.undefined and len(result._steps) > bool(coverage_of(result)):
            lines.append(f"No gain is claimed: {gain.undefined}.")
    if _saves_best_single(result) and _folds_chose_otherwise(result):
        lines.append(
            f"The recipe is just {result._best}, the best single member. "
            f"The {number(selected.value)} judges the search, which chose otherwise in some folds."
        )
    return lines


def _saves_best_single(result: Findings) -> bool:
    """Whether the fit on all rows came out as the best single member, unchanged."""
    if not result._steps or [*result._steps[0].member_weights] != [result._best]:
        return False
    first = result.first_metric[0], IN_SAMPLE
    rows = [row for row in result.results if (row.metric, row.basis) == first]
    ours = next(row.value for row in rows if row.role == SELECTED)
    return any(row.model == BEST_SINGLE and number(row.value) == number(ours) for row in rows)


def _folds_chose_otherwise(result: Findings) -> bool:
    return any(number(f.value) != number(f.best_single) for f in result.entries(Folds))


def _by_fold_note(result: Findings) -> list[str]:
    """Why the gain is not quite the difference of the two values, where it is not."""
    gain, ours, theirs = result.against_best_single, ranked_methods(result)[0], rival_row(result)
    if gain is None or gain.difference is None or ours.value is None or theirs.value is None:
        return []
    if (by_fold := number(ours.value - gain.difference)) == number(theirs.value):
        return []
    return [f"The gain is taken fold by fold, where the best single has {by_fold}."]


def _rival(result: Findings, row: Row) -> str:
    phrases = {
        "none": "before",
        "as given": "as given",
        "rounding": "by rounding",
        "mean": "for the mean of all" if member_count(result) > 1 else "as given",
        BEST_SINGLE: "for the best single member" + (f", {result._best}" if result._best else ""),
    }
    text = f"{number(row.value)} {phrases.get(row.model, f'for the {row.model}')}"
    broken = _broken(result, row.role, row.model)
    return f"{text} (which breaks {broken})" if broken else text


def _broken(result: Findings, role: str, name: str) -> str:
    """The constraints that a method does not meet, in words."""
    breaches = result.entries(Breaches)
    return " and ".join(each.rule for each in breaches if (each.role, each.model) == (role, name))


def _gain(gain: Comparison, loss: str, by_fold: bool) -> str:
    """Say the gain in words, because a signed number misleads where lower is better."""
    change, low, high = gain.difference or 0, gain.low or 0, gain.high or 0
    way = "lower" if change < 0 else "higher"
    if change < 0:
        low, high = 0 - high, 0 - low
    words = {"better": "A real gain", "worse": loss}.get(gain.verdict, "Within noise")
    moved = f"{way} by {number(abs(change))}" if change else "the same"
    moved += ", fold by fold" if by_fold else ""
    return f"{words}: {gain.metric} is {moved} (95% interval {span(low, high)})."


def _methods(result: Findings) -> TextTable:
    """Each method's honest values, with the flattering in-sample one beside the first."""
    basis, first = honest_basis(result), result.first_metric[0]
    fitted = [row for row in result.results if row.role != INPUT]
    values = {(row.role, row.model, row.metric, row.basis): row.value for row in fitted}
    methods = [(row.role, row.model) for row in ranked_methods(result)]
    columns = {"method": [Cell(method_name(result, *method)) for method in methods]}
    broken = {method: rules for method in methods if (rules := _broken(result, *method))}
    for metric, direction in result.directions.items():
        if any((*method, metric, basis) not in values for method in methods):
            continue
        honest = {method: values[*method, metric, basis] for method in methods}
        best = extreme((x for method, x in honest.items() if method not in broken), direction)
        best = best if result._metrics[metric].ranks else None
        columns[with_arrow(metric, result.directions)] = [
            marked(metric, x, None if method in broken else best) for method, x in honest.items()
        ]
        if metric == first and basis == CROSS_FITTED:
            flattering = (values[*method, metric, IN_SAMPLE] for method in methods)
            columns["in sample"] = [numeric(number(x), "faint") for x in flattering]
    notes = list(undefined_notes(fitted, lambda row: row.model)) + _by_fold_note(result)
    for method, rules in broken.items():
        notes.append(f"{method_name(result, *method)} breaks {rules} here, so it cannot be best.")
    if basis == CROSS_FITTED:
        notes.append(f"In sample: {first} on the rows that were fitted, which flatters the fit.")
    if any(gain.low != gain.high for gain in result.comparisons):
        notes.append("The gain's interval does not cover retraining the models.")
    if any(name == "auto" for _, name in methods):
        notes.append("auto takes the simplest method within a standard error of the best.")
    body = list(zip(*columns.values(), strict=True))
    return TextTable(basis_name(result).capitalize(), list(columns), body, notes)


def method_name(result: Findings, role: str, name: str) -> str:
    rival, chosen = rival_row(result), result.method
    mark = " (baseline)" if (role, name) == (rival.role, rival.model) else ""
    if role == BASELINE and name == "mean":
        return ("mean of all" if member_count(result) > 1 else "as given") + mark
    return f"{name}: {chosen}" if role == SELECTED and chosen != name else name + mark


def _per_class(result: Findings) -> Iterator[TextTable]:
    for step in result._steps:
        if not (fields := values_by_class([step])):
            continue
        columns = {class_noun(result): [Cell(label) for label in fields[step.kind]]}
        for name, values in fields.items():
            texts = _aligned([repr(float(value)) for value in values.values()])
            columns[name.removesuffix("s")] = [numeric(text) for text in texts]
        body = list(zip(*columns.values(), strict=True))
        rule = [] if result.task == "multilabel" else [describe_class_rule(step)]
        yield TextTable(step.kind.capitalize(), list(columns), body, rule)


def _aligned(texts: list[str]) -> list[str]:
    """Zeros at the end line up the decimal points, and change no value."""
    places = [None if "e" in text else len(text.partition(".")[2]) for text in texts]
    most = max(filter(None, places), default=0)
    return [text + "0" * (most - (n or most)) for text, n in zip(texts, places, strict=True)]


def _folds(result: Findings) -> TextTable:
    columns: CellsByHeading[FoldScore] = {
        "fold": lambda fold: fold.fold,
        "rows": lambda fold: fold.n,
        with_arrow(result.first_metric[0], result.directions): lambda fold: fold.value,
        "baseline": lambda fold: numeric(number(rival_on_fold(fold)), "faint"),
        "fitted without it": lambda fold: describe_steps(fold.steps, most=6),
    }
    return tabulate("Each fold, held out", result.entries(Folds), columns)


def _reliability(result: Findings) -> TextTable:
    """Each bin's figures before calibration, and beside them those after."""
    texts = {
        (b.low, b.high, b.stage): (
            count(round(b.n)),
            *(f"{rate:.{decimals(3)}f}" for rate in (b.predicted, b.observed)),
        )
        for b in result.entries(Reliability)
    }
    body = []
    for low, high in sorted({key[:2] for key in texts}):
        before, after = (texts.get((low, high, stage), ("",) * 3) for stage in Reliability.STAGES)
        body.append([Cell(f"{low:.1f}-{high:.1f}"), *map(numeric, before + after)])
    header = ["bin", "rows before", "predicted", "observed", "rows after", "predicted", "observed"]
    note = "When calibrated, predicted matches observed."
    if result.task not in ("binary", "multilabel"):
        note += " For several classes, of the top class."
    return TextTable("Reliability", header, body, [note])


def stage_name(result: Findings, stage: StageScore) -> str:
    if stage is not result.entries(Ladder)[0]:
        return f"+ {stage.stage}"
    return stage.stage if member_count(result) > 1 else "as given"


def _ladder(result: Findings) -> TextTable:
    metric, direction = result.first_metric
    stages, sign = result.entries(Ladder), 1 if direction == "higher" else -1
    gains = [sign * (stage.change or 0) for stage in stages]
    low, high = min(gains), max(gains)

    def gain_bar(stage: StageScore) -> Cell:
        gain = sign * (stage.change or 0)
        return signed_bar(gain, low, high, 11) if low < 0 else bar(gain / (high or 1))

    def change(stage: StageScore) -> Cell:
        gain = sign * (stage.change or 0)
        text = "" if stage.change is None else number(stage.change, "+")
        return numeric(text, "good" if gain > 0 else "bad" if gain < 0 else "faint")

    columns: CellsByHeading[StageScore] = {
        "stage": lambda stage: stage_name(result, stage),
        "method": lambda stage: stage.method,
        with_arrow(metric, result.directions): lambda stage: stage.value,
        "change": change,
        "": gain_bar,
    }
    notes = []
    if stages[-1].stage == "decide" and best_single_is_cut(result):
        notes.append(
            "The best single has a cut fitted for it. The blend gets one in the last stage."
        )
    if stages[-1].value != ranked_methods(result)[0].value:
        notes.append("The recipe does no more. Some folds did, and the headline counts them too.")
    return tabulate(f"What each stage added, {basis_name(result)}", stages, columns, notes)
