//! A struct's fields, and the variables that live on the device.

use super::definitions::{Declared, template_arguments};
use super::tokens::CppSource;
use crate::compiler::lexer::{CppToken, closing, enclosed, items, lex, nesting, opening};

const STORAGE: [&str; 5] = ["__device__", "__constant__", "__managed__", "static", "extern"];

/// The calls by which a host can write a variable, and which argument names it.
const SYMBOL_CALLS: [(&str, usize); 3] =
    [("cudaMemcpyToSymbol", 0), ("cudaMemcpyToSymbolAsync", 0), ("cudaGetSymbolAddress", 1)];

/// A variable declared outside any function.
pub struct Global {
    /// Of its elements, if it is an array.
    pub ty: String,
    pub is_constant: bool,
    pub has_initialiser: bool,
    /// Host code copies to it, or could write it directly.
    pub is_set_by_host: bool,
}

impl CppSource {
    pub fn global(&self, name: &str) -> Option<Global> {
        self.statements().find_map(|statement| {
            let has = |word: &str| statement.iter().any(|token| *token == word);
            if !STORAGE[..3].iter().any(|word| has(word)) || !has(name) {
                return None;
            }
            let mut plain = statement.to_vec();
            plain.retain(|token| !STORAGE.contains(&&*token.text));
            let (declared, is_array) =
                self.declarators(&plain).find(|(one, _)| one.name.as_deref() == Some(name))?;
            let ty = match declared.ty.strip_suffix(" *") {
                Some(element) if is_array => element,
                _ => &declared.ty,
            };
            let is_symbol_of = |(function, place): (&str, usize)| {
                self.calls(function).any(|call| call.get(place).is_some_and(|it| *it == [name]))
            };
            Some(Global {
                ty: ty.to_owned(),
                is_constant: has("__constant__") || has("const"),
                has_initialiser: declared.default.is_some(),
                is_set_by_host: has("__managed__") || SYMBOL_CALLS.into_iter().any(is_symbol_of),
            })
        })
    }

    /// The data members of a struct such as `Span<float>`. `None` if one is an array.
    pub fn fields(&self, ty: &str) -> Option<Vec<Declared>> {
        let name = ty.split('<').next()?.trim().rsplit([':', ' ']).next()?;
        let (template, body) = self.class_body(name)?;
        let arguments = template_arguments(ty);
        let substitute = |token: &CppToken| {
            let position =
                template.iter().position(|param| param.name.as_ref() == Some(&token.text));
            let argument = position.and_then(|at| arguments.get(at));
            argument.map_or_else(|| vec![token.clone()], |argument| lex(argument, token.line))
        };
        let mut depth = 0;
        let members = body.split(|token| {
            depth += nesting(token, false);
            depth == 0 && token.is_any(&[";", "}", ":"])
        });
        let holds_no_data = |token: &CppToken| {
            token.is_any(&["(", "static", "using", "typedef", "public", "private"])
        };
        let mut fields = Vec::new();
        for member in members.filter(|member| !member.iter().any(holds_no_data)) {
            let member: Vec<CppToken> = member.iter().flat_map(substitute).collect();
            for (field, is_array) in self.declarators(&member) {
                if is_array {
                    return None;
                }
                fields.push(field);
            }
        }
        Some(fields)
    }

    /// The template parameters and the body of `struct name {…}` or `typedef struct {…} name;`.
    fn class_body(&self, name: &str) -> Option<(Vec<Declared>, &[CppToken])> {
        let tokens = &self.tokens[..];
        let is_keyword = |at: usize| tokens[at].is_any(&["struct", "class"]);
        (1..tokens.len().saturating_sub(1)).filter(|&at| tokens[at] == name).find_map(|at| {
            if tokens[at - 1] == "}" {
                return Some((Vec::new(), enclosed(tokens, opening(tokens, at - 1)?)?));
            }
            if !is_keyword(at - 1) || tokens[at + 1] != "{" {
                return None;
            }
            let end = closing(tokens, at + 1)?;
            let list = at.checked_sub(2).filter(|&close| tokens[close] == ">");
            let list = list.and_then(|close| enclosed(tokens, opening(tokens, close)?));
            let template = items(list.unwrap_or(&[]), true).into_iter();
            Some((template.map(|item| self.declared(item)).collect(), &tokens[at + 2..end]))
        })
    }

    /// Each name in `float *a, b[4] = …`, and whether it is an array.
    fn declarators(&self, statement: &[CppToken]) -> impl Iterator<Item = (Declared, bool)> {
        let items = items(statement, false);
        let first = items.first().copied().unwrap_or_default();
        let end = |marks: &[&str]| first.iter().position(|token| marks.contains(&&*token.text));
        let name = end(&["[", "="]).unwrap_or(first.len()).saturating_sub(1);
        let base = &first[..end(&["*"]).unwrap_or(name).min(name)];
        items.into_iter().enumerate().map(move |(at, item)| {
            let whole = [if at == 0 { &[] } else { base }, item].concat();
            let is_array =
                item.iter().take_while(|token| **token != "=").any(|token| *token == "[");
            (self.declared(&whole), is_array)
        })
    }
}
