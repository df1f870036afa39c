"""evalkit metrics"""

import evalkit
from evalkit.api.signatures import ListOptions
from evalkit.cli.output import Format, show
from evalkit.cli.streams import print_result


def metrics(options: ListOptions, out: Format) -> None:
    """List the metrics, with their direction, range and tasks.

    \b
    Examples:
      evalkit metrics --task ranking
    """
    from evalkit.report.layouts import document_of
    from evalkit.report.render.machine import to_csv, to_json
    from evalkit.report.render.markdown import to_markdown

    listing = evalkit.list_metrics(options.task)
    if out.name == "table":
        show(document_of(listing._findings()))
    elif out.name == "markdown":
        print_result(to_markdown(document_of(listing._findings())))
    elif out.name == "value":
        print_result("".join(f"{metric.name}\n" for metric in listing.metrics))
    else:
        print_result((to_json if out.name == "json" else to_csv)(listing.to_dict()))
