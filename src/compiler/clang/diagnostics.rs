//! Reads clang's complaints, and words the lowering's.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::lower::Unlowerable;
use crate::base::source::{Sources, Span};
use crate::compiler::packages::{self, USE_NVCC};
use crate::compiler::{Error, ErrorCause, Named, Rejected, SourceError, Unit};

/// The notes of one error that are worth showing, such as the overloads that did not fit.
const NOTES_SHOWN: usize = 3;

/// How CUDA's own names start, and those of its functions that C's <math.h> lacks.
const CUDA_PREFIXES: &str = "\
    __ cuda CUDA atomic tex1D tex2D tex3D surf1D surf2D surf3D cyl_bessel erfinv erfcinv erfcx \
    fdivide normf normcdf norm3d norm4d rnorm rcbrt rhypot sincospi";

static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"^(?<file>.+?):(?<line>\d+):(?<column>\d+): (?:fatal )?(?<level>error|note): (?<text>.*)",
    )
    .unwrap()
});
static INCLUSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^In file included from (?<file>.+):(?<line>\d+):$").unwrap());
static UNDEFINED: LazyLock<Regex> = LazyLock::new(|| {
    let opening = r"use of undeclared identifier|unknown type name|no \w+ named";
    Regex::new(&format!(r"^(?:{opening}) '(?<name>\w+)'(?: in (?<scope>[^;]*))?")).unwrap()
});

type Identify<'a> = &'a dyn Fn(&str) -> Named;

/// Why clang made no IR.
pub fn failure(unit: &Unit, messages: &str, identify: Identify) -> Error {
    let mut errors: Vec<Vec<Captures>> = Vec::new();
    let mut inclusions = Vec::new();
    for line in messages.lines() {
        match (MESSAGE.captures(line), errors.last_mut()) {
            (Some(error), _) if &error["level"] == "error" => {
                errors.push([error].into_iter().chain(inclusions.drain(..).rev()).collect());
            }
            (Some(note), Some(latest)) => {
                // Inclusions that come before a note lead to the note, and not to the error.
                inclusions.clear();
                latest.push(note);
            }
            _ => inclusions.extend(INCLUSION.captures(line)),
        }
    }
    let name = unit.name();
    if errors.is_empty() {
        let said = textwrap::indent(messages.trim(), "  | ");
        let summary = format!("clang failed on {name}: make it simpler, or {USE_NVCC}\n{said}");
        return Rejected::whole(summary).into();
    }
    let errors = errors.iter().map(|lines| source_error(lines, identify)).collect();
    Rejected { summary: format!("{name} does not compile"), errors }.into()
}

/// `lines` are an error, the inclusions that led to it, and its notes.
fn source_error(lines: &[Captures], identify: Identify) -> SourceError {
    let message = lines[0]["text"].to_owned();
    let places: Vec<_> = lines.iter().map(|found| place(found, identify)).collect();
    let is_users = |index: &usize| places[*index].1.is_some();
    let is_inclusion = |index: &usize| lines[*index].name("text").is_none();
    // An error in a library belongs to the line that used it, or else to the one that included it.
    let candidates = (0..lines.len()).filter(is_users);
    let blamed = candidates.min_by_key(is_inclusion).unwrap_or(0);

    let mut notes = Vec::new();
    if blamed != 0 {
        notes.push(format!("found in {}, which this line uses", places[0].0));
    }
    let others = (1..lines.len())
        .filter(|index| *index != blamed && is_users(index) && !is_inclusion(index));
    notes.extend(
        others
            .take(NOTES_SHOWN)
            .map(|index| format!("{}: {}", places[index].0, &lines[index]["text"])),
    );
    let is_host_maths = |index: usize| {
        let is_maths = !is_users(&index) && places[index].0.file.ends_with("math.h");
        is_maths && lines[index][0].contains("call to __host__ function")
    };
    let names_library = places.iter().any(|(_, line_text)| line_text.is_none());
    let cause = cause(&message);
    let lack = match &cause {
        ErrorCause::MissingHeader(header) => packages::from_nvcc(header),
        ErrorCause::Undefined(name) if may_be_cudas(name) && !message.contains("did you mean") => {
            Some(format!("if CUDA has `{name}`, it needs nvcc: {USE_NVCC}"))
        }
        _ if message.starts_with("typedef redefinition") && names_library => Some(format!(
            "clang's headers declare this, and nvcc's may not: remove it, or {USE_NVCC}"
        )),
        _ => (0..lines.len()).any(is_host_maths).then(|| {
            format!("clang has this only for host code. If CUDA has it for kernels, {USE_NVCC}")
        }),
    };
    if message.starts_with("initialization is not supported for __shared__") {
        notes.push("no constructor runs in shared memory: give the type an empty one".into());
    }
    let (span, line_text) = places[blamed].clone();
    let mut error = SourceError::new(span, message, line_text).caused_by(cause);
    // Advice on a name holds for every compiler, so it beats a guess at what this one lacks.
    let is_advised = matches!(error.cause, ErrorCause::Undefined(_)) && !error.notes.is_empty();
    if let Some(lack) = lack.filter(|_| !is_advised) {
        (error.notes, error.needs_nvcc) = (vec![lack], true);
    }
    error.notes.splice(..0, notes);
    error
}

/// CUDA has thousands of names. To take one for a mistake would accuse correct code, so a slip that
/// looks like one gets no verdict.
fn may_be_cudas(name: &str) -> bool {
    CUDA_PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix))
}

/// A place, and the text of its line if it is the user's. clang counts columns in bytes.
fn place(found: &Captures, identify: Identify) -> (Span, Option<String>) {
    let number =
        |name| found.name(name).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0);
    let Named { name, text } = identify(&found["file"]);
    let line: usize = number("line");
    let line_text = text.and_then(|text| Some(text.lines().nth(line.checked_sub(1)?)?.to_owned()));
    let characters = line_text.iter().flat_map(|text| text.char_indices());
    let column = characters.take_while(|&(byte, _)| byte < number("column")).count();
    (Span { file: name.into(), line: line as u32, column: column as u32 }, line_text)
}

fn cause(message: &str) -> ErrorCause {
    if let Some(header) =
        message.strip_prefix('\'').and_then(|it| it.split_once("' file not found"))
    {
        return ErrorCause::MissingHeader(header.0.to_owned());
    }
    if let Some(name) = message.strip_prefix("implicit instantiation of undefined template '") {
        return ErrorCause::Undefined(name.split('<').next().unwrap_or(name).to_owned());
    }
    let Some(found) = UNDEFINED.captures(message) else {
        let is_semicolon = message.starts_with("expected ';'");
        return if is_semicolon { ErrorCause::MissingSemicolon } else { ErrorCause::Other };
    };
    match found.name("scope").map(|scope| scope.as_str()) {
        None | Some("the global namespace") => ErrorCause::Undefined(found["name"].to_owned()),
        Some("namespace 'std'") => ErrorCause::Undefined(format!("std::{}", &found["name"])),
        Some("namespace 'cuda'") => ErrorCause::Undefined(format!("cuda::{}", &found["name"])),
        Some(_) => ErrorCause::Other,
    }
}

pub fn unlowerable(
    unit: &Unit,
    Unlowerable { what, span }: Unlowerable,
    sources: &Sources,
) -> Rejected {
    let summary = format!("{} cannot be compiled with clang", unit.name());
    let message = format!("the lab does not support {what} with clang");
    let advice = format!("if nvcc has it, {USE_NVCC}");
    let span = span.unwrap_or(Span { file: unit.name().into(), line: 1, column: 0 });
    let line_text = sources.line(&span).map(str::to_owned);
    let error = SourceError::new(span, message, line_text);
    Rejected {
        summary,
        errors: vec![SourceError { notes: vec![advice], needs_nvcc: true, ..error }],
    }
}
