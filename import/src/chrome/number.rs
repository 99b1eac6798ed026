//! Microseconds as decimal text. A float cannot hold today's time to the nanosecond.

/// The most nanoseconds from zero, either way, so that the sum of any two fits.
const LIMIT: i128 = 1 << 62;

/// `text` in nanoseconds, rounded to the nearest. It may be quoted, and may have an exponent.
pub fn nanoseconds(text: &str) -> Option<i64> {
    let text = text.trim_matches('"');
    let (negative, text) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
    let (mut value, mut exponent, mut digits, mut fraction) = (0i128, 3i32, false, false);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'0'..=b'9' if value < 1 << 100 => {
                value = value * 10 + i128::from(byte - b'0');
                exponent -= i32::from(fraction);
                digits = true;
            }
            b'0'..=b'9' => exponent += i32::from(!fraction),
            b'.' if !fraction => fraction = true,
            b'e' | b'E' => {
                exponent = exponent.checked_add(text[index + 1..].parse().ok()?)?;
                break;
            }
            _ => return None,
        }
    }
    let value = match (exponent, 10i128.checked_pow(exponent.unsigned_abs())) {
        (0.., scale) => value.checked_mul(scale?)?,
        (_, Some(scale)) => (value + scale / 2) / scale,
        (_, None) => 0,
    };
    (digits && value < LIMIT).then_some(if negative { -value } else { value } as i64)
}

#[cfg(test)]
mod tests {
    use super::nanoseconds;

    #[test]
    fn decimal_text_is_exact() {
        for (text, expected) in [
            ("1712195495519689.047", Some(1_712_195_495_519_689_047)),
            ("273.9429473876953", Some(273_943)),
            ("\"12\"", Some(12_000)),
            ("-1.5", Some(-1_500)),
            ("1.5e+3", Some(1_500_000)),
            ("1E-3", Some(1)),
            ("1e-999", Some(0)),
            ("1e999", None),
            ("1712195495519689047", None),
            ("\"\"", None),
            ("true", None),
        ] {
            assert_eq!(nanoseconds(text), expected, "{text}");
        }
    }
}
