"""The kinds of value that settings take, beyond plain numbers and strings."""

import ipaddress
import re
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

SQLITE_PREFIX = "sqlite:///"
SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
LONGEST_DURATION = 3650 * SECONDS["d"]


class Address(NamedTuple):
    host: str
    port: int

    @property
    def url(self) -> str:
        return f"http://[{self.host}]:{self.port}" if ":" in self.host else f"http://{self.host}:{self.port}"


def parse_address(text: str) -> Address:
    host, _, port = text.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 65_536):
        raise ValueError("must be a host and a port, such as 127.0.0.1:8750")
    host = "127.0.0.1" if host == "localhost" else host.strip("[]")
    try:
        loopback = ipaddress.ip_address(host).is_loopback
    except ValueError:
        loopback = False
    if not loopback:
        raise ValueError("must be a loopback address, such as 127.0.0.1:8750: mc3d has no authentication")
    return Address(host, int(port))


def _checked_address(text: str) -> str:
    parse_address(text)
    return text


def _checked_store(url: str) -> str:
    if not url.startswith(SQLITE_PREFIX) or url.removeprefix(SQLITE_PREFIX) in ("", ":memory:"):
        raise ValueError("must be a SQLite file, such as sqlite:///mc3d.db or sqlite:////var/lib/mc3d/mc3d.db")
    return url


def to_seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    part = rf"(\d+(?:\.\d+)?)\s*({'|'.join(SECONDS)})\s*"
    if not re.fullmatch(f"(?:{part})+", value):
        raise ValueError("must be a duration, such as 30s, 5m, 12h or 14d")
    return sum(float(amount) * SECONDS[unit] for amount, unit in re.findall(part, value))


def _drift_threshold(value: object) -> float | str:
    if value == "auto":
        return "auto"
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < float("inf"):
        raise ValueError("must be auto, or a number above 0")
    return float(value)


def _refresh_every(value: object) -> int | str:
    if value is False or value == "off":  # YAML reads a bare off as false.
        return "off"
    if value == "auto":
        return "auto"
    if type(value) is not int or value < 1:
        raise ValueError("must be auto, off, or a number of labels")
    return value


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w./-]{0,99}", name):
        raise ValueError("must be up to 100 letters, digits and . _ / -")
    return name


def _checked_device(device: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise ValueError("must be auto, cpu, mps, cuda or cuda:N")
    return device


Listen = Annotated[str, AfterValidator(_checked_address)]
StoreUrl = Annotated[str, AfterValidator(_checked_store)]
Duration = Annotated[float, Field(gt=0, le=LONGEST_DURATION), BeforeValidator(to_seconds)]
DriftThreshold = Annotated[float | Literal["auto"], PlainValidator(_drift_threshold)]
RefreshEvery = Annotated[int | Literal["auto", "off"], PlainValidator(_refresh_every)]
Name = Annotated[str, AfterValidator(_checked_name)]
Device = Annotated[str, AfterValidator(_checked_device)]
Text = Annotated[str, Field(strict=False, coerce_numbers_to_str=True)]
