//! Whether a line that loads a value only copies it into a new local variable.
//!
//! No hook sees such a variable, so its uses are read from the text. The load counts as a use if one
//! of them is sure to follow, as in `float sum = h[0]; print(sum);`. It does not in
//! `float x = h[i]; if (i < n) sum += x;`.

use std::ops::Range;

use crate::compiler::lexer::{CppToken, enclosed, heading, nesting, statement_end};

pub fn only_copies(tokens: &[CppToken], line: u32) -> bool {
    let on_line = || (1..tokens.len()).filter(|&at| tokens[at].line == line);
    let loads = on_line().filter(|&at| starts_load(tokens, at)).count();
    on_line()
        .filter_map(|at| LocalCopy::declared_at(tokens, at))
        .any(|copy| copy.loads == loads && block_use(copy.scope, &copy.name.text) != FirstUse::Sure)
}

/// `float x = h[i];`, or `for (float x : h)`.
struct LocalCopy<'a> {
    name: &'a CppToken,
    loads: usize,
    /// The statements that can see it, and perhaps more after a closing brace.
    scope: &'a [CppToken],
}

impl<'a> LocalCopy<'a> {
    fn declared_at(tokens: &'a [CppToken], at: usize) -> Option<LocalCopy<'a>> {
        let [ty, name, sign] = tokens[at - 1..].first_chunk()?;
        if !ty.is_name() || ty.is_any(&["else", "do", "case"]) || !name.is_name() {
            return None;
        }
        let mut depth = 0;
        let end = (at + 2..tokens.len()).find(|&at| {
            depth += nesting(&tokens[at], false);
            depth < 0 || depth == 0 && tokens[at] == ";"
        })?;
        let loads = (at + 2..end).filter(|&at| starts_load(tokens, at)).count();
        let scope = match (sign.text.as_str(), tokens[end].text.as_str()) {
            (":", ")") => &tokens[end + 1..statement_end(tokens, end + 1)?],
            ("=", ";") if is_element(tokens, at + 2..end) => &tokens[end + 1..],
            _ => return None,
        };
        Some(LocalCopy { name, loads, scope })
    }
}

fn starts_load(tokens: &[CppToken], at: usize) -> bool {
    let follows_operand = tokens[at - 1]
        .text
        .ends_with(|last: char| last.is_alphanumeric() || matches!(last, '_' | ')' | ']' | '.'));
    tokens[at].is_any(&["[", "->"]) || tokens[at] == "*" && !follows_operand
}

/// `*p` or `rows[i].sum`, with no call, no arithmetic outside its subscripts, and nothing inside them
/// that may be the junk itself.
fn is_element(tokens: &[CppToken], value: Range<usize>) -> bool {
    let may_be_fetched = |name: &CppToken| {
        name.is_name() && tokens.windows(2).any(|pair| pair[0] == "&" && pair[1].text == name.text)
    };
    let mut depth = 0;
    value.skip_while(|&at| tokens[at] == "*").all(|at| {
        let token = &tokens[at];
        depth += nesting(token, false);
        match depth {
            0 => token.is_name() || token.is_any(&["]", ".", "->"]),
            1 if *token == "[" => true,
            1 => *token != "(" && !starts_load(tokens, at) && !may_be_fetched(token),
            _ => false,
        }
    })
}

#[derive(Clone, Copy, PartialEq)]
enum FirstUse {
    Sure,
    /// The rest of the loop's body may be skipped first.
    Skippable,
    NotYet,
}

fn block_use(mut statements: &[CppToken], name: &str) -> FirstUse {
    while statements.first().is_some_and(|token| *token != "}") {
        // Code that cannot be followed is searched as it stands.
        let end = statement_end(statements, 0).unwrap_or(statements.len());
        match statement_use(&statements[..end], name) {
            FirstUse::NotYet => statements = &statements[end..],
            found => return found,
        }
    }
    FirstUse::NotYet
}

/// An inner loop is taken to run.
fn statement_use(statement: &[CppToken], name: &str) -> FirstUse {
    match (statement[0].text.as_str(), heading(statement, 0)) {
        ("break" | "continue", _) => FirstUse::Skippable,
        ("{", _) => block_use(enclosed(statement, 0).unwrap_or_default(), name),
        ("if", Some((condition, then))) if !evaluates(condition, name) => {
            let end = statement_end(statement, then).unwrap_or(statement.len());
            let branches = [&statement[then..end], statement.get(end + 1..).unwrap_or_default()];
            match branches.map(|branch| block_use(branch, name)) {
                [FirstUse::Sure, FirstUse::Sure] => FirstUse::Sure,
                uses if uses.contains(&FirstUse::Skippable) => FirstUse::Skippable,
                _ => FirstUse::NotYet,
            }
        }
        ("for" | "while", Some((head, body))) if !evaluates(head, name) => {
            match block_use(&statement[body..], name) {
                FirstUse::Sure => FirstUse::Sure,
                _ => FirstUse::NotYet,
            }
        }
        _ if evaluates(statement, name) => FirstUse::Sure,
        _ => FirstUse::NotYet,
    }
}

/// Whether it is named outside `(void)x`, and outside the operands that `?`, `&&` and `||` may skip.
fn evaluates(code: &[CppToken], name: &str) -> bool {
    let mut depth = 0;
    let mut skippable_from = None;
    code.iter().enumerate().any(|(at, token)| {
        depth += nesting(token, false);
        skippable_from.take_if(|from| depth < *from || depth == *from && token.is_any(&[",", ";"]));
        if token.is_any(&["?", "&&", "||"]) {
            skippable_from.get_or_insert(depth);
        }
        let is_member = at > 0 && code[at - 1].is_any(&[".", "->"]);
        let is_discarded = at > 1 && code[at - 2] == "void";
        *token == name && skippable_from.is_none() && !is_member && !is_discarded
    })
}

#[cfg(test)]
mod tests {
    use crate::compiler::lexer::lex_code;

    fn only_copies(body: &str) -> bool {
        super::only_copies(
            &lex_code(&format!("void f() {{\n{body}\n}}\nint g() {{ return x; }}")),
            2,
        )
    }

    #[test]
    fn a_load_is_a_use_if_its_variable_is_sure_to_be_used() {
        for body in [
            "float x = h[7]; (void)x;",
            "const auto x = *p;",
            "for (i = 0; i < m; i++) { float x = h[2 * i]; if (i < n) sum += x; }",
            "float x = rows[i].sum;\nif (i >= n) continue;\nsum += x;",
            "for (float x : h) {\nif (i++ == n) { break; }\nsum += x;\n}",
            "float x = h[i];\nsum += i < n ? x : 0;",
            "float x = h[i];\nif (i < n && x > best) best = x;",
            "float x = h[i];\nfor (k = 0; k < 3; k++) if (i < n) sum += x;",
            "float x = h[i];\nsum += step.x;",
        ] {
            assert!(only_copies(body), "{body}");
        }
        for body in [
            "float x = h[0];\nif (status) return;\nprintf(\"%s %f\", ok ? a : b, x);",
            "float x = h[0];\nif (fabs(x - wanted) > 1 || failed) fail();",
            "float x = h[i];\nif (i % 2) odd += x; else { even += x; }",
            "float x = h[0];\nfor (i = 0; i < n; i++) h[i] /= x;",
            "for (float x : h) sum += x;",
            "float x = h[0] + 1;",
            "float x = sqrt(h[0]);",
            "float x = h[order[0]];",
            "float x = h[best->index];",
            "fetch(&at); float x = h[at];",
            "float x = h[0]; print(h[1]);",
            "float& x = h[0]; if (n) print(x);",
            "if (n) {} else sum = h[0];",
            "sum += h[0];",
        ] {
            assert!(!only_copies(body), "{body}");
        }
    }
}
