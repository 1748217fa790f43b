//! The GPU and the C++ standard that a file is compiled for. Both compilers choose by one rule.

use super::{Arch, CompileOptions, Error, ErrorCause, Rejected, undefined};

const CPP20: [&str; 6] = ["concept", "requires", "consteval", "constinit", "char8_t", "co_await"];

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub arch: Arch,
    /// The flag that names the C++ standard.
    pub standard: &'static str,
}

impl Dialect {
    /// The one to try first, and the one for a file that needs a newer GPU or C++ standard.
    pub fn to_try(arch: Option<Arch>) -> [Dialect; 2] {
        [(Arch::OLDEST, "-std=c++17"), (Arch::plain(90), "-std=c++20")]
            .map(|(default, standard)| Dialect { arch: arch.unwrap_or(default), standard })
    }
}

pub(super) fn in_either_dialect<T>(
    options: &CompileOptions,
    compile: impl Fn(Dialect) -> Result<T, Error>,
) -> Result<T, Error> {
    let [plain, newer] = Dialect::to_try(options.arch);
    match compile(plain) {
        Err(Error::Rejected(first)) if may_need_newer(&first) => match compile(newer) {
            // This toolkit may be too old for the newer dialect.
            Err(Error::Unavailable(_) | Error::Failed(_)) => Err(first.into()),
            outcome => outcome,
        },
        outcome => outcome,
    }
}

/// A name of the user's own that is undefined, or a missing header or semicolon, is the same mistake
/// in any dialect.
fn may_need_newer(rejected: &Rejected) -> bool {
    let Some(first) = rejected.errors.first() else { return false };
    let line = first.line_text.as_deref().unwrap_or_default();
    match &first.cause {
        _ if CPP20.iter().any(|keyword| line.contains(keyword)) => true,
        ErrorCause::Undefined(name) if undefined::REMOVED.contains(&name.as_str()) => false,
        ErrorCause::Undefined(name) => {
            ["__", "atomic", "std::"].iter().any(|it| name.starts_with(it))
        }
        ErrorCause::MissingHeader(_) | ErrorCause::MissingSemicolon => false,
        ErrorCause::Other => true,
    }
}
