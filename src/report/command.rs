//! Commands that the user can paste into a shell.

use std::fmt;

use serde::{Serialize, Serializer};

/// A `lab` command line. It prints with each word quoted as a POSIX shell needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replay {
    words: Vec<String>,
}

impl Replay {
    pub fn new(command: &str) -> Replay {
        Replay { words: vec!["lab".into(), command.into()] }
    }

    pub fn arg(mut self, word: impl fmt::Display) -> Replay {
        self.words.push(word.to_string());
        self
    }

    pub fn args(self, words: impl IntoIterator<Item = impl fmt::Display>) -> Replay {
        words.into_iter().fold(self, Replay::arg)
    }

    /// A value that starts with a dash is joined to its flag, so that it is not taken for another.
    pub fn flag(self, flag: &str, value: impl fmt::Display) -> Replay {
        match value.to_string() {
            value if value.starts_with('-') && value != "-" => self.arg(format!("{flag}={value}")),
            value => self.arg(flag).arg(value),
        }
    }

    /// Adds the flag if it has a value.
    pub fn optional(self, flag: &str, value: Option<impl fmt::Display>) -> Replay {
        value.into_iter().fold(self, |replay, value| replay.flag(flag, value))
    }
}

impl fmt::Display for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoter = shlex::Quoter::new().allow_nul(true);
        let quote = |word: &String| {
            // shlex also quotes `,` and `=`, which mean nothing to a shell in an argument.
            let is_bare =
                quoter.quote(&word.replace([',', '='], "_")).is_ok_and(|q| q.len() == word.len());
            if is_bare && !word.starts_with('=') {
                Ok(word.clone())
            } else {
                quoter.quote(word).map(String::from)
            }
        };
        let words: Result<Vec<String>, _> = self.words.iter().map(quote).collect();
        f.write_str(&words.map_err(|_| fmt::Error)?.join(" "))
    }
}

impl Serialize for Replay {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
