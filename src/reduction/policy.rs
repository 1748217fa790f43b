//! Whether a run passes. A wrong result or an error never does; policies differ on warnings.

use serde::Serialize;

use super::Run;
use crate::base::finding::{Finding, Kind, Severity};

#[derive(Clone, Copy, Debug)]
pub enum Policy<'a> {
    /// Warnings are shown, and pass.
    Lenient,
    /// Any warning fails.
    Strict,
    /// A warning fails only if its kind is among those `taught`.
    Graded { taught: &'a [Kind] },
}

impl Policy<'_> {
    pub fn counts(self, finding: &Finding) -> bool {
        match (finding.severity, self) {
            (Severity::Error, _) => true,
            (Severity::Note, _) | (Severity::Warning, Policy::Lenient) => false,
            (Severity::Warning, Policy::Strict) => true,
            (Severity::Warning, Policy::Graded { taught }) => taught.contains(&finding.kind),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// A wrong answer, or none.
    Wrong,
    /// The right answer, with an error or a warning.
    Unsafe,
    Clean,
}

impl Run {
    pub fn passes(&self, policy: Policy) -> bool {
        self.correct && !self.findings.iter().any(|finding| policy.counts(finding))
    }

    /// Right, with no error or warning.
    pub fn is_clean(&self) -> bool {
        self.passes(Policy::Strict)
    }

    pub fn standing(&self) -> Standing {
        match (self.correct, self.is_clean()) {
            (false, _) => Standing::Wrong,
            (true, false) => Standing::Unsafe,
            (true, true) => Standing::Clean,
        }
    }
}
