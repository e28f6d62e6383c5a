"""Binary floating-point formats: exact conversion between numbers, bits and text."""

from __future__ import annotations

import math
from struct import Struct
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from fractions import Fraction

Specials = Literal["ieee", "all-ones-nan", "negative-zero-nan", "none"]


class FloatFormat(NamedTuple):
    exponent_bits: int
    fraction_bits: int
    bias: int
    specials: Specials = "ieee"
    signed: bool = True
    stores_leading_bit: bool = False

    @property
    def width(self) -> int:
        return self.signed + self.exponent_bits + self.stores_leading_bit + self.fraction_bits

    @property
    def sign_bit(self) -> int:
        return self.signed << (self.width - 1)

    @property
    def _exponent_shift(self) -> int:
        return self.fraction_bits + self.stores_leading_bit

    @property
    def _infinity(self) -> int:
        exponent = ((1 << self.exponent_bits) - 1) << self._exponent_shift
        return exponent | self.stores_leading_bit << self.fraction_bits

    @property
    def _largest(self) -> int:
        """The bits of the largest finite number."""
        if self.specials == "ieee":
            return (self._infinity >> self._exponent_shift << self._exponent_shift) - 1
        return (1 << (self.width - self.signed)) - 1 - (self.specials == "all-ones-nan")

    @property
    def _nan(self) -> int:
        if self.specials == "ieee":
            return self._infinity | 1 << (self.fraction_bits - 1)
        if self.specials == "negative-zero-nan":
            return self.sign_bit
        return self._largest + 1 if self.specials == "all-ones-nan" else 0

    def is_finite(self, bits: int) -> bool:
        if self.specials == "negative-zero-nan":
            return bits != self.sign_bit
        return bits & ~self.sign_bit <= self._largest

    def is_normal(self, bits: int) -> bool:
        return self.is_finite(bits) and bool(self._magnitude(bits)[0] >> self.fraction_bits)

    def holds(self, other: FloatFormat) -> bool:
        """Whether every value of the other format is also one of this."""
        extremes = other.decode(other._largest), other.decode(1)
        has_range = all(self.decode(self.encode(number)) == number for number in extremes)
        has_specials = self.specials == "ieee" or other.specials == "none"
        return has_range and has_specials and self.fraction_bits >= other.fraction_bits

    def quieted(self, bits: int) -> int:
        """A signalling NaN made quiet. Any other number stays as it is."""
        is_nan = self.specials == "ieee" and bits & ~self.sign_bit > self._infinity
        return bits | self._nan if is_nan else bits

    def with_sign(self, bits: int, negative: bool) -> int | None:
        """None if the format has no negative numbers."""
        if negative and not self.signed:
            return None
        if self.specials == "negative-zero-nan" and not bits & ~self.sign_bit:
            return bits
        return bits | self.sign_bit if negative else bits & ~self.sign_bit

    def ratio(self, bits: int) -> tuple[int, int]:
        """A finite number's numerator and denominator."""
        significand, power = self._magnitude(bits)
        top = -significand if bits & self.sign_bit else significand
        return top << max(power, 0), 1 << max(-power, 0)

    def _magnitude(self, bits: int) -> tuple[int, int]:
        """`(m, e)` such that the finite number's absolute value is `m * 2**e`."""
        exponent = (bits & ~self.sign_bit) >> self._exponent_shift
        significand = bits & ((1 << self.fraction_bits) - 1)
        if exponent or not self.fraction_bits:
            return significand | 1 << self.fraction_bits, exponent - self.bias - self.fraction_bits
        return significand, 1 - self.bias - self.fraction_bits

    def decode(self, bits: int) -> float:
        """The nearest Python float: exact for every format up to f64."""
        if native := _NATIVE.get(self):
            value: float = native.unpack(bits.to_bytes(native.size, "little"))[0]
            return value
        if not self.is_finite(bits):
            infinite = self.specials == "ieee" and bits & ~self.sign_bit == self._infinity
            value = math.inf if infinite else math.nan
        else:
            try:
                value = math.ldexp(*self._magnitude(bits))
            except OverflowError:
                value = math.inf
        return -value if bits & self.sign_bit else value

    def encode(self, value: float | Fraction) -> int:
        """The bits of the nearest number, ties to even. An int or a fraction is rounded once."""
        if not isinstance(value, float):
            if value < 0 and not self.signed:
                return self._nan
            return self.encode_ratio(abs(value.numerator), value.denominator, value < 0)
        negative = math.copysign(1, value) < 0
        if math.isnan(value):
            return self._nan | (self.sign_bit if negative else 0)
        if math.isinf(value):
            return self._overflow(negative)
        if native := _NATIVE.get(self):
            try:
                return int.from_bytes(native.pack(value), "little")
            except OverflowError:
                return self._overflow(negative)
        return self.encode_ratio(*abs(value).as_integer_ratio(), negative)

    def _overflow(self, negative: bool) -> int:
        bits = {"ieee": self._infinity, "none": self._largest}.get(self.specials, self._nan)
        return bits | (self.sign_bit if negative else 0)

    def encode_ratio(self, top: int, bottom: int, negative: bool) -> int:
        lowest = (1 if self.fraction_bits else 0) - self.bias
        power = top.bit_length() - bottom.bit_length()
        if top << max(-power, 0) < bottom << max(power, 0):
            power -= 1
        power = max(power, lowest) if top else lowest
        shift = self.fraction_bits - power
        top, bottom = top << max(shift, 0), bottom << max(-shift, 0)
        significand, rest = divmod(top, bottom)
        significand += 2 * rest + (significand & 1) > bottom
        # The leading bit adds one to the exponent field, which is what a carry needs too.
        bits = max(0, ((power + self.bias - 1) << self.fraction_bits) + significand)
        if self.stores_leading_bit and (exponent := bits >> self.fraction_bits):
            bits += (exponent + 1) << self.fraction_bits
        if bits > self._largest:
            return self._overflow(negative)
        keeps_sign = bits or self.specials != "negative-zero-nan"
        return bits | (self.sign_bit if negative and keeps_sign else 0)

    def spell(self, bits: int) -> str:
        """Six digits if they read back exactly, else all that the format needs, else hex."""
        # A decimal literal is read as an f64, so it cannot give every f80 or f128.
        if not self.is_finite(bits) or (self.width > 64 and self.encode(self.decode(bits)) != bits):
            return f"0x{bits:X}"
        sign = "-" if bits & self.sign_bit else ""
        significand, power = self._magnitude(bits)
        if not significand:
            return f"{sign}0.000000e+00"
        digits, tens = _decimal(significand, power, 6)
        ratio = int(digits) * 10 ** max(tens, 0), 10 ** max(-tens, 0)
        if self.encode_ratio(*ratio, bool(sign)) == bits:
            return f"{sign}{digits[0]}.{digits[1:]:0<6}e{tens + len(digits) - 1:+03}"
        precision = 2 + (self.fraction_bits + 1) * 59 // 196
        digits, tens = _decimal(significand, power, precision)
        leading = tens + len(digits) - 1
        if tens > 3 or leading >= precision or leading < -3:
            return f"{sign}{digits[0]}.{digits[1:] or 0}E{leading:+}"
        if tens >= 0:
            return f"0x{bits:X}"  # With no point, the digits would read back as an integer.
        digits = digits.rjust(1 - tens, "0")
        return f"{sign}{digits[:tens]}.{digits[tens:]}"


def _decimal(significand: int, power: int, precision: int) -> tuple[str, int]:
    """`significand * 2**power` as digits and a power of ten, rounded the way LLVM prints."""
    zeros = (significand & -significand).bit_length() - 1
    significand, power = significand >> zeros, power + zeros
    number, tens = (significand << power, 0) if power >= 0 else (significand * 5**-power, power)
    # LLVM first truncates by an estimate of the spare digits, and only then rounds half up.
    spare = max(0, number.bit_length() - (precision * 196 + 58) // 59) * 59 // 196
    number, tens = number // 10**spare, tens + spare
    if (extra := len(str(number)) - precision) > 0:
        number, tens = (number // 10 ** (extra - 1) + 5) // 10, tens + extra
    digits = str(number).rstrip("0")
    return digits, tens + len(str(number)) - len(digits)


FORMATS = {
    "f16": FloatFormat(5, 10, 15),
    "bf16": FloatFormat(8, 7, 127),
    "tf32": FloatFormat(8, 10, 127),
    "f32": FloatFormat(8, 23, 127),
    "f64": FloatFormat(11, 52, 1023),
    "f80": FloatFormat(15, 63, 16383, stores_leading_bit=True),
    "f128": FloatFormat(15, 112, 16383),
    "f8E5M2": FloatFormat(5, 2, 15),
    "f8E4M3": FloatFormat(4, 3, 7),
    "f8E3M4": FloatFormat(3, 4, 3),
    "f8E4M3FN": FloatFormat(4, 3, 7, "all-ones-nan"),
    "f8E5M2FNUZ": FloatFormat(5, 2, 16, "negative-zero-nan"),
    "f8E4M3FNUZ": FloatFormat(4, 3, 8, "negative-zero-nan"),
    "f8E4M3B11FNUZ": FloatFormat(4, 3, 11, "negative-zero-nan"),
    "f8E8M0FNU": FloatFormat(8, 0, 127, "all-ones-nan", signed=False),
    "f6E2M3FN": FloatFormat(2, 3, 1, "none"),
    "f6E3M2FN": FloatFormat(3, 2, 3, "none"),
    "f4E2M1FN": FloatFormat(2, 1, 1, "none"),
}
_NATIVE = {FORMATS["f16"]: Struct("<e"), FORMATS["f32"]: Struct("<f"), FORMATS["f64"]: Struct("<d")}
