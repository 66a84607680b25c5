//! Powers of two, by which floats are scaled without changing a digit.

/// 2 to the power of `exponent`, or the nearest power that is a normal number.
#[inline(always)]
pub(crate) const fn power_of_two(exponent: i32) -> f64 {
    let biased = match exponent {
        ..-1022 => 1,
        1024.. => 2046,
        normal => normal + 1023,
    };
    f64::from_bits((biased as u64) << 52)
}

/// ⌊log₂ |`value`|⌋ of a normal number.
pub(crate) fn exponent_of(value: f64) -> i32 {
    (value.abs().to_bits() >> 52) as i32 - 1023
}
