//! Evaluates the expressions of a launch, where the source leaves no doubt about them.

use std::cell::Cell;
use std::rc::Rc;

use super::guards::Approach;
use super::tokens::{CppSource, Macro};
use crate::base::cpp_types::scalar_type;
use crate::base::dims::Dims;
use crate::base::value::Type;
use crate::compiler::lexer::{CppToken, closing, enclosed, items, nesting};
use crate::input::Number;

/// Bounds the work on macros that are circular or that double at each level.
const FUEL: u32 = 300;

const PRECEDENCE: [&[&str]; 9] = [
    &["||"],
    &["&&"],
    &["|"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// The names visible at one token of a program.
#[derive(Clone)]
pub struct NameScope<'a> {
    program: &'a CppSource,
    position: usize,
    bound: Vec<(String, Number)>,
    fuel: Rc<Cell<u32>>,
    met_parameter: Rc<Cell<bool>>,
}

impl<'a> NameScope<'a> {
    pub fn new(program: &'a CppSource, position: usize) -> NameScope<'a> {
        let fuel = Rc::new(Cell::new(FUEL));
        NameScope { program, position, bound: Vec::new(), fuel, met_parameter: Rc::default() }
    }

    /// Whether a value was unknown because it is a function's parameter, for the caller to choose.
    pub fn met_parameter(&self) -> bool {
        self.met_parameter.get()
    }

    /// As if `name` had this value, whatever the source says.
    pub fn binding(mut self, name: &str, value: Number) -> NameScope<'a> {
        self.bound.push((name.to_owned(), value));
        self
    }

    pub fn integer(&self, tokens: &[CppToken]) -> Option<i128> {
        self.number(tokens).map(truncate)
    }

    pub fn number(&self, tokens: &[CppToken]) -> Option<Number> {
        let mut tokens = tokens;
        // A macro that stands alone has no neighbours to mix with.
        if let [name] = tokens
            && let Some(alone) = self.program.macros.get(&name.text)
            && self.bound(&name.text).is_none()
        {
            tokens = &alone.body;
        }
        let value = self.conditional(&mut tokens)?;
        tokens.is_empty().then_some(value)
    }

    /// A `dim3`, or a number that converts to one.
    pub fn dims(&self, tokens: &[CppToken]) -> Option<Dims> {
        let is_variable = |name| !self.program.is_defined(name) && self.bound(name).is_none();
        let listed = match tokens {
            [name] if name.is_name() && is_variable(&name.text) => {
                let (scope, value) = self.definition(&name.text)?;
                return scope.dims(value);
            }
            [ty, rest @ ..] if *ty == "dim3" => enclosed(rest, 0)?,
            _ if closing(tokens, 0)? + 1 == tokens.len() && tokens.len() > 2 => {
                enclosed(tokens, 0)?
            }
            _ => tokens,
        };
        let mut dims = [1; 3];
        for (slot, item) in dims.iter_mut().zip(items(listed, false)) {
            *slot = self.integer(item)?.try_into().ok()?;
        }
        Some(Dims(dims))
    }

    fn burn(&self) -> Option<()> {
        self.fuel.set(self.fuel.get().checked_sub(1)?);
        Some(())
    }

    fn bound(&self, name: &str) -> Option<Number> {
        self.bound.iter().rfind(|(bound, _)| bound == name).map(|(_, value)| *value)
    }

    fn conditional(&self, rest: &mut &[CppToken]) -> Option<Number> {
        self.burn()?;
        let condition = self.binary(rest, 0)?;
        if !eat(rest, "?") {
            return Some(condition);
        }
        let yes = self.conditional(rest)?;
        let no = eat(rest, ":").then(|| self.conditional(rest))??;
        Some(if f64::from(condition) != 0.0 { yes } else { no })
    }

    fn binary(&self, rest: &mut &[CppToken], lowest: usize) -> Option<Number> {
        let mut left = self.unary(rest)?;
        while let Some(operator) = rest.first()
            && let Some(level) = PRECEDENCE.iter().position(|ops| ops.contains(&&*operator.text))
            && level >= lowest
        {
            *rest = &rest[1..];
            left = apply(&operator.text, left, self.binary(rest, level + 1)?)?;
        }
        Some(left)
    }

    fn unary(&self, rest: &mut &[CppToken]) -> Option<Number> {
        self.burn()?;
        if *rest.first()? == "(" {
            let inner = group(rest)?;
            return match self.type_of(inner) {
                Some(ty) => Some(cast(self.unary(rest)?, ty)),
                None => self.number(inner),
            };
        }
        let first = rest.split_off_first()?;
        match first.text.as_str() {
            "-" => apply("-", Number::Integer(0), self.unary(rest)?),
            "!" | "not" => apply("==", Number::Integer(0), self.unary(rest)?),
            "std" if eat(rest, "::") => self.unary(rest),
            "true" | "false" => Some(Number::Integer((*first == "true").into())),
            "sizeof" => Some(Number::Integer(self.type_of(group(rest)?)?.size() as i128)),
            "static_cast" => {
                let ty = self.type_of(group(rest)?)?;
                Some(cast(self.number(group(rest)?)?, ty))
            }
            "defined" => {
                let name = if *rest.first()? == "(" { group(rest)? } else { rest.split_off(..1)? };
                Some(Number::Integer(self.program.is_defined(&name.first()?.text).into()))
            }
            _ if !first.is_name() => literal(&first.text),
            _ if rest.first().is_some_and(|next| *next == "(") => self.call(first, group(rest)?),
            _ if eat(rest, ".") => {
                let axis = ["x", "y", "z"].iter().position(|axis| eat(rest, axis))?;
                Some(Number::Integer(self.dims(std::slice::from_ref(first))?.0[axis].into()))
            }
            name => self.variable(name),
        }
    }

    fn variable(&self, name: &str) -> Option<Number> {
        if let Some(value) = self.bound(name) {
            return Some(value);
        }
        if let Some(definition) = self.program.macros.get(name) {
            // Without brackets, a macro's operators would mix with those around it.
            let mut depth = 0;
            let is_loose = definition.body.iter().skip(1).any(|token| {
                depth += nesting(token, false);
                depth == 0 && token.is_any(&["+", "-", "<<", "?"])
            });
            let is_bracketed = closing(&definition.body, 0)? + 1 == definition.body.len();
            return if is_loose && !is_bracketed { None } else { self.number(&definition.body) };
        }
        let (scope, value) = self.definition(name)?;
        let declared = self.type_of(&self.program.tokens[scope.position - 1..scope.position]);
        scope.number(value).map(|value| declared.map_or(value, |ty| cast(value, ty)))
    }

    fn call(&self, function: &CppToken, arguments: &[CppToken]) -> Option<Number> {
        let arguments = items(arguments, false).into_iter().map(|item| self.number(item));
        let arguments: Vec<Number> = arguments.collect::<Option<_>>()?;
        if let Some(Macro { params, body }) = self.program.formula(&function.text) {
            let params = params.iter().flatten().zip(arguments);
            let scope = params.fold(self.clone(), |scope, (name, it)| scope.binding(name, it));
            return scope.number(&body);
        }
        match (function.text.as_str(), &arguments[..]) {
            ("min", &[a, b]) => Some(if f64::from(a) < f64::from(b) { a } else { b }),
            ("max", &[a, b]) => Some(if f64::from(a) > f64::from(b) { a } else { b }),
            ("ceil" | "ceilf", &[x]) => Some(Number::Float(f64::from(x).ceil())),
            (_, &[x]) => Some(cast(x, self.type_of(std::slice::from_ref(function))?)),
            _ => None,
        }
    }

    fn type_of(&self, tokens: &[CppToken]) -> Option<Type> {
        scalar_type(&self.program.resolve_type(tokens))
    }

    /// Whether the assignment at `at` is made on the way here, if its value and its tests can be read.
    fn is_made(&self, at: usize) -> Option<bool> {
        let tokens = &self.program.tokens;
        let [mut way, ours] = [at, self.position - 1].map(|to| Approach::to(tokens, to));
        way.conditions
            .retain(|(test, _)| ours.conditions.iter().all(|it| !std::ptr::eq(it.0, *test)));
        let is_plain = way.function == ours.function && way.reached == at && !way.is_in_loop;
        let from = |position| NameScope { position, ..self.clone() };
        from(at)
            .number(assigned(&tokens[at..]).filter(|_| is_plain && !way.conditions.is_empty())?)?;
        way.conditions.iter().try_fold(true, |all, &(test, holds)| {
            let place = tokens[..at].iter().rposition(|it| std::ptr::eq(it, test.as_ptr()))?;
            Some(all & ((from(place).integer(test)? != 0) == holds))
        })
    }

    /// What was last assigned to `name`, unless something may have changed it since.
    fn definition(&self, name: &str) -> Option<(NameScope<'a>, &'a [CppToken])> {
        self.burn()?;
        let tokens = &self.program.tokens;
        let mut closed = 0;
        // The brackets just before an enclosing block, such as a function's parameters, are open.
        let mut is_heading = false;
        let mut is_assigned_elsewhere = false;
        let mut mentions = 0;
        for at in (1..self.position.min(tokens.len().saturating_sub(1))).rev() {
            let (before, token, after) = (&tokens[at - 1], &tokens[at], &tokens[at + 1]);
            if !(std::mem::take(&mut is_heading) && *token == ")") {
                closed -= nesting(token, false);
            }
            if closed < 0 {
                closed = 0;
                is_heading = *token == "{";
            }
            if *token != name || before.is_any(&[".", "->", "::"]) {
                continue;
            }
            mentions += 1;
            let is_declared = before.is_name() && !before.is_any(&["else", "return", "case"]);
            let is_plain = is_declared || before.is_any(&[";", "{", "}", ","]);
            let value = match after.text.as_str() {
                _ if closed > 0 && is_declared => continue,
                "=" if !is_declared && is_from_command_line(&tokens[at..]) => continue,
                "=" if closed == 0 && is_plain => assigned(&tokens[at..])?,
                "=" if let Some(is_made) = self.is_made(at) => match is_made {
                    true => assigned(&tokens[at..])?,
                    false => continue,
                },
                "(" | "{" if closed == 0 && is_plain => &tokens[at + 1..=closing(tokens, at + 1)?],
                _ if closed > 0 && may_change(&tokens[at - 1..]) => {
                    is_assigned_elsewhere = true;
                    continue;
                }
                "," | ")" if is_declared => {
                    self.met_parameter.set(true);
                    return None;
                }
                _ if is_declared || may_change(&tokens[at - 1..]) => return None,
                _ => continue,
            };
            // A constant cannot change, so what was assigned elsewhere only shares its name.
            let mut specifiers = tokens[..at].iter().rev().take_while(|token| token.is_name());
            let is_constant = specifiers.any(|token| token.is_any(&["const", "constexpr"]));
            // A zero only holds the place of what a call or the command line will put there.
            let is_placeholder = *value == ["0"] && mentions > 1;
            return (is_constant || !(is_assigned_elsewhere || is_placeholder))
                .then(|| (NameScope { position: at, ..self.clone() }, value));
        }
        None
    }
}

/// The value in `name = value;`.
fn assigned(tokens: &[CppToken]) -> Option<&[CppToken]> {
    let mut depth = 0;
    tokens[2..]
        .split(|token| {
            depth += nesting(token, false);
            depth < 0 || (depth == 0 && token.is_any(&[";", ","]))
        })
        .next()
}

/// A run with no arguments skips such an assignment, and keeps the default.
fn is_from_command_line(assignment: &[CppToken]) -> bool {
    assignment.iter().take_while(|token| **token != ";").any(|token| *token == "argv")
}

/// `around` starts one token before a variable.
fn may_change(around: &[CppToken]) -> bool {
    let after = around.get(if around[2] == "." { 4 } else { 2 }).map_or("", |token| &token.text);
    let assigns = after.ends_with('=') && !["==", "!=", "<=", ">="].contains(&after);
    assigns || ["++", "--"].contains(&after) || around[0].is_any(&["++", "--", "&", ">>"])
}

fn eat(rest: &mut &[CppToken], text: &str) -> bool {
    rest.first().is_some_and(|first| *first == text) && rest.split_off_first().is_some()
}

/// Takes a bracketed group from the front, and returns its inside.
fn group<'t>(rest: &mut &'t [CppToken]) -> Option<&'t [CppToken]> {
    let inner = enclosed(rest, 0)?;
    *rest = &rest[inner.len() + 2..];
    Some(inner)
}

fn literal(text: &str) -> Option<Number> {
    let text = text.replace('\'', "").to_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let (digits, radix) = match (digits.strip_prefix("0x"), digits.starts_with('0')) {
        (Some(hex), _) => (hex, 16),
        (None, is_octal) => (digits, if is_octal { 8 } else { 10 }),
    };
    let whole = i128::from_str_radix(digits, radix).ok().map(Number::Integer);
    whole.or_else(|| digits.trim_end_matches('f').parse().ok().map(Number::Float))
}

fn truncate(number: Number) -> i128 {
    if let Number::Integer(whole) = number { whole } else { f64::from(number) as i128 }
}

fn cast(number: Number, ty: Type) -> Number {
    if ty.is_float() { Number::Float(number.into()) } else { Number::Integer(truncate(number)) }
}

fn apply(operator: &str, left: Number, right: Number) -> Option<Number> {
    let (x, y) = (f64::from(left), f64::from(right));
    let whole = match (operator, left, right) {
        ("||", ..) => (x != 0.0 || y != 0.0).into(),
        ("&&", ..) => (x != 0.0 && y != 0.0).into(),
        ("==", ..) => (x == y).into(),
        ("!=", ..) => (x != y).into(),
        ("<", ..) => (x < y).into(),
        (">", ..) => (x > y).into(),
        ("<=", ..) => (x <= y).into(),
        (">=", ..) => (x >= y).into(),
        (_, Number::Integer(a), Number::Integer(b)) => match operator {
            "|" => a | b,
            "&" => a & b,
            "<<" => a.checked_shl(b.try_into().ok()?)?,
            ">>" => a.checked_shr(b.try_into().ok()?)?,
            "+" => a.checked_add(b)?,
            "-" => a.checked_sub(b)?,
            "*" => a.checked_mul(b)?,
            "/" => a.checked_div(b)?,
            _ => a.checked_rem(b)?,
        },
        ("+", ..) => return Some(Number::Float(x + y)),
        ("-", ..) => return Some(Number::Float(x - y)),
        ("*", ..) => return Some(Number::Float(x * y)),
        ("/", ..) => return Some(Number::Float(x / y)),
        _ => return None,
    };
    Some(Number::Integer(whole))
}
