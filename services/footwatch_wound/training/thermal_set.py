"""The plantar thermogram database of Hernandez-Contreras et al."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from footwatch_wound.thermal.reading import read_temperatures
from footwatch_wound.thermal.soles import Side, Sole, find_sole


@dataclass(frozen=True)
class Subject:
    diabetes: bool
    age: float
    soles: tuple[Sole, Sole]  # left, right
    published_tci: tuple[float, float]


def subjects(datasets: Path) -> list[Subject]:
    root = datasets / "thermograms"

    def sole(name: str, side: Side) -> Sole:
        [path] = root.glob(f"feet/{name}_?_{side[0].upper()}.csv*")
        return find_sole(read_temperatures(path.read_bytes()), side)

    sheets = pd.read_excel(
        root / "subjects.xlsx", sheet_name=None, header=None, skiprows=2, usecols="A,C,L,R"
    )
    rows = pd.concat(sheets.values()).dropna().to_numpy()
    return [
        Subject(
            name.startswith("DM"), age, (sole(name, "left"), sole(name, "right")), (left, right)
        )
        for name, age, right, left in rows
    ]
