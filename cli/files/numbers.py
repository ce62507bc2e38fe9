"""Numbers that a file holds as text."""

import re
from collections.abc import Iterable

from mc3d.cli.files.cells import Converted
from mc3d.cli.files.fields import shown
from mc3d.cli.files.source import DecimalMark

NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
THOUSANDS_OR_DECIMAL = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
SIGNS: dict[DecimalMark, str] = {"point": ".", "comma": ","}


class Numbers:
    """Reads 1,500 and 1.500 only where the user or the file's other numbers say what the sign in them marks."""

    def __init__(self, cells: Iterable[str], stated: DecimalMark | None) -> None:
        written = [cell.strip() for cell in cells if not isinstance(cell, Converted)]
        clear = [cell for cell in written if not THOUSANDS_OR_DECIMAL.fullmatch(cell)]
        self._stated = stated and SIGNS[stated]
        if self._stated:
            self._doubtful = ""
        elif not any("," in cell for cell in clear):
            self._doubtful = ","
        else:
            self._doubtful = ".," if any("." in cell for cell in clear) else "."

    def read(self, cell: str) -> float:
        if isinstance(cell, Converted) and cell.number is not None:
            return cell.number
        plain = cell.strip().replace("−", "-")
        if plain.startswith("="):
            raise ValueError("it is a formula with no saved result. Open the file in a spreadsheet, and save it.")
        if not NUMBER.fullmatch(plain):
            raise ValueError(f'"{shown(cell)}" is not a plain number. Write it like -0.25, with no unit or grouping.')
        if THOUSANDS_OR_DECIMAL.fullmatch(plain):
            sign = plain[-4]
            if sign in self._doubtful:
                raise ValueError(
                    f'the {"comma" if sign == "," else "point"} in "{cell}" could mark decimals or thousands. '
                    "Pass --decimal-mark point or --decimal-mark comma."
                )
            if self._stated not in (None, sign):
                plain = plain.replace(sign, "")
        return float(plain.replace(",", "."))
