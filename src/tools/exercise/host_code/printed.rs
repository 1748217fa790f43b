//! Reads a program's result from the end of what its `main` printed.

use crate::base::value::{Column, Type, Value};
use crate::base::words::{counted, plain};
use crate::reduction::Answer;

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let is_separator = |symbol: char| symbol.is_whitespace() || ",;:=()[]".contains(symbol);
    text.split(is_separator).filter(|word| !word.is_empty())
}

/// The last `numbers` in `stdout`, or with no such count, all its words.
pub fn result(stdout: &str, numbers: Option<usize>) -> Vec<String> {
    let kept = words(stdout).filter(|word| numbers.is_none() || word.parse::<f64>().is_ok());
    let mut last: Vec<_> =
        kept.rev().take(numbers.unwrap_or(usize::MAX)).map(String::from).collect();
    last.reverse();
    last
}

/// The last numbers in `stdout`, as an answer like `wanted`. The program had them as `printed`.
pub fn answer(stdout: &str, wanted: &Answer, printed: Type) -> Result<Answer, String> {
    let ty = wanted.values.ty;
    let value = |word: &str| match word.parse::<i128>() {
        Ok(whole) if !ty.is_float() => {
            let typed = Value::from_bits(ty, whole as u64);
            Some(if typed.to_integer() == Some(whole) {
                typed
            } else {
                Value::cast(whole as f64, ty)
            })
        }
        // Nine digits name a float, but as a double they are only near it.
        _ => word.parse().ok().map(|number| match printed {
            Type::F32 => Value::cast(f64::from(number as f32), ty),
            _ => Value::cast(number, ty),
        }),
    };
    let len = wanted.values.len();
    let last: Vec<Value> = words(stdout).rev().filter_map(value).take(len).collect();
    if last.len() < len {
        let count = counted(last.len(), "number");
        return Err(format!("the program printed {count}, and the result has {len}"));
    }
    Ok(Answer { values: Column::new(ty, last.into_iter().rev()), shape: wanted.shape.clone() })
}

/// How the end of `stdout` differs from `expected`, if it does. Whole numbers must match exactly.
pub fn difference(stdout: &str, expected: &str, tolerance: f64) -> Option<String> {
    let expected: Vec<&str> = words(expected).collect();
    let mut got: Vec<&str> = words(stdout).rev().take(expected.len()).collect();
    got.reverse();
    if got.len() < expected.len() {
        let printed = counted(got.len(), "word");
        return Some(format!("the program printed {printed}, and should print {}", expected.len()));
    }
    // Where terms cancel, a result's rounding error goes by the size of its neighbours.
    let is_whole = |word: &str| word.parse::<i128>().is_ok();
    let fractions = expected.iter().filter(|word| !is_whole(word));
    let sizes: Vec<f64> = fractions.filter_map(|word| word.parse().ok().map(f64::abs)).collect();
    let typical =
        sizes.iter().filter(|size| size.is_finite()).sum::<f64>() / sizes.len().max(1) as f64;
    let agree = |got: &str, wanted: &str| match (got.parse::<f64>(), wanted.parse::<f64>()) {
        _ if is_whole(got) && is_whole(wanted) => got.parse::<i128>() == wanted.parse(),
        (Ok(got), Ok(wanted)) if wanted.is_finite() => {
            (got - wanted).abs() <= tolerance * wanted.abs().max(typical)
        }
        (Ok(got), Ok(wanted)) if wanted.is_nan() => got.is_nan(),
        _ => got == wanted,
    };
    let at = (0..got.len()).find(|&at| !agree(got[at], expected[at]))?;
    let [got, wanted] =
        [got[at], expected[at]].map(|word| plain(word).chars().take(40).collect::<String>());
    Some(format!(
        "the program printed `{got}` where it should print `{wanted}`, as word {}",
        at + 1
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_is_the_last_number() {
        let wanted = Answer::from(0i64);
        let read = answer("debug 1\nsum = 9007199254740993\n", &wanted, Type::I64);
        assert_eq!(read, Ok(Answer::from(9007199254740993i64)));
        assert!(answer("PASSED\n", &wanted, Type::I64).unwrap_err().contains("0 numbers"));
    }

    #[test]
    fn nine_digits_are_read_as_the_float_that_they_name() {
        let wanted = Answer::from(124732.6875f64);
        assert_eq!(answer("124732.688", &wanted, Type::F32), Ok(wanted));
    }

    #[test]
    fn only_fractions_have_a_tolerance() {
        let differs = |got| difference(got, "count 100000, mean 2.5\n", 1e-4).is_some();
        assert!(!differs("debug\ncount 100000, mean 2.5001"));
        for got in
            ["count 100001, mean 2.5", "count 100000, mean 2.51", "count 100000, mean nan", ""]
        {
            assert!(differs(got), "{got}");
        }
    }
}
