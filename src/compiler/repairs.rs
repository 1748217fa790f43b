//! Gets a file past obstacles that are no fault of its kernels: a header that is not on this
//! machine, a standard header that another compiler gives unasked, the warp intrinsics without
//! `_sync`, which current GPUs lack, and host code that does not compile.
//!
//! Nothing is repaired until a compiler complains of it. A missing header is replaced by an empty
//! one, so a file that uses nothing from it compiles. One that does fails again, and is then told
//! where the header comes from.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::host_code::{Omission, Remainder};
use super::{
    CompileOptions, Compiled, Compiler, Error, ErrorCause, Rejected, SourceError, Unit,
    empty_headers, packages, undefined,
};
use crate::base::finding::{Finding, Kind, Label, Severity};
use crate::base::source::Span;
use crate::base::words::quoted_list;

const MAX_HEADERS: usize = 24;
/// Leaving out one statement can break those that follow it, so it takes rounds.
const PATIENT_ROUNDS: usize = 6;
const MAX_ROUNDS: usize = 2 * PATIENT_ROUNDS;

/// What has been repaired so far. It carries over from one build of a file to the next.
#[derive(Default)]
pub struct Repairs(Mutex<State>);

#[derive(Default)]
struct State {
    /// What compiled once host code was left out, and the first error in that code.
    without_host: Option<(Remainder, String)>,
    /// Each with the error that it drew.
    headers: Vec<(String, SourceError)>,
    added_headers: Vec<&'static str>,
    legacy_calls: Vec<(String, Span)>,
    refuses_legacy_calls: bool,
}

/// Compiles with only those repairs that keep two compilers from differing over a kernel.
pub fn compile_portably(
    compiler: &dyn Compiler,
    unit: &Unit,
    options: &CompileOptions,
) -> Result<Compiled, Error> {
    let repairs = Repairs(Mutex::new(State { refuses_legacy_calls: true, ..State::default() }));
    repairs.build(options, |options| compiler.compile(unit, options))
}

impl Repairs {
    /// Calls `build` until it succeeds, or fails in a way that cannot be repaired.
    pub fn build<T>(
        &self,
        options: &CompileOptions,
        build: impl FnMut(&CompileOptions) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.attempt(options, build).map_err(|error| match error {
            Error::Rejected(rejected) => self.state().explain(rejected).into(),
            error => error,
        })
    }

    fn attempt<T>(
        &self,
        options: &CompileOptions,
        mut build: impl FnMut(&CompileOptions) -> Result<T, Error>,
    ) -> Result<T, Error> {
        loop {
            let amended = self.state().amend(options);
            match build(&amended) {
                Err(Error::Rejected(rejected)) if self.state().repair(&rejected) => {}
                outcome => return outcome,
            }
        }
    }

    /// `compiler`, with these repairs, for one file. It alone leaves out host code.
    pub fn around<'a>(&'a self, compiler: &'a dyn Compiler) -> impl Compiler + 'a {
        Repairing { repairs: self, compiler }
    }

    /// The headers that were left out.
    pub fn missing_headers(&self) -> Vec<String> {
        self.state().headers.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The same, each with the place that includes it.
    pub fn missing_includes(&self) -> Vec<(String, Span)> {
        let headers = &self.state().headers;
        headers.iter().map(|(name, error)| (name.clone(), error.span.clone())).collect()
    }

    /// The first error, with its place, if host code was left out.
    pub fn host_error(&self) -> Option<String> {
        self.state().without_host.as_ref().map(|(_, error)| error.clone())
    }

    /// What was left out, for a report.
    pub fn note(&self) -> Option<String> {
        let missing = self.missing_headers();
        let not_found = format!("The compiler cannot find {}.", quoted_list(&missing));
        let Some(error) = self.host_error() else {
            let them = if missing.len() == 1 { "it" } else { "them" };
            return (!missing.is_empty()).then(|| format!("{not_found} Nothing needs {them}."));
        };
        let mut sentences = vec![format!("Host code did not compile, and was left out ({error}).")];
        sentences.extend((!missing.is_empty()).then_some(not_found));
        let advice = |(name, error): &(String, SourceError)| (name.clone(), error.notes.join(". "));
        let mut homes: Vec<_> = self.state().headers.iter().map(advice).collect();
        homes.dedup_by(|a, b| a.1 == b.1);
        sentences.extend(homes.iter().map(|(name, advice)| format!("As for `{name}`, {advice}.")));
        Some(sentences.join(" "))
    }

    /// One for each intrinsic that was given a mask.
    pub fn warnings(&self) -> Vec<Finding> {
        let warning = |(name, span): &(String, Span)| Finding {
            place: Some(Label { span: span.clone(), text: "checked with a full mask".into() }),
            notes: vec![format!("write `{name}_sync(0xffffffff, ...)`, or name fewer lanes")],
            ..Finding::new(
                Kind::WarpSync,
                Severity::Warning,
                format!("`{name}` does not compile for any GPU since Volta"),
            )
        };
        self.state().legacy_calls.iter().map(warning).collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn amend(&self, options: &CompileOptions) -> CompileOptions {
        let mut amended = options.clone();
        amended.empty_headers.extend(self.headers.iter().map(|(name, _)| name.clone()));
        amended
            .prelude
            .extend(self.added_headers.iter().map(|name| format!("#include <{name}>\n")));
        // The host's pass still declares these functions, and a macro would garble that.
        for (name, _) in &self.legacy_calls {
            amended.prelude += &format!(
                "#ifdef __CUDA_ARCH__\n#define {name}(...) {name}_sync(0xffffffffu, __VA_ARGS__)\n#endif\n"
            );
        }
        amended
    }

    /// Whether it found anything new to repair.
    fn repair(&mut self, rejected: &Rejected) -> bool {
        let before = self.count();
        for error in &rejected.errors {
            match &error.cause {
                ErrorCause::MissingHeader(name) => self.leave_out(name, error),
                ErrorCause::Undefined(name) => self.define(name, &error.span),
                ErrorCause::MissingSemicolon | ErrorCause::Other => {}
            }
        }
        self.count() > before
    }

    fn count(&self) -> usize {
        self.headers.len() + self.added_headers.len() + self.legacy_calls.len()
    }

    fn leave_out(&mut self, name: &str, error: &SourceError) {
        let is_new = self.headers.iter().all(|(known, _)| known != name);
        if is_new && self.headers.len() < MAX_HEADERS && empty_headers::place(name).is_some() {
            self.headers.push((name.to_owned(), error.clone()));
        }
    }

    fn define(&mut self, name: &str, span: &Span) {
        for header in undefined::headers_to_add(name) {
            if !self.added_headers.contains(&header) {
                self.added_headers.push(header);
            }
        }
        let is_new = self.legacy_calls.iter().all(|(known, _)| known != name);
        if is_new && undefined::REMOVED.contains(&name) && !self.refuses_legacy_calls {
            self.legacy_calls.push((name.to_owned(), span.clone()));
        }
    }

    /// Tells the first error of the missing headers, which may be its cause.
    fn explain(&self, mut rejected: Rejected) -> Rejected {
        let first = rejected.errors.first();
        let Some(first) = first.filter(|it| it.cause != ErrorCause::MissingSemicolon) else {
            return rejected;
        };
        // It may follow from an earlier line, such as a namespace's alias.
        let is_earlier = |span: &Span| span.file != first.span.file || span.line <= first.span.line;
        let earlier = rejected.errors.iter().filter(|error| is_earlier(&error.span));
        let code: String = earlier
            .flat_map(|error| [&error.message, error.line_text.as_deref().unwrap_or_default()])
            .collect();
        let first = &mut rejected.errors[0];
        for (name, error) in &self.headers {
            if error.needs_nvcc && !packages::may_use(&code, name) {
                continue;
            }
            first.needs_nvcc |= error.needs_nvcc;
            let advice = error.notes.join(". ");
            first.notes.push(format!("`{name}` was not found. If this needs it, {advice}"));
        }
        rejected
    }
}

struct Repairing<'a> {
    repairs: &'a Repairs,
    compiler: &'a dyn Compiler,
}

impl Compiler for Repairing<'_> {
    fn compile(&self, unit: &Unit, options: &CompileOptions) -> Result<Compiled, Error> {
        let known = self.repairs.state().without_host.clone();
        let (mut remainder, mut host_error) = known.unzip();
        let mut first: Option<Rejected> = None;
        for round in 1.. {
            let amended = remainder.as_ref().map_or_else(|| unit.clone(), Remainder::unit);
            let build = |options: &CompileOptions| self.compiler.compile(&amended, options);
            let rejected = match self.repairs.attempt(options, build) {
                Err(Error::Rejected(rejected)) => rejected,
                Err(error) => return Err(error),
                Ok(mut compiled) => {
                    self.repairs.state().without_host = remainder.zip(host_error);
                    compiled.sources.insert(unit.name(), unit.text().clone());
                    return Ok(compiled);
                }
            };
            host_error.get_or_insert_with(|| rejected.first_complaint());
            let first = first.get_or_insert_with(|| rejected.clone());
            let remainder = remainder.get_or_insert_with(|| Remainder::whole(unit, options));
            let omission =
                if round < PATIENT_ROUNDS { Omission::BrokenCode } else { Omission::EveryFunction };
            if round == MAX_ROUNDS || !remainder.leave_out(&rejected, omission) {
                // The errors are those of the file as written, led by the ones that stop the check.
                first.errors.sort_by_key(|error| !rejected.blames_line(&error.span));
                break;
            }
        }
        Err(self.repairs.state().explain(first.expect("a round was rejected")).into())
    }
}
