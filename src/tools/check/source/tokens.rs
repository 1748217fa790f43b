//! A file's tokens, and the names that stand for others.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use itertools::Itertools;

use crate::compiler::lexer::{CppToken, enclosed, items, spell};

#[rustfmt::skip]
pub const TYPE_WORDS: [&str; 12] = [
    "void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double",
    "const", "__restrict__",
];

#[derive(Clone, Debug, Default)]
pub struct Macro {
    pub params: Option<Vec<String>>,
    pub body: Vec<CppToken>,
}

#[derive(Clone, Debug, Default)]
pub struct CppSource {
    pub tokens: Vec<CppToken>,
    pub macros: HashMap<String, Macro>,
    /// For each line that asks which GPU it is compiled for, how that comes out, if it can be read.
    pub arch_tests: Vec<Option<bool>>,
    pub(super) included: HashSet<PathBuf>,
}

impl CppSource {
    pub fn is_defined(&self, name: &str) -> bool {
        self.macros.contains_key(name) || is_toolkit_version(name)
    }

    /// Follows `typedef`, `using` and `#define`.
    pub fn resolve_type(&self, written: &[CppToken]) -> String {
        let mut ty = written.to_vec();
        for _ in 0..4 {
            let expand = |token: &CppToken| {
                self.alias(token).unwrap_or(std::slice::from_ref(token)).to_vec()
            };
            ty = ty.iter().flat_map(expand).take(32).collect();
        }
        spell(&ty)
    }

    fn alias(&self, name: &CppToken) -> Option<&[CppToken]> {
        if !name.is_name() || TYPE_WORDS.contains(&&*name.text) {
            return None;
        }
        if let Some(definition) = self.macros.get(&name.text) {
            return Some(&definition.body);
        }
        self.statements().find_map(|statement| match statement {
            [keyword, ty @ .., alias] if *keyword == "typedef" && alias.text == name.text => {
                Some(ty)
            }
            [keyword, alias, _, ty @ ..] if *keyword == "using" && alias.text == name.text => {
                (statement[2] == "=").then_some(ty)
            }
            _ => None,
        })
    }

    /// A macro, or a function that only returns an expression.
    pub fn formula(&self, name: &str) -> Option<Macro> {
        let function = |at: usize| {
            let params = enclosed(&self.tokens, at + 1)?;
            let [keyword, body @ .., _] = enclosed(&self.tokens, at + params.len() + 3)? else {
                return None;
            };
            let names = items(params, false).into_iter().map(|it| Some(it.last()?.text.clone()));
            (*keyword == "return").then(|| Macro { params: names.collect(), body: body.to_vec() })
        };
        let mut places = self.tokens.iter().positions(|token| *token == name);
        self.macros.get(name).cloned().or_else(|| places.find_map(function))
    }

    pub fn statements(&self) -> impl Iterator<Item = &[CppToken]> {
        self.tokens.split(|token| token.is_any(&[";", "{", "}"]))
    }

    pub fn has_main(&self) -> bool {
        self.has_call("main")
    }

    pub fn has_call(&self, function: &str) -> bool {
        self.calls(function).next().is_some()
    }

    /// The arguments of each call of a function.
    pub fn calls(&self, function: &str) -> impl Iterator<Item = Vec<&[CppToken]>> {
        let tokens = &self.tokens;
        let opens =
            (1..tokens.len()).filter(move |&at| tokens[at] == "(" && tokens[at - 1] == function);
        opens.filter_map(|at| Some(items(enclosed(tokens, at)?, false)))
    }
}

/// Such as `CUDART_VERSION`, which comes from a header that is not read.
pub fn is_toolkit_version(name: &str) -> bool {
    let owners = ["CUDA", "__CUDA", "CUB_", "THRUST_", "CCCL_"];
    name.contains("_VER") && owners.iter().any(|owner| name.starts_with(owner))
}
