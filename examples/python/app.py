"""An extractor in Python, with no SDK: the WIT is the whole contract.

From this folder:

    pip install componentize-py
    componentize-py --wit-path ../../wit --world extractor componentize app -o app.wasm
    host plugin build --component app.wasm
    host plugin test --plugin csv-table.wasm
"""

import csv
import io
import json

from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import types


def line(cells: list[str]) -> str:
    escaped = (" ".join(cell.split()).replace("\\", "\\\\").replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(escaped)} |"


class Extract(exports.Extract):
    def extract(self, document: types.Document, options: str) -> types.Extraction:
        if not isinstance(document.body, types.Body_Text):
            message = f"{document.content_type} is not text"
            raise Err(types.Error(types.ErrorKind.UNSUPPORTED, message, None))
        rows = [row for row in csv.reader(io.StringIO(document.body.value, newline="")) if row]
        limit = json.loads(options)["rows"]
        width = max(map(len, rows), default=0)
        lines = [line(row + [""] * (width - len(row))) for row in rows[: limit + 1]]
        if lines:
            lines.insert(1, line(["---"] * width))
        left_out = len(rows) - 1 - limit
        warnings = [f"Rows left out: {left_out}. Raise `rows`."] if left_out > 0 else []
        return types.Extraction(["\n".join(lines)], "text/markdown", warnings, None)
