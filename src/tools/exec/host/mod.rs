//! What the program's debug information and source say of its host code.

mod locals;
mod statement;
mod types;
mod variables;

use std::cell::OnceCell;
use std::sync::Arc;

use addr2line::Context;
use anyhow::Context as _;
use gimli::{Dwarf, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

use super::program::{ElementLayout, HostPlace, HostSymbols, LiveVariable, StackFrame};
use crate::base::source::{Sources, Span};
use crate::compiler::nvcc::{KernelNeeds, Objects};
use statement::{BlankedSource, WhichCall};
use variables::Variables;

type DwarfReader<'a> = EndianSlice<'a, LittleEndian>;
type DwarfEntry<'a> = gimli::DebuggingInformationEntry<DwarfReader<'a>>;

pub struct HostCode<'a> {
    objects: &'a Objects,
    dwarf: Arc<Dwarf<DwarfReader<'a>>>,
    context: Context<DwarfReader<'a>>,
    variables: OnceCell<Variables<'a>>,
    /// The user's lines at an instruction, innermost first.
    lines: FxHashMap<u64, Vec<Span>>,
    /// The user's name for each path; `None` for a library's.
    names: FxHashMap<String, Option<Arc<str>>>,
    code: FxHashMap<Arc<str>, BlankedSource>,
    /// The same with its macros expanded, which is needed only once a call has failed.
    expanded: OnceCell<FxHashMap<String, BlankedSource>>,
    /// The calls on each line that have allocated memory, in the order that they first did.
    allocating_calls: FxHashMap<Span, Vec<u64>>,
    sources: Sources,
}

impl<'a> HostCode<'a> {
    /// `image` is the program's file, which is linked at a fixed address.
    pub fn new(image: &'a [u8], objects: &'a Objects) -> anyhow::Result<HostCode<'a>> {
        let unreadable = "cannot read the program's debug information";
        let file = object::File::parse(image).context(unreadable)?;
        let section = |id: gimli::SectionId| {
            let data = file.section_by_name(id.name()).map_or(Ok(&[][..]), |found| found.data());
            data.map(|data| DwarfReader::new(data, LittleEndian))
        };
        let dwarf = Arc::new(Dwarf::load(section).context(unreadable)?);
        Ok(HostCode {
            objects,
            context: Context::from_arc_dwarf(dwarf.clone()).context(unreadable)?,
            dwarf,
            variables: OnceCell::new(),
            lines: FxHashMap::default(),
            names: FxHashMap::default(),
            code: FxHashMap::default(),
            expanded: OnceCell::new(),
            allocating_calls: FxHashMap::default(),
            sources: Sources::default(),
        })
    }

    fn look_up(&mut self, instruction: u64) -> Vec<Span> {
        let mut locations = Vec::new();
        if let Ok(mut frames) = self.context.find_frames(instruction).skip_all_loads() {
            while let Ok(Some(frame)) = frames.next() {
                locations
                    .extend(frame.location.and_then(|at| Some((at.file?.to_owned(), at.line?))));
            }
        }
        // nvcc rewrites host code before it is compiled, and keeps its lines but not its columns.
        let span = |(path, line)| Some(Span { file: self.name(path)?, line, column: 0 });
        locations.into_iter().filter_map(span).collect()
    }

    fn name(&mut self, path: String) -> Option<Arc<str>> {
        let name = self.names.entry(path).or_insert_with_key(|path| {
            let (name, text) = self.objects.source_at(path)?;
            self.code.insert(name.as_str().into(), BlankedSource::new(&text));
            self.sources.insert(&name, text);
            Some(name.into())
        });
        name.clone()
    }

    /// How many other calls on its line allocated memory before this one did.
    fn rank(&mut self, span: &Option<Span>, instruction: u64) -> usize {
        let Some(span) = span else { return 0 };
        let calls = self.allocating_calls.entry(span.clone()).or_default();
        calls.iter().position(|&call| call == instruction).unwrap_or_else(|| {
            calls.push(instruction);
            calls.len() - 1
        })
    }
}

impl HostSymbols for HostCode<'_> {
    fn place(&mut self, stack: &[StackFrame]) -> HostPlace {
        let mut found: Vec<(Span, u64)> = Vec::new();
        // A damaged stack may hold anything, and no code lies in the upper half of the addresses.
        for &StackFrame { instruction, .. } in
            stack.iter().take_while(|it| it.instruction < 1 << 63)
        {
            if !self.lines.contains_key(&instruction) {
                let lines = self.look_up(instruction);
                self.lines.insert(instruction, lines);
            }
            found.extend(self.lines[&instruction].iter().map(|span| (span.clone(), instruction)));
            if found.len() >= 2 {
                break;
            }
        }
        let [span, caller] = [0, 1].map(|at| found.get(at).map(|(span, _)| span.clone()));
        HostPlace {
            span,
            caller,
            instructions: [0, 1].map(|at| found.get(at).map_or(0, |it| it.1)),
        }
    }

    fn buffer_name(&mut self, function: &str, place: &HostPlace, holder: Option<&str>) -> String {
        let [own, outer] = place.instructions;
        let ranks = [self.rank(&place.span, own), self.rank(&place.caller, outer)];
        let statement = |span: &Option<Span>| {
            span.as_ref().and_then(|span| self.code.get(&span.file)?.statement(span.line))
        };
        let which = WhichCall { ranks, holder };
        let named = statement(&place.span)
            .and_then(|own| own.buffer_name(function, statement(&place.caller), which));
        let in_macro = || {
            let is_named =
                |name: &&str| statement(&place.span).is_some_and(|own| own.mentions(name));
            holder.filter(is_named).map(str::to_owned)
        };
        named.or_else(in_macro).unwrap_or_else(|| match &place.span {
            Some(span) => format!("buffer of line {}", span.line),
            None => "buffer".into(),
        })
    }

    fn discards_status(&mut self, function: &str, place: &HostPlace) -> bool {
        let Some(span) = &place.span else { return false };
        let expanded = self.expanded.get_or_init(|| {
            let files = self.objects.expanded_sources().into_iter();
            files.map(|(name, text)| (name, BlankedSource::new(&text))).collect()
        });
        let code = expanded.get(&*span.file).or(self.code.get(&span.file));
        code.and_then(|code| code.statement(span.line))
            .is_some_and(|statement| statement.discards_status(function))
    }

    fn only_copies(&self, place: &HostPlace) -> bool {
        let Some(span) = &place.span else { return false };
        self.code.get(&span.file).is_some_and(|code| locals::only_copies(&code.tokens, span.line))
    }

    fn variable_at(&self, address: u64, stack: &[StackFrame]) -> Option<LiveVariable> {
        self.variables.get_or_init(|| Variables::of(&self.dwarf)).at(address, stack)
    }

    fn layout_at(
        &self,
        address: u64,
        stack: &[StackFrame],
        is_pointer: bool,
    ) -> Option<ElementLayout> {
        let variables = self.variables.get_or_init(|| Variables::of(&self.dwarf));
        variables.layout_at(&self.dwarf, address, stack, is_pointer)
    }

    fn name_sources(&mut self, ptx: &str) -> String {
        let compiled = self.objects.name_sources(ptx);
        self.sources.extend(&compiled.sources);
        compiled.ptx
    }

    fn sources(&self) -> Sources {
        self.sources.clone()
    }

    fn arch(&self) -> u32 {
        self.objects.arch()
    }

    fn kernel_needs(&self, ptx: &str, symbol: &str) -> Option<KernelNeeds> {
        self.objects.kernel_needs(ptx, symbol)
    }
}
