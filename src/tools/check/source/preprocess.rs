//! Reads a file's tokens, with local headers included and `#if` resolved but macros left as names.

use std::path::{Path, PathBuf};

use super::constants::NameScope;
use super::tokens::{CppSource, Macro, is_toolkit_version};
use crate::base::files::read_text;
use crate::compiler::includes::{MAX_HEADERS, included};
use crate::compiler::lexer::{CppToken, closing, directive, lex, logical_lines, spell};
use crate::compiler::{Arch, CompileOptions, MAX_SOURCE_BYTES, Unit};
use crate::input::Number;

/// Where one `#if` stands.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    Waiting,
    Finished,
}

impl CppSource {
    pub fn read(unit: &Unit, options: &CompileOptions) -> CppSource {
        CppSource::read_for(options.arch.unwrap_or(Arch::OLDEST).number(), unit, options)
    }

    pub(super) fn read_for(arch: u32, unit: &Unit, options: &CompileOptions) -> CppSource {
        let mut program = CppSource::default();
        let arch = format!("__CUDA_ARCH__={arch}0");
        let built_in = ["__CUDACC__=1", "__NVCC__=1", &arch, "__cplusplus=201703"];
        for define in built_in.into_iter().chain(options.defines.iter().map(String::as_str)) {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            program.define(&lex(&format!("{name} {value}"), 0));
        }
        program.append(unit.text(), unit.folder(), &options.include_dirs);
        program
    }

    fn append(&mut self, text: &str, folder: Option<&Path>, include_dirs: &[PathBuf]) {
        let mut branches = Vec::new();
        for line in logical_lines(&lex(text, 1)) {
            let (keyword, rest) = directive(line).unwrap_or(("code", line));
            let holds = self.holds(keyword, rest);
            if line.iter().any(asks_for_arch) {
                self.arch_tests.push(holds);
            }
            let branch = if holds == Some(true) { Branch::Taken } else { Branch::Waiting };
            let is_active = branches.iter().all(|&branch| branch == Branch::Taken);
            match keyword {
                "code" if is_active => self.tokens.extend_from_slice(line),
                "if" | "ifdef" | "ifndef" => branches.push(branch),
                "elif" | "else" => {
                    let is_waiting = branches.pop() == Some(Branch::Waiting);
                    branches.push(if is_waiting { branch } else { Branch::Finished });
                }
                "endif" => drop(branches.pop()),
                "define" if is_active => self.define(rest),
                "undef" if is_active => drop(self.macros.remove(&spell(rest))),
                "include" if is_active => self.include(line, folder, include_dirs),
                _ => {}
            }
        }
    }

    /// `None` for a line that is no condition, or one that cannot be evaluated.
    fn holds(&self, keyword: &str, condition: &[CppToken]) -> Option<bool> {
        Some(match keyword {
            "else" => true,
            "ifdef" => self.is_defined(&spell(condition)),
            "ifndef" => !self.is_defined(&spell(condition)),
            "if" | "elif" => self.assuming_undefined(condition).integer(condition)? != 0,
            _ => return None,
        })
    }

    /// An undefined name counts as 0, and the toolkit as newer than any that a file tests for.
    fn assuming_undefined(&self, condition: &[CppToken]) -> NameScope<'_> {
        let names = condition.iter().filter(|token| token.is_name()).map(|token| &token.text);
        let undefined = names.filter(|&name| !self.macros.contains_key(name));
        undefined.fold(NameScope::new(self, 0), |scope, name| {
            let value = if is_toolkit_version(name) { i32::MAX } else { 0 };
            scope.binding(name, Number::Integer(value.into()))
        })
    }

    fn define(&mut self, definition: &[CppToken]) {
        let Some((name, rest)) = definition.split_first() else { return };
        let takes_params =
            rest.first().is_some_and(|next| *next == "(" && next.bytes.start == name.bytes.end);
        let definition = match closing(rest, 0) {
            Some(end) if takes_params => {
                let params = rest[..end].iter().filter(|token| token.is_name());
                let params = Some(params.map(|token| token.text.clone()).collect());
                Macro { params, body: rest[end + 1..].to_vec() }
            }
            _ => Macro { params: None, body: rest.to_vec() },
        };
        self.macros.insert(name.text.clone(), definition);
    }

    fn include(&mut self, line: &[CppToken], folder: Option<&Path>, include_dirs: &[PathBuf]) {
        if self.included.len() < MAX_HEADERS
            && let Some(path) = included(line, folder, include_dirs)
            && self.included.insert(path.clone())
            && let Ok(text) = read_text(&path, MAX_SOURCE_BYTES)
        {
            self.append(&text, path.parent(), include_dirs);
        }
    }
}

fn asks_for_arch(token: &CppToken) -> bool {
    *token == "__CUDA_ARCH__" || (token.text.starts_with("NV_") && token.text.contains("_SM_"))
}
