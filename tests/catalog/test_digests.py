import hashlib
import math
import random
import struct

import pytest
import rfc8785

from catalog.digests import digest_of

CHARACTERS = 'aZ1e.:,["\\/\x00\x08\x1f\x7f\xe9\u2028\ufb33\U0001f600'


def random_value(chance, depth=0):
    def text():
        return "".join(chance.choices(CHARACTERS, k=chance.randrange(4)))

    match chance.randrange(5 if depth > 2 else 7):
        case 0:
            return chance.choice([True, None, 0.0, -0.0, 2**53 - 1, chance.randrange(-9, 99)])
        case 1:
            return round(chance.uniform(-10, 10), chance.randrange(17)) * 10 ** chance.randint(
                -9, 23
            )
        case 2:
            [number] = struct.unpack("d", chance.randbytes(8))
            return number if math.isfinite(number) else 0.5
        case 3 | 4:
            return text()
        case 5:
            return [random_value(chance, depth + 1) for _ in range(chance.randrange(3))]
    return {text(): random_value(chance, depth + 1) for _ in range(chance.randrange(4))}


def test_every_digest_is_that_of_rfc_8785(fuzz_rounds):
    chance = random.Random(1)
    for _ in range(100 * fuzz_rounds):
        value = {"spec": random_value(chance)}
        assert digest_of(value)[7:] == hashlib.sha256(rfc8785.dumps(value)).hexdigest(), value


@pytest.mark.parametrize("value", [math.nan, math.inf, 2**53, -(2**53), "\ud800"], ids=ascii)
def test_what_rfc_8785_cannot_hold_has_no_digest(value):
    with pytest.raises(rfc8785.CanonicalizationError):
        digest_of({"spec": value})
