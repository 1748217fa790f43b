//! Leaves out host code that does not compile, for a caller that never runs host code.
//!
//! As little goes as the errors allow, since the host's launches instantiate templates: a statement
//! if that will do, or else the declaration. Nothing that may be device code is touched, and
//! lines keep their numbers. No kernel can change its meaning: one that needs a declaration that
//! went fails in its turn, and a statement gives way to a `throw`, which no kernel may reach.

use std::collections::{BTreeMap, BTreeSet};

use super::includes::EditedFiles;
use super::lexer::{
    CppToken, directive, lex, lex_code, logical_lines, nesting, opening, rewrite, spell,
};
use super::outline::{Braced, declarations, statements};
use super::{CompileOptions, Rejected, Unit};

/// The last two give away a kernel whose `__global__` is misspelt.
const DEVICE_WORDS: [&str; 6] =
    ["__global__", "__device__", "__constant__", "__managed__", "__shared__", "threadIdx"];

/// What begins the name of a function that holds only the launches of one that went.
const STUB: &str = "lab_launches_";

/// How much is left out of a file that has errors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Omission {
    BrokenCode,
    /// After an unknown type a compiler may skip the rest of a file, and name one error a round.
    EveryFunction,
}

/// A file and its headers, less the host code that has been left out so far.
#[derive(Clone)]
pub(super) struct Remainder {
    files: EditedFiles,
    /// [`DEVICE_WORDS`], and the macros that lead to them.
    device_words: BTreeSet<String>,
}

/// The tokens to replace, by their first bytes.
type Edits<'a> = BTreeMap<usize, (&'a CppToken, String)>;

impl Remainder {
    pub fn whole(unit: &Unit, options: &CompileOptions) -> Remainder {
        let files = EditedFiles::read(unit, &options.include_dirs);
        let defines = options.defines.iter().map(|define| format!("#define {define}"));
        let texts: Vec<_> =
            files.texts().cloned().chain(defines).map(|text| lex(&text, 1)).collect();
        let directives =
            texts.iter().flat_map(|tokens| logical_lines(tokens)).filter_map(directive);
        let macros: Vec<_> = directives
            .filter(|(keyword, _)| *keyword == "define")
            .filter_map(|(_, rest)| rest.split_first())
            .collect();
        let mut remainder =
            Remainder { files, device_words: DEVICE_WORDS.map(String::from).into() };
        while let Some((name, _)) = macros.iter().find(|(name, body)| {
            !remainder.device_words.contains(&name.text) && remainder.is_for_device(body)
        }) {
            remainder.device_words.insert(name.text.clone());
        }
        remainder
    }

    pub fn unit(&self) -> Unit {
        self.files.unit()
    }

    /// Whether there was anything to leave out.
    pub fn leave_out(&mut self, rejected: &Rejected, omission: Omission) -> bool {
        // With no kernel to save, the compiler's errors are the best that can be said.
        if !self.files.texts().any(|text| self.is_for_device(&lex_code(text))) {
            return false;
        }
        let mut broken: BTreeMap<&str, BTreeSet<u32>> = BTreeMap::new();
        for error in &rejected.errors {
            broken.entry(&error.span.file).or_default().insert(error.span.line);
        }
        let mut files = self.files.clone();
        let mut has_changed = false;
        for (file, lines) in broken {
            has_changed |= files.edit(file, |text| self.without(text, &lines, omission));
        }
        self.files = files;
        has_changed
    }

    fn without(&self, text: &str, broken: &BTreeSet<u32>, omission: Omission) -> String {
        let code = lex_code(text);
        let mut edits = Edits::new();
        if is_balanced(&code) {
            for declaration in declarations(&code) {
                self.mend(declaration, broken, omission, &mut edits);
            }
        } else {
            // Brackets no longer say where a function ends, nor is the error reported within it.
            let mut pieces = paragraphs(text, &code);
            pieces.retain(|piece| !is_balanced(piece));
            if !pieces.iter().any(|piece| self.must_stay(piece)) {
                pieces.into_iter().for_each(|piece| remove(piece, &mut edits));
            }
        }
        rewrite(text, edits.into_values())
    }

    fn mend<'a>(
        &self,
        declaration: &'a [CppToken],
        broken: &BTreeSet<u32>,
        omission: Omission,
        edits: &mut Edits<'a>,
    ) {
        let mut unmended = lines_in(declaration, broken);
        let mut mended = |piece| unmended.retain(|line| !lines_in(piece, broken).contains(line));
        let mut must_go = false;
        match Braced::of(declaration) {
            Some(braced) if self.is_for_device(braced.heading) => return,
            // A kernel would fall back on the general template, and say nothing.
            Some(class) if is_specialisation(class.heading) => return,
            // A kernel may call it.
            Some(function) if function.is_function() && is_constexpr(function.heading) => return,
            Some(function) if function.is_function() => {
                for statement in statements(function.body) {
                    let is_broken = !lines_in(statement, broken).is_empty();
                    if is_broken && !self.must_stay(statement) && disarm(statement, edits) {
                        mended(statement);
                    }
                }
                let is_stub = function.heading.iter().any(|token| token.text.starts_with(STUB));
                must_go = omission == Omission::EveryFunction && !is_stub;
            }
            Some(class) if class.is_type() => {
                // A missing semicolon is reported in whatever comes next.
                must_go = declaration[declaration.len() - 1] != ";";
                // Only methods go one by one, so that no class changes its layout.
                for method in
                    declarations(class.body).into_iter().filter(|member| is_method(member))
                {
                    self.mend(method, broken, omission, edits);
                    mended(method);
                }
            }
            _ => {}
        }
        if (must_go || !unmended.is_empty()) && !self.must_stay(declaration) {
            remove(declaration, edits);
        }
    }

    fn is_for_device(&self, tokens: &[CppToken]) -> bool {
        tokens.iter().any(|token| self.device_words.contains(&token.text))
    }

    /// An assertion may be what keeps a kernel from sizes that it was not written for.
    fn must_stay(&self, tokens: &[CppToken]) -> bool {
        self.is_for_device(tokens) || tokens.iter().any(|token| *token == "static_assert")
    }
}

fn is_constexpr(heading: &[CppToken]) -> bool {
    heading.iter().any(|token| token.is_any(&["constexpr", "consteval"]))
}

fn is_specialisation(heading: &[CppToken]) -> bool {
    heading.array_windows().any(|[keyword, name, open]| {
        keyword.is_any(&["struct", "class"]) && name.is_name() && *open == "<"
    })
}

fn is_method(member: &[CppToken]) -> bool {
    let mark = member.iter().find(|token| token.is_any(&["(", "operator", "="]));
    mark.is_some_and(|mark| *mark != "=")
}

fn lines_in(tokens: &[CppToken], lines: &BTreeSet<u32>) -> Vec<u32> {
    lines.range(tokens[0].line..=tokens[tokens.len() - 1].line).copied().collect()
}

fn is_balanced(tokens: &[CppToken]) -> bool {
    let deeper =
        |depth: i32, token| Some(depth + nesting(token, false)).filter(|depth| *depth >= 0);
    tokens.iter().try_fold(0, deeper) == Some(0)
}

/// Declarations by their layout: each begins at the margin, or follows a brace that is there.
fn paragraphs<'a>(text: &str, code: &'a [CppToken]) -> Vec<&'a [CppToken]> {
    let at_margin = |token: &CppToken| text[..token.bytes.start].ends_with('\n');
    let is_break = |last: &CppToken, next: &CppToken| {
        last.is_any(&[";", "}"]) && next.is_name() && (at_margin(last) || at_margin(next))
    };
    code.chunk_by(|last, next| !is_break(last, next)).collect()
}

fn replace<'a>(tokens: &'a [CppToken], mut replacement: String, edits: &mut Edits<'a>) {
    for token in tokens {
        edits.insert(token.bytes.start, (token, std::mem::take(&mut replacement)));
    }
}

/// Puts what cannot fail in a statement's place. False if that is what it is already.
fn disarm<'a>(statement: &'a [CppToken], edits: &mut Edits<'a>) -> bool {
    let harmless = match &*statement[statement.len() - 1].text {
        "{" => "if ( throw 0 , 0 ) {".to_owned(),
        ";" if statement[0] == "while" => "while ( throw 0 , 0 ) ;".to_owned(),
        "}" => format!("throw {} 0 ; }}", instances(statement)),
        _ => format!("throw {} 0 ;", instances(statement)),
    };
    let is_new = harmless.split_whitespace().ne(spell(statement).split_whitespace());
    if is_new {
        replace(statement, harmless, edits);
    }
    is_new
}

/// Leaves only a function that names the template instances that the declaration launched.
fn remove<'a>(declaration: &'a [CppToken], edits: &mut Edits<'a>) {
    // An instance may need a constant or an alias, and a launch may be a `throw` by now.
    let keywords = ["const", "constexpr", "typedef", "using", "throw"];
    let kept = |piece: &[CppToken]| match piece {
        [first, ..] if first.is_any(&keywords) && is_balanced(piece) => spell(piece) + ";",
        _ => format!("{} 0;", instances(piece)),
    };
    let pieces = declaration.split(|token| token.is_any(&[";", "{", "}"])).skip(1);
    let launches = declaration.iter().any(|token| token.is_any(&["<<<", "throw"]));
    let stub = launches.then(|| {
        let body: String = pieces.map(kept).collect();
        format!("void {STUB}{}() {{ {body} }}", declaration[0].bytes.start)
    });
    replace(declaration, stub.unwrap_or_default(), edits);
}

/// `(void*)sum<256>,` for each launch such as `sum<256><<<…>>>`.
fn instances(tokens: &[CppToken]) -> String {
    let instance = |launch: usize| {
        let close = launch.checked_sub(1).filter(|&at| tokens[at].text.starts_with('>'))?;
        let mut name = opening(tokens, close)?.checked_sub(1)?;
        while name >= 2 && tokens[name - 1] == "::" && tokens[name - 2].is_name() {
            name -= 2;
        }
        Some(format!("(void*){}, ", spell(&tokens[name..launch])))
    };
    (0..tokens.len()).filter(|&at| tokens[at] == "<<<").filter_map(instance).collect()
}
