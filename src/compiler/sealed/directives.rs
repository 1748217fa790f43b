//! Finds the directives that name a file, and disarms those that could name a stranger's.
//!
//! Compilers disagree on where a string or a comment ends, so this does not lex. Any `#` that could
//! begin a directive is taken for one, even under `#if 0` or inside a block comment. One that is
//! refused becomes an `#error`, so it costs nothing unless the compiler would have obeyed it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::words::plain;
use crate::compiler::{Error, Rejected, Unit};

pub const OUTSIDE: &str = "this names a file outside the submission";
const COMPUTED: &str = "a header's name must be written out, in quotes or angle brackets";
const RENAMES: &str = "a submission may not give its lines another file's name";
/// Before an operator or a pragma, it makes a name that no compiler knows.
const UNKNOWN: &str = "NOT_ALLOWED_";

/// Far more than any file has. Each may cost a pass over the text.
const MAX_DIRECTIVES: usize = 4000;

/// The compiler's own copy lies deeper than this in a folder of ours, so `..` finds nothing there.
const MAX_CLIMB: usize = 3;

/// Spaces of any kind, and block comments.
const GAP: &str = r"(?:[^!-~\r\n]|/\*(?s:.*?)\*/)*";

/// A `#` with nothing visible before it on its line but the end of a comment.
static HASH: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:^|[\r\n]|\*/)[^!-~\r\n]*(?:#|%:)"));
static SKIP_GAP: LazyLock<Regex> = LazyLock::new(|| regex(&format!("^{GAP}")));
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"^[0-9A-Za-z_]*"));
static HEADER: LazyLock<Regex> = LazyLock::new(|| regex(r#"^(?:"([^"\r\n]*)"|<([^>\r\n]*)>)"#));
static ONLY_A_NUMBER: LazyLock<Regex> = LazyLock::new(|| regex(r"^[0-9]+[ \t]*(?:[\r\n]|$)"));
static QUERY: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?m)((?:\bdefined[ (]*|^[ \t]*#[ \t]*ifn?def +|//.*))?\b(__has_(?:include|embed)\w*)")
});
static PRAGMA: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b(?:(?:GCC|clang)\s+(?:dependency|module)|include_alias)\b"));

/// All compilers join a line that ends in a backslash to the next. Only some allow spaces between.
static SPLICES: LazyLock<[Regex; 2]> =
    LazyLock::new(|| [r"\\(?:\r\n?|\n)", r"\\[ \t\x0b\x0c]*(?:\r\n?|\n)"].map(regex));

/// In preprocessed text: a directive other than a pragma or a line marker.
static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(r"(?m)^{GAP}(?:#|%:){GAP}(?:include|import|embed|using|define|if)"))
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns above are valid")
}

/// Text that names a file, if it is obeyed.
pub struct Directive {
    /// The header's relative path, or why it is refused whatever files there are.
    pub header: Result<String, &'static str>,
    /// Otherwise it is an operator or a pragma.
    pub has_hash: bool,
    /// Just after the `#`, or else at its first letter.
    at: usize,
}

/// `None` if there are too many.
pub fn find(text: &str) -> Option<Vec<Directive>> {
    let mut found = Vec::new();
    for splice in &*SPLICES {
        let mut joined = String::new();
        // Where each piece begins in `joined`, and in `text`.
        let mut starts = Vec::new();
        for piece in splice.split(text) {
            starts.push((joined.len(), piece.as_ptr().addr() - text.as_ptr().addr()));
            joined += piece;
        }
        for directive in find_in_joined(&joined)? {
            let (start, original) = starts[starts.partition_point(|it| it.0 <= directive.at) - 1];
            found.push(Directive { at: original + directive.at - start, ..directive });
        }
    }
    Some(found)
}

fn find_in_joined(text: &str) -> Option<Vec<Directive>> {
    if HASH.find_iter(text).chain(QUERY.find_iter(text)).nth(MAX_DIRECTIVES).is_some() {
        return None;
    }
    let mut found = Vec::new();
    for hash in HASH.find_iter(text) {
        let rest = after_gap(&text[hash.end()..]);
        let word = WORD.find(rest).map_or("", |word| word.as_str());
        let operand = after_gap(&rest[word.len()..]);
        // Other words after a number are prose in a comment.
        let is_marker = word.starts_with(|c: char| c.is_ascii_digit()) && operand.starts_with('"');
        let header = match word {
            "include" | "include_next" | "import" | "embed" | "using" => header(operand),
            "line" if !ONLY_A_NUMBER.is_match(operand) => Err(RENAMES),
            _ if is_marker => Err(RENAMES),
            _ => continue,
        };
        found.push(Directive { header, has_hash: true, at: hash.end() });
    }
    for query in QUERY.captures_iter(text) {
        let operator = query.get(2)?;
        let header = match after_gap(&text[operator.end()..]).strip_prefix('(') {
            Some(operand) => header(after_gap(operand)),
            None if query.get(1).is_some() => continue,
            None => Err(COMPUTED),
        };
        found.push(Directive { header, has_hash: false, at: operator.start() });
    }
    let pragma = |at| Directive { header: Err(OUTSIDE), has_hash: false, at };
    found.extend(PRAGMA.find_iter(text).map(|found| pragma(found.start())));
    Some(found)
}

fn header(operand: &str) -> Result<String, &'static str> {
    let header = HEADER.captures(operand).ok_or(COMPUTED)?;
    let (path, most_climb) = match header.get(1) {
        Some(quoted) => (quoted.as_str(), MAX_CLIMB),
        None => (&header[2], 0),
    };
    let is_absolute = path.trim_start().starts_with(['/', '\\']) || path.contains(':');
    if is_absolute || climb(path) > most_climb { Err(OUTSIDE) } else { Ok(path.to_owned()) }
}

/// `text`, with each of these directives failing for its reason. Lines keep their numbers.
pub fn disarm(text: &str, refused: Vec<(Directive, String)>) -> String {
    let insertion = |(directive, why): (Directive, String)| match directive.has_hash {
        // A reason may quote a file's name, which must not open or close a comment.
        true => (directive.at, format!("error {}: ", plain(&why).replace('*', "_"))),
        false => (directive.at, UNKNOWN.to_owned()),
    };
    let mut disarmed = String::new();
    let mut copied = 0;
    for (at, inserted) in refused.into_iter().map(insertion).collect::<BTreeMap<_, _>>() {
        disarmed.extend([&text[copied..at], &inserted]);
        copied = at;
    }
    disarmed + &text[copied..]
}

fn after_gap(text: &str) -> &str {
    &text[SKIP_GAP.find(text).map_or(0, |gap| gap.end())..]
}

pub fn climb(path: &str) -> usize {
    path.matches("..").count()
}

/// nvcc preprocesses twice, so its second pass obeys a directive that a macro has written.
/// `kept` is where it left its intermediate files.
pub fn refuse_generated(unit: &Unit, kept: &Path) -> Result<(), Error> {
    for entry in fs::read_dir(kept)? {
        let path = entry?.path();
        let is_preprocessed = path.extension().is_some_and(|extension| extension == "ii");
        if is_preprocessed && GENERATED.is_match(&String::from_utf8_lossy(&fs::read(path)?)) {
            let summary = format!("{} is not compiled: a macro writes a directive", unit.name());
            return Err(Rejected { summary, errors: Vec::new() }.into());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The headers that it asks for, or the first refusal. Nothing is left of one once it is disarmed.
    fn paths(text: &str) -> Result<Vec<String>, &'static str> {
        let refusal = |found: Directive| {
            let why = found.header.as_ref().err()?.to_string();
            Some((found, why))
        };
        let disarmed = disarm(text, find(text).unwrap().into_iter().filter_map(refusal).collect());
        assert!(find(&disarmed).unwrap().iter().all(|it| it.header.is_ok()), "{disarmed}");
        assert_eq!(disarmed.lines().count(), text.lines().count());
        find(text).unwrap().into_iter().map(|found| found.header).collect()
    }

    #[test]
    fn every_spelling_of_an_outside_path_is_refused() {
        for text in [
            "#include \"/a\"",
            "#include </a>",
            "#include <../a>",
            "#include \"../../../../a\"",
            "#include \"C:a\"",
            "#include \"\\\\server\\a\"",
            "\u{feff}\x0c # /* x */ include_next /* y */ \"/a\"",
            "/* x */ %:import \"/a\"",
            "int x;\r#embed \"/a\"",
            "#if __has_include (\"/a\")",
            "#if __has_\\\ninclude(\"/a\")",
            "#inc\\\nlude \"/a\"",
            "#\\ \ninclude \"/a\"",
            "// \\ \n#include \"/a\"",
        ] {
            assert_eq!(paths(text), Err(OUTSIDE), "{text}");
        }
    }

    #[test]
    fn a_name_that_is_not_written_out_is_refused() {
        for text in ["#include PATH", "#if __has_include(PATH)", "#define HAS __has_include"] {
            assert_eq!(paths(text), Err(COMPUTED), "{text}");
        }
        for text in ["#line 1 \"/a\"", "# 1 \"/a\"", "#line PLACE"] {
            assert_eq!(paths(text), Err(RENAMES), "{text}");
        }
        assert!(paths("_Pragma(\"GCC dependency \\\"/a\\\"\")").is_err());
    }

    #[test]
    fn ordinary_code_is_let_through() {
        let text = "#include <cuda/std/limits>\n// #include \"/old/a.h\"\n#line 7\n\
                    #ifdef __has_include\n#if __has_include(\"../b.h\")\n/*\n#1 rule\n*/\n\
                    #define SHOW(include) puts(#include)";
        assert_eq!(paths(text).unwrap(), ["cuda/std/limits", "../b.h"].repeat(2));
    }
}
