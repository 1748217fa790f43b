//! Reads nvcc's complaints.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::source::Span;
use crate::compiler::names::Names;
use crate::compiler::rejected::{REMOVED, advice_on_undefined};
use crate::compiler::{Rejected, SourceError, Unit};

/// The device compiler writes `k.cu(5): error: …` and the preprocessor `k.cu:5:1: error: …`.
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    let place = r"^(\S.*?)(?:\((\d+)\)|:(\d+)(?::\d+)?) ?: ";
    Regex::new(&format!(r"{place}(?i:(?:fatal |catastrophic )?error)(?: #?[\w-]+)?: (.*)")).unwrap()
});
static INSTANTIATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"at line (\d+) of (.*)").unwrap());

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

/// Whether a newer GPU or C++ standard might know what this one did not. A name of the user's own
/// that is undefined, or a missing header or semicolon, is the same mistake in any dialect.
pub(super) fn may_need_newer_dialect(rejected: &Rejected) -> bool {
    const CPP20: [&str; 6] =
        ["concept", "requires", "consteval", "constinit", "char8_t", "co_await"];
    let Some(SourceError { message, .. }) = rejected.errors.first() else { return false };
    match undefined_name(message) {
        Some(name) if REMOVED.contains(&name) => false,
        Some(name) => name.starts_with("__") || name.starts_with("atomic") || CPP20.contains(&name),
        None => !message.contains("No such file") && !message.starts_with("expected a \";"),
    }
}

fn undefined_name(message: &str) -> Option<&str> {
    message.strip_prefix("identifier \"")?.strip_suffix("\" is undefined")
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
        notes.extend(advice(&message));
        let span = Span { file: file.name.into(), line, column };
        Some(SourceError { span, message, notes, line_text })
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

fn advice(message: &str) -> Option<String> {
    if message.contains("No such file") || message.contains("Cannot open include") {
        return Some("name the header's folder with -I, or remove the #include".to_owned());
    }
    advice_on_undefined(undefined_name(message)?)
}
