//! The sizes of grids, blocks and inputs.

use std::fmt;
use std::str::FromStr;

use super::words::counted;

/// A size in up to three dimensions, written `256` or `16x16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dims(pub [u32; 3]);

impl Dims {
    pub fn volume(self) -> u64 {
        self.0.iter().fold(1, |volume, &side| u64::saturating_mul(volume, side.into()))
    }

    /// The volume, as far as this platform counts.
    pub fn count(self) -> usize {
        self.volume().try_into().unwrap_or(usize::MAX)
    }

    pub fn is_flat(self) -> bool {
        self.0[1..] == [1, 1]
    }

    /// `1 block`, `4 blocks` or `4x2 blocks`.
    pub fn counting(self, noun: &str) -> String {
        if self.is_flat() { counted(self.count(), noun) } else { format!("{self} {noun}s") }
    }
}

impl From<u32> for Dims {
    fn from(x: u32) -> Dims {
        Dims([x, 1, 1])
    }
}

impl FromStr for Dims {
    type Err = String;

    fn from_str(text: &str) -> Result<Dims, String> {
        let sides: Result<Vec<u32>, _> = text.split(['x', ',']).map(|s| s.trim().parse()).collect();
        match sides.as_deref() {
            Ok(&[x]) => Ok(Dims([x, 1, 1])),
            Ok(&[x, y]) => Ok(Dims([x, y, 1])),
            Ok(&[x, y, z]) => Ok(Dims([x, y, z])),
            _ => Err("expected a whole number such as 256, or a shape such as 16x16".into()),
        }
    }
}

impl fmt::Display for Dims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [x, 1, 1] => write!(f, "{x}"),
            [x, y, 1] => write!(f, "{x}x{y}"),
            [x, y, z] => write!(f, "{x}x{y}x{z}"),
        }
    }
}
