//! Numbers of paths, which pass the range of `f64` in ordinary traces.
//!
//! Each exchange between two workers doubles the paths, so 1,100 exchanges make 2^1100 of them.

use std::ops::{Add, AddAssign};

const STEP: f64 = f64::from_bits((1023 + 256) << 52);

/// `value * 2^(256 * scale)`, where `value` is zero or from 1 up to 2^256.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Count {
    value: f64,
    scale: i64,
}

impl Count {
    pub const ZERO: Self = Self::new(0);
    pub const ONE: Self = Self::new(1);

    pub const fn new(count: u64) -> Self {
        Self { value: count as f64, scale: 0 }
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.value == 0.0
    }
}

impl Add for Count {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let Self { value, scale } = if self.scale == other.scale {
            Self { value: self.value + other.value, scale: self.scale }
        } else {
            let (high, low) = if self.scale > other.scale { (self, other) } else { (other, self) };
            let rest = if high.scale - low.scale == 1 { low.value / STEP } else { 0.0 };
            Self { value: high.value + rest, scale: high.scale }
        };
        if value < STEP {
            Self { value, scale }
        } else {
            Self { value: value / STEP, scale: scale + 1 }
        }
    }
}

impl AddAssign for Count {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Divides by one total many times.
pub(super) struct Total {
    inverse: f64,
    scale: i64,
}

impl Total {
    pub fn new(total: Count) -> Self {
        Self { inverse: 1.0 / total.value, scale: total.scale }
    }

    /// `before * after / total`, which must not be above 1.
    #[inline]
    pub fn share(&self, before: Count, after: Count) -> f64 {
        let value = before.value * after.value * self.inverse;
        match self.scale - before.scale - after.scale {
            0 => value,
            1 => value / STEP,
            2 => value / STEP / STEP,
            _ => 0.0,
        }
    }
}
