//! The kernels that a file defines, their parameters, and the constants that they use.

use std::ops::Range;

use itertools::Itertools;

use super::constants::NameScope;
use super::tokens::{CppSource, TYPE_WORDS};
use crate::compiler::lexer::{CppToken, closing, enclosed, items, lex, opening, spell};

/// A `__global__` function's definition.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    /// The named namespaces around it, as a prefix: `acme::detail::`.
    pub namespace: String,
    pub line: u32,
    pub template: Vec<Declared>,
    pub params: Vec<Declared>,
    body: Range<usize>,
}

/// A parameter of a function or a template.
#[derive(Clone, Debug)]
pub struct Declared {
    pub name: Option<String>,
    /// With aliases resolved.
    pub ty: String,
    pub default: Option<String>,
}

impl CppSource {
    pub fn definitions(&self) -> Vec<Definition> {
        let mut scopes: Vec<String> = Vec::new();
        let mut start = 0;
        let mut found = Vec::new();
        for (at, token) in self.tokens.iter().enumerate() {
            let heading = &self.tokens[start..at];
            match token.text.as_str() {
                "{" => {
                    let keyword = heading.iter().position(|token| *token == "namespace");
                    let name = keyword.map(|at| spell(&heading[at + 1..]).replace(' ', ""));
                    let name = name.filter(|name| !name.is_empty());
                    scopes.push(name.map_or_else(String::new, |name| name + "::"));
                    if heading.iter().any(|token| self.is_global(token)) {
                        found.extend(self.definition(start..at, scopes.concat()));
                    }
                }
                "}" => drop(scopes.pop()),
                ";" => {}
                _ => continue,
            }
            start = at + 1;
        }
        found
    }

    fn is_global(&self, token: &CppToken) -> bool {
        let expansion = self.macros.get(&token.text).into_iter().flat_map(|found| &found.body);
        expansion.chain([token]).any(|token| *token == "__global__")
    }

    fn definition(&self, heading: Range<usize>, namespace: String) -> Option<Definition> {
        let body = heading.end..closing(&self.tokens, heading.end)?;
        let heading = &self.tokens[heading];
        let open = opening(heading, heading.iter().rposition(|token| *token == ")")?)?;
        let name = heading[..open].last().filter(|token| token.is_name())?;
        let template = heading.iter().position(|token| *token == "template");
        let declare = |list| items(list, true).into_iter().map(|item| self.declared(item));
        let template: Vec<Declared> =
            declare(template.and_then(|at| enclosed(heading, at + 1)).unwrap_or(&[])).collect();
        Some(Definition {
            name: name.text.clone(),
            namespace,
            line: name.line,
            template,
            params: declare(enclosed(heading, open)?).filter(|param| param.ty != "void").collect(),
            body,
        })
    }

    pub(super) fn declared(&self, item: &[CppToken]) -> Declared {
        let mut halves = item.splitn(2, |token| *token == "=");
        let item = halves.next().unwrap_or(item);
        let default = halves.next().map(spell);
        let bracket = item.iter().position(|token| *token == "[");
        let (name, ty) = match item[..bracket.unwrap_or(item.len())].split_last() {
            Some((last, ty))
                if last.is_name() && !ty.is_empty() && !TYPE_WORDS.contains(&&*last.text) =>
            {
                (Some(last.text.clone()), ty)
            }
            _ => (None, item),
        };
        let ty = self.resolve_type(ty) + if bracket.is_some() { " *" } else { "" };
        Declared { name, ty, default }
    }

    /// The name of each class that the file defines, and whether it is a template.
    pub fn classes(&self) -> Vec<(String, bool)> {
        let class = |heading: &[CppToken]| {
            let is_template = *heading.first()? == "template";
            match &heading[if is_template { closing(heading, 1)? + 1 } else { 0 }..] {
                [keyword, name] if keyword.is_any(&["struct", "class"]) => {
                    Some((name.text.clone(), is_template))
                }
                _ => None,
            }
        };
        self.statements().filter_map(class).collect()
    }

    /// The named constants that the kernel's body uses, in order.
    pub fn constants_in(&self, kernel: &Definition) -> Vec<(String, i128)> {
        self.constants_among(&self.tokens[kernel.body.clone()], kernel.body.end)
    }

    /// The macros that have a whole number for their value, by name.
    pub fn constant_macros(&self) -> Vec<(String, i128)> {
        self.constants_among(&lex(&self.macros.keys().sorted().join(" "), 0), self.tokens.len())
    }

    fn constants_among(&self, tokens: &[CppToken], position: usize) -> Vec<(String, i128)> {
        let names = tokens.iter().filter(|it| it.is_name()).unique_by(|it| &it.text).take(500);
        let value = |name| NameScope::new(self, position).integer(std::slice::from_ref(name));
        names.filter_map(|name| Some((name.text.clone(), value(name)?))).collect()
    }

    /// The block size given to a `cub::BlockReduce` in the kernel's body.
    pub fn collective_block(&self, kernel: &Definition) -> Option<u32> {
        let at = kernel.body.clone().find(|&at| self.tokens[at] == "BlockReduce")?;
        let arguments = items(enclosed(&self.tokens, at + 1)?, true);
        let threads = NameScope::new(self, at).integer(arguments.get(1)?)?;
        // Further arguments give the block more dimensions.
        if arguments.len() > 3 { None } else { threads.try_into().ok() }
    }
}

/// The arguments in `name<a, b<c, d>>`, as the demangler wrote them.
pub fn template_arguments(name: &str) -> Vec<String> {
    let Some((_, list)) = name.strip_suffix('>').and_then(|open| open.split_once('<')) else {
        return Vec::new();
    };
    let mut depth = 0;
    let arguments = list.split(|c| {
        depth += i32::from("<({".contains(c)) - i32::from(">)}".contains(c));
        depth == 0 && c == ','
    });
    arguments.map(|argument| argument.trim().to_owned()).collect()
}
