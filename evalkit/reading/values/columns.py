"""Which columns hold the values and the ids, and which way each value is better."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.flags import Flag
from evalkit.metrics import REGISTRY
from evalkit.options import Columns, Names, each, split_names
from evalkit.reading.evidence import Field
from evalkit.reading.infer.groups import FEWEST_GROUPS, count_values
from evalkit.reading.infer.stacks import named_like_models, surely_names_models
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.tables.names import name_key

_BETTER_LOWER = re.compile(
    r"(log)?loss(es)?|(error|err|cost|(run|wall)?time|duration)s?|(latenc|perplexit)(y|ies)"
    r"|wer|cer|ppl|nll|mae|r?mse|brier"
)
_FAULT = re.compile(
    r"\b(crps|ape|wmape|mdape|msle|kld?|fid|lpips|eer|ttft|ttfb|tpot|itl|bp[bcd]|nats|regret"
    r"|cross entropy|divergence|bits per \w+|hallucinat(ed|ions?)"
    r"|toxic(ity)?|harmful(ness)?|unsafe|jailbr(eak|oken)|violations?|fail(s|ed|ures?)?|wrong"
    r"|incorrect|invalid|crash(e[sd])?|timeouts?|timed out|retries|delay"
    r"|(edit|levenshtein|hamming|cosine|euclidean|wasserstein|hausdorff|chamfer) dist(ance)?)$"
    r"|^levenshtein$|(?<!tokens)(?<!per) ms$"
)
"""Better lower if it ends the name, as in `toxicity_rate` and not in `failures_fixed`."""
_HOW_MEASURED = re.compile(
    r"( (rate|ratio|count|score|prob|pct|percent|sum|total|mean|avg|median|max|p|s|val|test|dev))+$"
)
_MERITS = (
    *("acc", "correct", "pass", "passed", "success", "match", "similarity", "skill", "safety"),
    *("resistance", "robustness", "detection", "avoided", "handled", "recovered"),
)
_SPENT = re.compile(
    r"tokens|toks|(milli)?seconds|secs?|ms|millis|minutes|elapsed|usd|dollars|price"
)
_OF_SPENDING = re.compile(
    r"n|num|number|of|total|sum|mean|avg|average|usage|used|spent|taken|in|out|input|output|prompt"
    r"|completion|reasoning|thinking|generated|generation|gen|new|response|answer|inference|eval"
    r"|wall|clock|cpu|gpu|elapsed|metrics|stats|meta|metadata|details|count|length"
)
_OF_TIME = re.compile(r"s|(milli)?seconds?|secs?|ms|min(ute)?s?|hours?|usd|dollars?")
_NEGATED = re.compile(r"\b((no|non|not|without) \w+|neg .+|(on|in|within) time|\w+ free)\b")
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")

_QUESTION_IDS = (
    *("doc_id", "question_id", "problem_id", "task_id", "example_id", "prompt_id"),
    *("instance_id", "qid", "sample_id"),
)
"""What benchmarks call the id of a question. The earlier are the likelier."""
_MAY_NAME_KINDS = ("task_id", "prompt_id")


def named_values(roles: TableRoles, value: Names) -> list[str]:
    """The columns that --value names, as the table spells them."""
    found = roles.table.select(value, "--value", roles.reserved)
    if not found:
        raise InputError(f"{Flag('--value')} needs a column's name.")
    return [roles.table.header[at] for at in found]


def better_lower(names: Sequence[str], lower: Names | None) -> set[str]:
    """The values whose name says so, and those that --lower names."""
    found = set(filter(_says_lower, names))
    keys = {name: name_key(name) for name in names}
    for given in map(str, each(lower)):
        for pattern in [given] if name_key(given) in keys.values() else split_names(given):
            wanted = name_key(pattern)
            matches = {n for n, key in keys.items() if key == wanted or fnmatchcase(key, wanted)}
            if not matches:
                raise InputError(
                    f"{Flag('--lower')} names {quoted(pattern)}, which is not among the values, "
                    f"{listed(names)}.{suggestion(pattern, names)}"
                )
            found |= matches
    return found


def _says_lower(name: str) -> bool:
    """Whole words count, so `answer` has no wer. In `error_free` and `on_time`, 1 is good."""
    words = " ".join(_WORD.findall(name)).casefold()
    # In `accuracy_per_cost`, only the numerator says which way is better.
    what, _, per = (words := _NEGATED.sub("", words)).partition(" per ")
    if any(map(_BETTER_LOWER.fullmatch, what.split())) or _is_spending(what, per):
        return True
    # A number makes another word, as in `fp16`.
    spelt = " ".join(re.findall(r"[a-z]+\d*", name.casefold()))
    merits = (*_MERITS, *_metric_names("higher"))
    if any(f" {merit} " in f" {spelt} " for merit in merits):
        return False
    if _FAULT.search(_HOW_MEASURED.sub("", words if what.endswith("bits") else what)):
        return True
    ends = (f" {spelt}", f" {_HOW_MEASURED.sub('', spelt)}")
    return any(end.endswith(f" {metric}") for metric in _metric_names("lower") for end in ends)


def _metric_names(direction: str) -> list[str]:
    metrics = (metric for metric in REGISTRY.values() if metric.direction == direction)
    return [own.replace("_", " ") for metric in metrics for own in (metric.name, *metric.aliases)]


def _is_spending(what: str, per: str) -> bool:
    """Whether a name is a bare amount of tokens, time or money, as `correct_tokens` is not."""
    words = re.sub(r"\btoken (?=count|usage|length)", "tokens ", what).split()
    units = [word for word in words if _SPENT.fullmatch(word)]
    is_speed = bool({"tokens", "toks"} & {*units}) and any(map(_OF_TIME.fullmatch, [*words, per]))
    bare = all(word in units or _OF_SPENDING.fullmatch(word) for word in words)
    return bool(units) and bare and not is_speed


def assign_question_id(job: JobRoles, sampled: bool) -> None:
    """Without a column called id, one such as task_id names the questions."""
    if any(roles.ids for roles in job.all):
        return
    for positions in question_ids(job):
        if _names_questions(job.anchor.field(positions[0]), sampled):
            for roles, at in zip(job.all, positions, strict=True):
                roles.by_role["id"] = at
            return


def _names_questions(field: Field, sampled: bool) -> bool:
    """A few task_ids that repeat are kinds of question, unless a metric needs `sampled` ones."""
    name, rows = name_key(field.name), len(field.table)
    if name == "sample_id":
        # Where it repeats, it may as well number each question's samples.
        return field.evidence.ask(count_values, field.place) == rows
    if sampled or name not in _MAY_NAME_KINDS:
        return True
    return field.evidence.ask(count_values, field.place) >= min(FEWEST_GROUPS, rows)


def question_ids(job: JobRoles) -> Iterator[list[int]]:
    """For each usual name of a question's id that all tables have, its position in each."""
    for name in _QUESTION_IDS:
        found = ((roles, roles.table.find(name, as_typed=False)) for roles in job.all)
        positions = [at for roles, at in found if at is not None and at in roles.free]
        if len(positions) == len(job.all):
            yield positions


def stacked_models(job: JobRoles, columns: Columns, needs: ReadRequirements) -> str | None:
    """The column that names models in rows, whose answers must not be averaged as samples."""
    for roles in job.all:
        for field in named_like_models(roles, columns, needs):
            if not (ids := [*map(roles.place, roles.ids)]):
                is_llm = name_key(field.name) == "llm" and field.preview.wordy
                if is_llm or surely_names_models(field.name):
                    return field.name
                continue
            with_model = job.evidence.ask(count_values, *ids, field.place)
            if with_model > job.evidence.ask(count_values, *ids):
                return field.name
    return None
