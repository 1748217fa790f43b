//! The way from the top of a host function to one of its statements.

use std::iter::successors;

use crate::compiler::lexer::{CppToken, heading, items, nesting, statement_end};

#[derive(Default)]
pub struct Approach<'a> {
    /// The brace that opens the function.
    pub function: usize,
    /// Each test on the way, and how it must come out.
    pub conditions: Vec<(&'a [CppToken], bool)>,
    pub is_in_loop: bool,
    /// The innermost statement that could be followed.
    pub reached: usize,
}

impl<'a> Approach<'a> {
    /// As far as the statements can be followed.
    pub fn to(tokens: &'a [CppToken], target: usize) -> Approach<'a> {
        let mut open = Vec::new();
        for (at, token) in tokens[..target].iter().enumerate() {
            match token.text.as_str() {
                "{" => open.push(at),
                "}" => open.truncate(open.len().saturating_sub(1)),
                _ => {}
            }
        }
        let is_body = |&at: &usize| at > 0 && tokens[at - 1].is_any(&[")", "const", "noexcept"]);
        let Some(function) = open.into_iter().find(is_body) else { return Approach::default() };
        let mut approach = Approach { function, ..Approach::default() };
        let mut statement = Some(function);
        while let Some(at) = statement {
            approach.reached = at;
            statement = approach.enter(tokens, at, target);
        }
        approach
    }

    /// Goes one level into the statement at `at`, and returns the inner one that holds `target`.
    fn enter(&mut self, tokens: &'a [CppToken], at: usize, target: usize) -> Option<usize> {
        match tokens[at].text.as_str() {
            "{" => {
                let mut next = at + 1;
                loop {
                    let end = statement_end(tokens, next)?;
                    if end > target {
                        return Some(next);
                    }
                    self.pass(&tokens[next..end]);
                    next = end;
                }
            }
            "if" => {
                let (condition, then) = heading(tokens, at)?;
                let otherwise = statement_end(tokens, then)?;
                self.require(condition, target < otherwise);
                Some(if target < otherwise { then } else { otherwise + 1 })
            }
            "for" | "while" | "do" => {
                self.is_in_loop = true;
                if tokens[at] == "do" { Some(at + 1) } else { Some(heading(tokens, at)?.1) }
            }
            _ => None,
        }
    }

    /// Notes what must hold for an earlier statement to let the function go on.
    fn pass(&mut self, statement: &'a [CppToken]) -> Option<()> {
        let (inside, rest) = heading(statement, 0)?;
        let name = statement[0].text.to_lowercase();
        if ["assert", "check", "require", "ensure"].iter().any(|word| name.ends_with(word)) {
            self.require(items(inside, false).first()?, true);
        } else if name == "if" {
            let then = &statement[rest..statement_end(statement, rest)?];
            let first = usize::from(then[0] == "{");
            let mut starts = successors(Some(first), |&at| statement_end(then, at));
            if starts.any(|at| leaves(&then[at..])) {
                self.require(inside, false);
            }
        }
        Some(())
    }

    /// Each part of `a && b` stands alone, so that one which cannot be evaluated hides no other.
    fn require(&mut self, condition: &'a [CppToken], holds: bool) {
        let outside_brackets = |operators: &'static [&'static str]| {
            let mut depth = 0;
            move |token: &CppToken| {
                depth += nesting(token, false);
                depth == 0 && token.is_any(operators)
            }
        };
        let (joint, looser): (&[&str], &[&str]) = match holds {
            true => (&["&&"], &["||", "?"]),
            false => (&["||"], &["?"]),
        };
        let joint = if condition.iter().any(outside_brackets(looser)) { &[] } else { joint };
        self.conditions.extend(condition.split(outside_brackets(joint)).map(|part| (part, holds)));
    }
}

fn leaves(statement: &[CppToken]) -> bool {
    let first = statement.iter().find(|token| !token.is_any(&["std", "::"]));
    first.is_some_and(|token| token.is_any(&["return", "throw", "exit", "abort"]))
}
