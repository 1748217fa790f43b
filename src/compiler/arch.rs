//! The GPU architecture that device code is compiled for.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::base::words::choices;

/// A compute capability, such as `sm_80`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    number: u32,
    /// `a` or `f`, for features that later architectures lack.
    suffix: Option<char>,
}

impl Arch {
    /// Its PTX runs on the most cards.
    pub const OLDEST: Arch = Arch::plain(75);

    /// Oldest first.
    pub const ALL: [Arch; 11] = [
        Arch::OLDEST,
        Arch::plain(80),
        Arch::plain(86),
        Arch::plain(87),
        Arch::plain(89),
        Arch::plain(90),
        Arch::plain(100),
        Arch::plain(103),
        Arch::plain(110),
        Arch::plain(120),
        Arch::plain(121),
    ];

    pub(super) const fn plain(number: u32) -> Arch {
        Arch { number, suffix: None }
    }

    /// 80 for `sm_80`. `__CUDA_ARCH__` is ten times this.
    pub fn number(self) -> u32 {
        self.number
    }

    /// The name of its PTX dialect: `compute_80`.
    pub fn virtual_name(self) -> String {
        self.to_string().replace("sm_", "compute_")
    }
}

/// Reads `sm_80`, `compute_80`, `80` or `8.0`.
impl FromStr for Arch {
    type Err = String;

    fn from_str(text: &str) -> Result<Arch, String> {
        let bare = text.trim_start_matches("sm_").trim_start_matches("compute_").replace('.', "");
        let suffix = bare.chars().last().filter(|letter| "af".contains(*letter));
        let digits = &bare[..bare.len() - usize::from(suffix.is_some())];
        let first_with_suffix = if suffix == Some('f') { 100 } else { 90 };
        let known = digits.parse().ok().filter(|&number| {
            Arch::ALL.contains(&Arch::plain(number))
                && (suffix.is_none() || number >= first_with_suffix)
        });
        known
            .map(|number| Arch { number, suffix })
            .ok_or_else(|| format!("expected one of {}", choices(Arch::ALL)))
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.number)?;
        self.suffix.map_or(Ok(()), |suffix| suffix.fmt(f))
    }
}

impl Serialize for Arch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::Arch;

    #[test]
    fn every_usual_spelling_is_read() {
        for text in ["sm_86", "compute_86", "86", "8.6"] {
            assert_eq!(text.parse::<Arch>().unwrap().to_string(), "sm_86");
        }
        assert_eq!("sm_90a".parse::<Arch>().unwrap().virtual_name(), "compute_90a");
        for text in ["sm_52", "sm_80a", "native", "", "a"] {
            assert!(text.parse::<Arch>().unwrap_err().contains("sm_75, sm_80"), "{text}");
        }
    }
}
