"""Average files of predictions that have no truth."""

from evalkit.api.public import takes
from evalkit.api.signatures import BlendOptions
from evalkit.choices import one_of
from evalkit.evaluation.jobs.apply import Applied
from evalkit.evaluation.jobs.blend import SPACES, blend_files
from evalkit.options import Columns, FileFormat, part
from evalkit.reading.blend_files import read_blend_files
from evalkit.stats.gates import parse_amounts


@takes(BlendOptions)
def blend(options: BlendOptions) -> Applied:
    """Take the weighted mean of submissions, with rows matched by id and columns by name.

    `to_frame()` has the first one's header and order. Raises InputError on bad input.

    Example:
        >>> import evalkit
        >>> blended = evalkit.blend({"a": [0.0, 4.0], "b": [4.0, 8.0]}, weights={"a": 3, "b": 1})
        >>> blended.to_frame()["y_pred"].tolist()
        [1.0, 5.0]
    """
    space = one_of(options.space, SPACES, "--space")
    weights = parse_amounts(options.weights, "--weights", "a=3,b=1")
    columns = Columns(y_pred=options.y_pred, id=options.id)
    files = read_blend_files(options.predictions, columns, part(options, FileFormat))
    return blend_files(files, weights, space)
