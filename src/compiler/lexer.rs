//! C++ text as tokens, and the brackets among them. Nothing is preprocessed, and no text is refused.

use std::ops::Range;

use logos::Logos;

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"[^\S\n]+|\\[ \t]*\r?\n")]
enum Lexeme {
    #[token("\n")]
    LineEnd,
    #[regex(r"//(\\\r?\n|[^\n])*", allow_greedy = true)]
    #[token("/*", |lexer| run_past(lexer, "*/"))]
    Comment,
    /// Visual Studio formats a launch as `<< <grid, block>> >`.
    #[regex(r"<[ \t]*<[ \t]*<|>[ \t]*>[ \t]*>")]
    Chevrons,
    #[regex(r#"(u8|[uUL])?R"[^ ()\\\n"]*\("#, raw_string)]
    #[regex(r#""([^"\\\n]|\\[^\n]|\\\r?\n)*"|'([^'\\\n]|\\[^\n][0-9a-fA-F]*)'"#)]
    #[regex(r"[0-9]([eE][+-]|'?[0-9a-zA-Z_.])*|[\w--0-9]\w*")]
    #[regex(r"<<=?|>>=?|::|->|&&|\|\||\+\+|--|[-+*/%&|^<>=!]=")]
    #[regex(r"[^\s\w]")]
    Plain,
}

fn run_past(lexer: &mut logos::Lexer<Lexeme>, end: &str) {
    let rest = lexer.remainder();
    lexer.bump(rest.find(end).map_or(rest.len(), |at| at + end.len()));
}

fn raw_string(lexer: &mut logos::Lexer<Lexeme>) {
    let delimiter = lexer.slice().split(['"', '(']).nth(1).unwrap_or_default();
    run_past(lexer, &format!("){delimiter}\""));
}

#[derive(Clone, Debug)]
pub struct CppToken {
    /// As written, but that a launch's chevrons are closed up.
    pub text: String,
    pub line: u32,
    /// Where it stands in the text that was scanned.
    pub bytes: Range<usize>,
    starts_line: bool,
}

impl CppToken {
    pub fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| c.is_alphabetic() || c == '_') && !self.is_quoted()
    }

    /// Whether it is a string or a character.
    pub fn is_quoted(&self) -> bool {
        self.text.ends_with(['"', '\''])
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.contains(&self.text.as_str())
    }
}

impl PartialEq<&str> for CppToken {
    fn eq(&self, text: &&str) -> bool {
        self.text == *text
    }
}

/// Every token, with those of directives.
pub fn lex(text: &str, first_line: u32) -> Vec<CppToken> {
    let mut tokens = Vec::new();
    let (mut line, mut counted) = (first_line, 0);
    let mut starts_line = true;
    for (lexeme, bytes) in Lexeme::lexer(text).spanned() {
        line += text[counted..bytes.start].matches('\n').count() as u32;
        counted = bytes.start;
        let written = &text[bytes.clone()];
        let text = match lexeme {
            Ok(Lexeme::LineEnd) => {
                starts_line = true;
                continue;
            }
            Ok(Lexeme::Comment) => continue,
            Ok(Lexeme::Chevrons) => written[..1].repeat(3),
            Ok(Lexeme::Plain) | Err(()) => written.to_owned(),
        };
        tokens.push(CppToken { text, line, bytes, starts_line });
        starts_line = false;
    }
    tokens
}

/// Lines as the preprocessor sees them: a backslash or a comment joins two. None is empty.
pub fn logical_lines(tokens: &[CppToken]) -> impl Iterator<Item = &[CppToken]> {
    tokens.chunk_by(|_, next| !next.starts_line)
}

/// The keyword of a line that is a directive, and what follows it.
pub fn directive(line: &[CppToken]) -> Option<(&str, &[CppToken])> {
    match line {
        [hash, keyword, rest @ ..] if *hash == "#" => Some((&keyword.text, rest)),
        _ => None,
    }
}

/// A file's tokens outside directives, from every branch of each `#if`.
pub fn lex_code(text: &str) -> Vec<CppToken> {
    logical_lines(&lex(text, 1)).filter(|line| line[0] != "#").flatten().cloned().collect()
}

/// `text` with some of its tokens, given in order, replaced. Lines keep their numbers, and what
/// follows a token keeps its column unless the replacement is longer.
pub fn rewrite<'a>(text: &str, edits: impl IntoIterator<Item = (&'a CppToken, String)>) -> String {
    let mut rewritten = String::new();
    let mut copied = 0;
    for (token, replacement) in edits {
        let width = token.bytes.len();
        rewritten += &text[copied..token.bytes.start];
        rewritten += &replacement;
        rewritten += &" ".repeat(width.saturating_sub(replacement.len()));
        rewritten.extend(text[token.bytes.clone()].matches('\n'));
        copied = token.bytes.end;
    }
    rewritten + &text[copied..]
}

/// Tokens as C++ again.
pub fn spell(tokens: &[CppToken]) -> String {
    tokens.iter().map(|token| token.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// How a token changes the depth of brackets. Angle brackets count only in types.
pub fn nesting(token: &CppToken, in_type: bool) -> i32 {
    match token.text.as_str() {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        "<" if in_type => 1,
        ">" | ">>" | ">>>" if in_type => -(token.text.len() as i32),
        _ => 0,
    }
}

/// The index of the bracket that closes the one at `open`.
pub fn closing(tokens: &[CppToken], open: usize) -> Option<usize> {
    let in_type = *tokens.get(open)? == "<";
    let mut depth = 0;
    (open..tokens.len()).find(|&at| {
        depth += nesting(&tokens[at], in_type);
        depth <= 0
    })
}

/// The index of the bracket that opens the one at `close`.
pub fn opening(tokens: &[CppToken], close: usize) -> Option<usize> {
    let in_type = tokens.get(close)?.text.starts_with('>');
    let mut depth = 0;
    (0..=close).rev().find(|&at| {
        depth += nesting(&tokens[at], in_type);
        depth >= 0
    })
}

/// What lies between the bracket at `open` and its partner.
pub fn enclosed(tokens: &[CppToken], open: usize) -> Option<&[CppToken]> {
    tokens.get(open + 1..closing(tokens, open)?)
}

/// Splits a list at the commas that are outside all brackets.
pub fn items(tokens: &[CppToken], in_type: bool) -> Vec<&[CppToken]> {
    let mut depth = 0;
    let items = tokens.split(|token| {
        depth += nesting(token, in_type);
        depth == 0 && *token == ","
    });
    items.filter(|item| !item.is_empty()).collect()
}

/// What stands in the brackets after the word at `at`, and where the rest starts.
pub fn heading(tokens: &[CppToken], at: usize) -> Option<(&[CppToken], usize)> {
    let open = at + 1 + usize::from(*tokens.get(at + 1)? == "constexpr");
    let inside = enclosed(tokens, open).filter(|_| tokens[open] == "(")?;
    Some((inside, open + inside.len() + 2))
}

/// Just past the statement that starts at `at`.
pub fn statement_end(tokens: &[CppToken], at: usize) -> Option<usize> {
    match tokens.get(at)?.text.as_str() {
        "{" => Some(closing(tokens, at)? + 1),
        "for" | "while" | "switch" => statement_end(tokens, heading(tokens, at)?.1),
        "if" => {
            let end = statement_end(tokens, heading(tokens, at)?.1)?;
            let has_else = tokens.get(end).is_some_and(|token| *token == "else");
            if has_else { statement_end(tokens, end + 1) } else { Some(end) }
        }
        _ => {
            let mut depth = 0;
            let len = tokens[at..].iter().position(|token| {
                depth += nesting(token, false);
                depth <= 0 && *token == ";"
            })?;
            Some(at + len + 1)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{lex, lex_code, spell};

    #[test]
    fn nothing_in_a_comment_or_a_literal_is_code() {
        for (text, tokens) in [
            ("a /* \" */ b // c \\\n d\ne", "a|b|e"),
            (r#"f("//\"", '"', '\'', '\x41')"#, r#"f|(|"//\""|,|'"'|,|'\''|,|'\x41'|)"#),
            ("R\"x(\n)\" })x\";", "R\"x(\n)\" })x\"|;"),
            ("1'000'000+1e-3f>>=né", "1'000'000|+|1e-3f|>>=|né"),
            ("k << <1, n >> 5 >> > (x)", "k|<<<|1|,|n|>>|5|>>>|(|x|)"),
            ("a < <b > >c", "a|<|<|b|>|>|c"),
            ("don't \"stop\n} /* ever", "don|'|t|\"|stop|}"),
        ] {
            let found: Vec<String> = lex(text, 1).into_iter().map(|token| token.text).collect();
            assert_eq!(found.join("|"), tokens);
        }
    }

    #[test]
    fn code_keeps_its_places_among_directives() {
        let text = "#define A \\\r\n  { /*\n*/ }\n/* é */ int\n  # if 1\nx";
        let code = lex_code(text);
        assert_eq!(spell(&code), "int x");
        assert_eq!([code[0].line, code[1].line], [4, 6]);
        assert_eq!(&text[code[0].bytes.clone()], "int");
    }
}
