"""A site's tables, opened: one row of the main table for each row of the study, and others joined to it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from wardlink_client.tables.joins import JoinedTable
from wardlink_client.tables.labels import read_ids
from wardlink_client.tables.mapping import Format, Join, MappingFile
from wardlink_client.tables.reading import TableSource, read_table
from wardlink_client.tables.table import Table
from wardlink_common.arrays import Integers
from wardlink_common.errors import DataError
from wardlink_common.study import Study
from wardlink_common.study.section import load_section


@dataclass(frozen=True)
class Export:
    label: str
    main: Table
    folder: Path
    mapping: MappingFile = field(default_factory=lambda: MappingFile(table=""))
    joined: tuple[JoinedTable, ...] = ()
    whole: bool = True
    """False for a simulated site that has only some of the export's rows."""

    def part(self, rows: Integers, label: str) -> "Export":
        main = replace(self.main.take(rows), label=self.main.label.replace(self.label, label, 1))
        return replace(self, label=label, main=main, whole=False)

    def read_table(self, path: Path) -> Table:
        """Another file that is written as the site's tables are."""
        stated = Format(decimal=self.mapping.decimal, dates=self.mapping.dates, encoding=self.mapping.encoding)
        return read_table(path, f"{self.label}, {path.name}", stated)


def open_export(source: TableSource, study: Study, label: str) -> Export:
    """`source` is a table, or the path of a mapping file."""
    wanted = [study.id, study.outcome.event, study.outcome.time or study.id, *study.features]
    if isinstance(source, pd.DataFrame):
        return Export(label, read_table(source, label), Path())
    path = Path(source)
    if path.suffix.lower() != ".toml":
        return Export(label, read_table(path, label, wanted=wanted), path.parent)

    mapping = load_section(MappingFile, path)
    wanted += [name for entry in mapping.columns.values() for name in entry.column]
    main = read_table(path.parent / mapping.table, f"{label}, {mapping.table}", mapping, wanted)
    id_column = (mapping.entry(study.id).column or (study.id,))[0]
    inherited = {key: value for key in ("encoding", "decimal", "dates") if (value := getattr(mapping, key))}
    joined = []
    for join in (Join(), *mapping.join) if mapping.repeated else mapping.join:
        on = join.on or id_column
        table = main
        if join.table is not None:
            stated = join.model_copy(update={key: value for key, value in inherited.items() if not getattr(join, key)})
            names = [name for name in (on, join.time, join.variable, join.value) if name]
            table = read_table(path.parent / join.table, f"{label}, {join.table}", stated, [*wanted, *names])
        elif not mapping.repeated:
            raise DataError(f"{path}: a [[join]] needs 'table', unless the main table has repeated = true.")
        joined.append(JoinedTable(table, join, on, join.to or (on if main.has(on) else id_column)))
    if mapping.repeated:
        main = main.take(np.sort(np.unique(np.array(read_ids(main.column(id_column)), str), return_index=True)[1]))
    return Export(label, main, path.parent, mapping, tuple(joined))
