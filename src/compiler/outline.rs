//! Cuts C++ into declarations and statements by its punctuation alone, so it need not compile.

use super::lexer::{CppToken, closing, nesting, opening};

/// A declaration that has a part in braces.
pub struct Braced<'a> {
    pub heading: &'a [CppToken],
    /// Without the braces.
    pub body: &'a [CppToken],
}

impl<'a> Braced<'a> {
    pub fn of(declaration: &'a [CppToken]) -> Option<Braced<'a>> {
        let close = declaration.iter().rposition(|token| *token == "}")?;
        let open = opening(declaration, close)?;
        Some(Braced { heading: &declaration[..open], body: declaration.get(open + 1..close)? })
    }

    pub fn is_function(&self) -> bool {
        // A constructor's last initialiser may end in a brace.
        let ends = [")", "}", "const", "noexcept", "override"];
        self.heading.last().is_some_and(|last| last.is_any(&ends))
            || self.heading.iter().any(|token| *token == "->")
    }

    pub fn is_type(&self) -> bool {
        let keywords = ["struct", "class", "union", "enum"];
        !self.is_function() && self.heading.iter().any(|token| token.is_any(&keywords))
    }
}

/// Those of a file, in whatever namespace, or the members in the body of a class.
pub fn declarations(code: &[CppToken]) -> Vec<&[CppToken]> {
    let mut found = cut(code, |so_far, next| {
        let goes_on = next.is_some_and(|next| next.is_any(&["{", ";", ","]));
        let last = &so_far[so_far.len() - 1];
        let may_be_named =
            so_far[0] == "typedef" || next.is_some_and(|next| next.line == last.line);
        match &*last.text {
            ";" => true,
            "{" => opens_scope(so_far),
            ":" => so_far[0].is_any(&["public", "protected", "private"]),
            "}" => Braced::of(so_far)
                .is_none_or(|braced| !(goes_on || (braced.is_type() && may_be_named))),
            ")" => is_macro_call(so_far) && !goes_on,
            _ => false,
        }
    });
    found.retain(|piece| piece[0] != "}" && !piece[piece.len() - 1].is_any(&["{", ":"]));
    found
}

/// Those of a function's body, at any depth. What opens a block, such as `if (x) {`, counts as
/// one. A lambda is part of the statement that holds it.
pub fn statements(body: &[CppToken]) -> Vec<&[CppToken]> {
    let mut found = cut(body, |so_far, _| match so_far {
        [only] => only.is_any(&[";", "{", "}"]),
        [first, .., last] if *last == "{" => first.is_any(&BLOCK_KEYWORDS),
        [.., last] => *last == ";" || (*last == "}" && Braced::of(so_far).is_none()),
        [] => false,
    });
    found.retain(|piece| piece.len() > 1);
    found
}

const BLOCK_KEYWORDS: [&str; 10] =
    ["if", "else", "for", "while", "do", "switch", "case", "default", "try", "catch"];

/// `ends` is given a piece so far and the token after it. A bracket that does not end the piece is
/// passed over with all that it encloses.
fn cut(
    tokens: &[CppToken],
    ends: impl Fn(&[CppToken], Option<&CppToken>) -> bool,
) -> Vec<&[CppToken]> {
    let mut pieces = Vec::new();
    let (mut start, mut at) = (0, 0);
    while at < tokens.len() {
        if at + 1 == tokens.len() || ends(&tokens[start..=at], tokens.get(at + 1)) {
            pieces.push(&tokens[start..=at]);
            start = at + 1;
        } else if nesting(&tokens[at], false) > 0 {
            at = closing(tokens, at).unwrap_or(tokens.len() - 1);
            continue;
        }
        at += 1;
    }
    pieces
}

fn opens_scope(opening: &[CppToken]) -> bool {
    match opening {
        [keyword, language, _] if *keyword == "extern" => language.is_quoted(),
        _ => opening.iter().take(2).any(|token| *token == "namespace"),
    }
}

/// Such as `REGISTER(sum)`, which needs no semicolon.
fn is_macro_call(tokens: &[CppToken]) -> bool {
    let is_capitals = tokens[0].text.starts_with(char::is_uppercase)
        && !tokens[0].text.contains(char::is_lowercase);
    is_capitals && tokens.get(1).is_some_and(|token| *token == "(")
}

#[cfg(test)]
mod tests {
    use super::{declarations, statements};
    use crate::compiler::lexer::{CppToken, lex_code, spell};

    fn spelled(pieces: Vec<&[CppToken]>) -> Vec<String> {
        pieces.into_iter().map(|piece| spell(piece).replace(' ', "")).collect()
    }

    #[test]
    fn declarations_are_found_within_namespaces() {
        let code = "namespace a { BIND(x) struct S { int i; } s; extern \"C\" { S::S() : i{1} {} }
                    int t[] = {1}; }";
        let wanted = ["BIND(x)", "structS{inti;}s;", "S::S():i{1}{}", "intt[]={1};"];
        assert_eq!(spelled(declarations(&lex_code(code))), wanted);
    }

    #[test]
    fn statements_are_found_within_blocks() {
        let code = "for (;;) { auto f = [] { g(); }; } if (a) b(); else { c() } return 0";
        let wanted = ["for(;;){", "autof=[]{g();};", "if(a)b();", "else{", "c()}", "return0"];
        assert_eq!(spelled(statements(&lex_code(code))), wanted);
    }
}
