//! What the source says and the PTX does not: names, templates, constants and launches.
//!
//! This is a skim, not a C++ parser. Whatever it cannot be sure of, it leaves to probing.

mod branches;
mod constants;
mod declarations;
mod launch;
mod tokens;

use std::ops::Range;

use constants::NameScope;
pub use launch::{Configuration, LaunchSite};
pub use tokens::CppSource;

use crate::compiler::lexer::{CppToken, closing, enclosed, items, lex, opening, spell};

const TYPE_WORDS: [&str; 12] = [
    "void",
    "bool",
    "char",
    "short",
    "int",
    "long",
    "signed",
    "unsigned",
    "float",
    "double",
    "const",
    "__restrict__",
];

/// A `__global__` function's definition.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    /// The named namespaces around it, as a prefix: `acme::detail::`.
    pub namespace: String,
    pub line: u32,
    pub template: Vec<Declared>,
    pub params: Vec<Declared>,
    /// The template parameter by which the body multiplies the block's index or sizes an array.
    pub sizing_param: Option<usize>,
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

/// A class that the file defines, which may serve as a template's operator.
pub struct CppClass {
    pub name: String,
    pub is_template: bool,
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
                    scopes.push(
                        name.filter(|name| !name.is_empty())
                            .map_or_else(String::new, |name| name + "::"),
                    );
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
        let is_used_as = |param: &Declared, pattern: &str| {
            let name = param.name.as_deref().unwrap_or("?");
            occurrences(&self.tokens[body.clone()], &pattern.replace('#', name)) > 0
        };
        let is_sizing = |param: &Declared| {
            let counts_rows = is_used_as(param, "# + threadIdx.x /")
                || is_used_as(param, "# + threadIdx.y")
                || is_used_as(param, "# + warp");
            (is_used_as(param, "blockIdx.x * # +") && !counts_rows)
                || (is_used_as(param, "[#];") && is_used_as(param, "# / 2"))
        };
        Some(Definition {
            name: name.text.clone(),
            namespace,
            line: name.line,
            sizing_param: template.iter().position(is_sizing),
            template,
            params: declare(enclosed(heading, open)?).filter(|param| param.ty != "void").collect(),
            body,
        })
    }

    fn declared(&self, item: &[CppToken]) -> Declared {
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

    /// Follows `typedef`, `using` and `#define`.
    fn resolve_type(&self, written: &[CppToken]) -> String {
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

    fn statements(&self) -> impl Iterator<Item = &[CppToken]> {
        self.tokens.split(|token| [";", "{", "}"].contains(&&*token.text))
    }

    pub fn classes(&self) -> Vec<CppClass> {
        let class = |heading: &[CppToken]| {
            let is_template = *heading.first()? == "template";
            match &heading[if is_template { closing(heading, 1)? + 1 } else { 0 }..] {
                [keyword, name] if *keyword == "struct" || *keyword == "class" => {
                    Some(CppClass { name: name.text.clone(), is_template })
                }
                _ => None,
            }
        };
        self.statements().filter_map(class).collect()
    }

    pub fn has_main(&self) -> bool {
        ["int main(", "void main(", "auto main("].iter().any(|start| self.has(start))
    }

    /// Whether these tokens stand anywhere in the file.
    pub fn has(&self, text: &str) -> bool {
        occurrences(&self.tokens, text) > 0
    }

    /// How often the kernel's own body holds these tokens, such as `threadIdx.y`.
    pub fn mentions(&self, kernel: &Definition, text: &str) -> usize {
        occurrences(&self.tokens[kernel.body.clone()], text)
    }

    /// The named constants that the kernel's body uses, in order.
    pub fn constants_in(&self, kernel: &Definition) -> Vec<(String, i128)> {
        self.constants_among(self.tokens[kernel.body.clone()].iter(), kernel.body.end)
    }

    /// The macros that have a whole number for their value, by name.
    pub fn constant_macros(&self) -> Vec<(String, i128)> {
        let mut names: Vec<CppToken> = self.macros.keys().flat_map(|name| lex(name, 0)).collect();
        names.sort_by(|a, b| a.text.cmp(&b.text));
        self.constants_among(names.iter(), self.tokens.len())
    }

    fn constants_among<'t>(
        &self,
        tokens: impl Iterator<Item = &'t CppToken>,
        position: usize,
    ) -> Vec<(String, i128)> {
        let mut seen = std::collections::HashSet::new();
        let names = tokens.filter(|token| token.is_name() && seen.insert(&token.text)).take(500);
        let value =
            |name: &CppToken| NameScope::new(self, position).integer(std::slice::from_ref(name));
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

fn occurrences(tokens: &[CppToken], text: &str) -> usize {
    let wanted = lex(text, 0);
    let windows = tokens.windows(wanted.len().max(1));
    windows.filter(|window| window.iter().zip(&wanted).all(|(a, b)| a.text == b.text)).count()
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
