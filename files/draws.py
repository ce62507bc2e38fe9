"""Random numbers that come out the same for the same rows, on any machine and in any order."""

import hashlib


def seeded_draw(seed: int, *names: object) -> int:
    """Return a random 63-bit number that depends only on the seed and the names."""
    return int.from_bytes(hashlib.sha256(ascii((seed, *names)).encode()).digest()[:8]) >> 1
