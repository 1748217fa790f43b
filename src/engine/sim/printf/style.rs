//! One conversion of C's `printf`, on Rust's correctly rounded formatting.

/// The most that a width or a precision can ask for.
const LONGEST: usize = 1024;

/// What stands between the `%` and the conversion's letter.
pub struct Style<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
}

impl Style<'_> {
    pub fn parse(options: &str) -> Style<'_> {
        let options = options.trim_end_matches(char::is_alphabetic);
        let sizes = options.trim_start_matches(['-', '+', ' ', '#', '0']);
        let number = |digits: &str| digits.parse().unwrap_or(0).min(LONGEST);
        let mut numbers = sizes.split('.').map(number);
        let flags = &options[..options.len() - sizes.len()];
        Style { flags, width: numbers.next().unwrap_or(0), precision: numbers.next() }
    }

    pub fn shown(&self, text: &str) -> String {
        text.chars().take(self.precision.unwrap_or(usize::MAX)).collect()
    }

    pub fn text(&self, text: &str) -> String {
        self.padded("", &self.shown(text), false)
    }

    pub fn signed(&self, value: i64) -> String {
        self.integer(self.sign(value < 0), &value.unsigned_abs().to_string())
    }

    pub fn unsigned(&self, value: u64, conversion: char) -> String {
        let (prefix, digits) = match conversion {
            'x' => ("0x", format!("{value:x}")),
            'X' => ("0X", format!("{value:X}")),
            'o' => ("0", format!("{value:o}")),
            _ => ("", value.to_string()),
        };
        self.integer(if self.flags.contains('#') && value != 0 { prefix } else { "" }, &digits)
    }

    pub fn float(&self, value: f64, conversion: char) -> String {
        let size = value.abs();
        let precision = self.precision.unwrap_or(6);
        let digits = match conversion.to_ascii_lowercase() {
            _ if !size.is_finite() => size.to_string().to_lowercase(),
            'f' => format!("{size:.precision$}"),
            'a' => self.hexadecimal(size),
            'e' => {
                let (mantissa, exponent) = scientific(size, precision);
                format!("{mantissa}e{exponent:+03}")
            }
            _ => self.compact(size, precision.max(1)),
        };
        let digits = if conversion.is_uppercase() { digits.to_uppercase() } else { digits };
        self.padded(self.sign(value.is_sign_negative()), &digits, size.is_finite())
    }

    /// `%a`: the bits of the significand, and a power of two.
    fn hexadecimal(&self, size: f64) -> String {
        const DIGITS: usize = 13;
        let biased = (size.to_bits() >> 52) as i32;
        let significand = size.to_bits() % (1 << 52) + (u64::from(biased > 0) << 52);
        let needed = DIGITS - (significand.trailing_zeros() as usize / 4).min(DIGITS);
        let precision = self.precision.unwrap_or(needed);
        let kept = precision.min(DIGITS);
        let unit = (1u64 << (4 * (DIGITS - kept))) as f64;
        let rounded = (significand as f64 / unit).round_ties_even() as u64;
        let digits = format!("{rounded:00$x}", kept + 1);
        let point = if precision > 0 { "." } else { "" };
        let exponent = if size == 0.0 { 0 } else { biased.max(1) - 1023 };
        format!("0x{}{point}{:0<precision$}p{exponent:+}", &digits[..1], &digits[1..])
    }

    /// `%g`: so many significant digits, with an exponent only if the number needs one.
    fn compact(&self, size: f64, significant: usize) -> String {
        let trimmed = |digits: String| match (digits.contains('.'), self.flags.contains('#')) {
            (true, false) => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            (false, true) => digits + ".",
            _ => digits,
        };
        let (mantissa, exponent) = scientific(size, significant - 1);
        match usize::try_from(significant as i32 - 1 - exponent) {
            Ok(decimals) if exponent >= -4 => trimmed(format!("{size:.decimals$}")),
            _ => format!("{}e{exponent:+03}", trimmed(mantissa)),
        }
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        let asked = ["+", " "].into_iter().find(|sign| self.flags.contains(sign));
        if is_negative { "-" } else { asked.unwrap_or_default() }
    }

    fn integer(&self, prefix: &str, digits: &str) -> String {
        let least = self.precision.unwrap_or(0);
        self.padded(prefix, &format!("{digits:0>least$}"), self.precision.is_none())
    }

    fn padded(&self, prefix: &str, body: &str, allows_zeros: bool) -> String {
        let gap = self.width.saturating_sub(prefix.len() + body.len());
        if self.flags.contains('-') {
            format!("{prefix}{body}{}", " ".repeat(gap))
        } else if self.flags.contains('0') && allows_zeros {
            format!("{prefix}{}{body}", "0".repeat(gap))
        } else {
            format!("{}{prefix}{body}", " ".repeat(gap))
        }
    }
}

/// A finite number's digits, and its power of ten.
fn scientific(size: f64, decimals: usize) -> (String, i32) {
    let text = format!("{size:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').expect("that format has an exponent");
    (mantissa.to_owned(), exponent.parse().expect("an exponent is an integer"))
}
