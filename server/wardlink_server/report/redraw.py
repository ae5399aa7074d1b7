"""The report, drawn again from a saved results.json."""

import json
from pathlib import Path

from wardlink_common.errors import WardlinkError
from wardlink_common.files import refuse_overwriting, write_atomically
from wardlink_server.report.page import render_report
from wardlink_server.results import FORMAT

MAX_BYTES = 2**28


def redraw_report(source: Path, out: Path | None = None, pseudonyms: bool = False) -> Path:
    """`source` is an output folder or its results.json. Returns the page's path."""
    path = source / "results.json" if source.is_dir() else source
    out = out or path.with_name("report-pseudonyms.html" if pseudonyms else "report.html")
    refuse_overwriting(out, [path, path.with_name("model.wardlink")])
    try:
        if path.stat().st_size > MAX_BYTES:
            raise WardlinkError(f"{path} is larger than 256 MB, which no study's results are.")
        results = json.loads(path.read_bytes())
        if results["format"] > FORMAT:
            raise WardlinkError(f"{path} was written by Wardlink {results['version']}. Upgrade to draw it.")
        page = render_report(results, pseudonyms).encode()
    except OSError as error:
        raise WardlinkError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise WardlinkError(f"{path} is not the results.json of a fitted or validated model, or is damaged.") from error
    write_atomically({out: page})
    return out
