//! Reads nvcc's complaints.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::source::Span;
use crate::compiler::names::Names;
use crate::compiler::{ErrorCause, Rejected, SourceError, Unit};

/// The device compiler writes `k.cu(5): error: …` and the preprocessor `k.cu:5:1: error: …`.
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    let place = r"^(\S.*?)(?:\((\d+)\)|:(\d+)(?::\d+)?) ?: ";
    Regex::new(&format!(r"{place}(?i:(?:fatal |catastrophic )?error)(?: #?[\w-]+)?: (.*)")).unwrap()
});
static INSTANTIATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"at line (\d+) of (.*)").unwrap());
/// In the words of gcc and MSVC.
static MISSING_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(.+): No such file|Cannot open include file: '(.+?)')").unwrap()
});
static UNDEFINED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?:identifier "(\w+)" is undefined$|(\w+) is not a template|incomplete type "(std::\w+))"#).unwrap()
});

/// `None` when the output blames the toolchain, not the source.
pub(super) fn rejection(unit: &Unit, names: &Names, output: &str) -> Option<Rejected> {
    let name = unit.name();
    // An open brace draws an error with no line.
    let end = format!("{}({}):", unit.alias(), unit.text().lines().count());
    let output = output.replace("At end of source:", &end);
    let paragraphs = output.lines().collect::<Vec<_>>();
    let errors: Vec<_> = paragraphs
        .chunk_by(|_, next| !ERROR.is_match(next))
        .filter_map(|lines| SourceError::parse(lines, names))
        .collect();
    if !errors.is_empty() {
        return Some(Rejected { summary: format!("{name} does not compile"), errors });
    }
    let lower = output.to_lowercase();
    if ["out of memory", "memory exhausted", "bad_alloc"].iter().any(|s| lower.contains(s)) {
        let summary = format!("the compiler ran out of memory on {name}: make it simpler");
        return Some(Rejected::whole(summary));
    }
    let blames_source = ["detected in the compilation", "segmentation fault", "error:"];
    blames_source.iter().any(|sign| lower.contains(sign)).then(|| {
        let said = textwrap::indent(output.trim(), "  | ");
        Rejected::whole(format!("{name} does not compile\n{said}"))
    })
}

impl SourceError {
    /// `lines` run from one error to the next.
    fn parse(lines: &[&str], names: &Names) -> Option<SourceError> {
        let found = ERROR.captures(lines[0])?;
        let message = found[4].trim().to_owned();
        let mut line: u32 = found.get(2).or(found.get(3))?.as_str().parse().ok()?;
        let mut file = names.identify(&found[1]);
        let mut notes: Vec<_> = lines[1..]
            .iter()
            .take_while(|detail| detail.contains(" types are: "))
            .map(|detail| detail.trim().to_owned())
            .collect();
        if file.text.is_none() {
            // An error inside a library template belongs to the line that used it.
            let mut uses = lines.iter().filter_map(|line| INSTANTIATION.captures(line));
            let user = uses.find_map(|found| {
                let user = names.identify(&found[2]);
                user.text.is_some().then_some((user, found[1].parse().ok()?))
            });
            if let Some(user) = user {
                notes.push(format!("found in {}:{line}, which this line uses", file.name));
                (file, line) = user;
            }
        }
        let text = file.text.as_deref().unwrap_or_default();
        let line_text = text.lines().nth(line.saturating_sub(1) as usize).map(str::to_owned);
        let column = line_text.as_ref().and_then(|text| caret_column(lines, text)).unwrap_or(0);
        let marked =
            line_text.iter().flat_map(|text| text.chars().skip(column.max(1) as usize - 1));
        let word: String = marked.take_while(|&c| c.is_alphanumeric() || c == '_').collect();
        let cause = cause(&message, word);
        let span = Span { file: file.name.into(), line, column };
        Some(SourceError { notes, ..SourceError::new(span, message, line_text) }.caused_by(cause))
    }
}

/// `word` is the one under the caret.
fn cause(message: &str, word: String) -> ErrorCause {
    let captured =
        |pattern: &Regex| Some(pattern.captures(message)?.extract::<1>().1[0].to_owned());
    if let Some(header) = captured(&MISSING_HEADER) {
        ErrorCause::MissingHeader(header)
    } else if let Some(name) = captured(&UNDEFINED) {
        ErrorCause::Undefined(name)
    } else if let Some(member) = message.strip_prefix("namespace \"std\" has no member ") {
        ErrorCause::Undefined(format!("std::{}", member.trim_matches('"')))
    } else if message.starts_with("name followed by \"::\"") {
        ErrorCause::Undefined(word)
    } else if message.starts_with("expected a \";") {
        ErrorCause::MissingSemicolon
    } else {
        ErrorCause::Other
    }
}

/// nvcc's caret is under the preprocessed line, so count the characters before it that are not
/// spaces, and accept the place only if the user's line begins with the same ones.
fn caret_column(lines: &[&str], written: &str) -> Option<u32> {
    let [echo, caret] = lines.array_windows().find(|[_, caret]| caret.trim() == "^")?;
    let mut solid = written.chars().zip(1..).filter(|(c, _)| !c.is_whitespace());
    let mut before = echo.chars().take(caret.find('^')?).filter(|c| !c.is_whitespace());
    before.all(|c| solid.next().is_some_and(|(own, _)| own == c)).then(|| Some(solid.next()?.1))?
}
