//! Flags that several commands share.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::ensure;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::{VariantArray, VariantNames};

use super::terminal;
use crate::compiler::Unit;
use crate::input::{DataRows, DecimalMark, Number, Selection, Table};
use crate::labs::{Flags, LABS, Lab, LabProgram, Settings, Variant};
use crate::reduction::{DataShape, DeviceChoice, Model, Op};
use crate::view::command::flag;
use crate::{compiler, input, labs};

const MAX_REPEAT: i64 = 100_000;

pub fn lab_parser() -> impl TypedValueParser<Value = &'static Lab> {
    let names = LABS.iter().map(|lab| PossibleValue::new(lab.name).help(lab.summary));
    PossibleValuesParser::new(names).try_map(|name| labs::find(&name))
}

/// Takes any lab's defect, so that shells can complete it. [`Lab::defect`] narrows it down.
pub fn defect_parser() -> PossibleValuesParser {
    let mut names: Vec<_> = LABS.iter().flat_map(|lab| lab.defects).map(|d| d.name).collect();
    names.sort_unstable();
    names.dedup();
    PossibleValuesParser::new(names)
}

/// Takes every operation and alias, and lists those that `is_offered`.
pub fn op_parser(is_offered: fn(&str) -> bool) -> impl TypedValueParser<Value = Op> {
    let names = Op::VARIANTS.iter().map(|op| op.name()).chain(Op::ALIASES.map(|(alias, _)| alias));
    let names = names.map(|name| PossibleValue::new(name).hide(!is_offered(name)));
    PossibleValuesParser::new(names).try_map(|name| Op::from_name(&name).ok_or("no such operation"))
}

/// Whether some lab lets `--op` choose this.
pub fn is_lab_op(name: &str) -> bool {
    LABS.iter().any(|lab| lab.ops.len() > 1 && lab.ops.iter().any(|op| op.name() == name))
}

pub fn shape_parser() -> impl TypedValueParser<Value = DataShape> {
    let names = DataShape::VARIANTS
        .iter()
        .map(|shape| PossibleValue::new(shape.name()).help(shape.summary()));
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

/// A whole number as people write one: `1000`, `1,000`, `1_000`, `1e6` or `2^20`.
pub fn count<T: TryFrom<i128>>(text: &str) -> Result<T, &'static str> {
    const TOO_LARGE: &str = "that is far past the limit";
    let mut groups = text.split(',');
    let is_grouped = groups.next().is_some_and(|first| (1..=3).contains(&first.len()))
        && groups.all(|group| group.len() == 3 && group.bytes().all(|it| it.is_ascii_digit()));
    let text = if is_grouped { &text.replace(',', "") } else { text };
    let whole = |text: &str| match input::parse_number(&text.replace('_', "")) {
        Some(Number::Integer(whole @ 0..)) => Ok(whole),
        Some(Number::Float(1e19..)) => Err(TOO_LARGE),
        _ => Err("give a whole number that is not negative, such as 1000, 1e6 or 2^20"),
    };
    let value = match text.split_once('^') {
        Some((base, power)) => {
            let power = whole(power)?.try_into().map_err(|_| TOO_LARGE)?;
            whole(base)?.checked_pow(power).ok_or(TOO_LARGE)?
        }
        None => whole(text)?,
    };
    value.try_into().map_err(|_| TOO_LARGE)
}

// Which version of a lab to run.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Version")]
pub struct VariantArgs {
    /// The original program, with all of its defects
    #[arg(long, group = "version")]
    pub buggy: bool,
    /// The smallest change that makes it right
    #[arg(long, group = "version")]
    pub fixed: bool,
    /// A version written for speed
    #[arg(long, group = "version", conflicts_with = "source")]
    pub tuned: bool,
    /// The fixed program with one defect put back, by default on input that shows it
    #[arg(long, group = "version", value_name = "DEFECT")]
    #[arg(value_parser = defect_parser(), hide_possible_values = true)]
    pub only: Option<String>,
    /// The buggy program with this defect fixed, and those that `lab list` puts before it
    #[arg(long, group = "version", value_name = "DEFECT")]
    #[arg(value_parser = defect_parser(), hide_possible_values = true)]
    pub fixed_through: Option<String>,
    /// Your own kernels, launched by the fixed host code, or by the original's with --buggy
    #[arg(long, value_name = "FILE.cu")]
    pub source: Option<PathBuf>,
}

impl VariantArgs {
    /// `None` if the user named no version.
    pub fn variant(&self, lab: &Lab) -> anyhow::Result<Option<Variant>> {
        Ok(Some(match (&self.only, &self.fixed_through) {
            (Some(name), _) => Variant::Only(lab.defect(name)?),
            (_, Some(name)) => Variant::FixedThrough(lab.defect(name)?),
            _ if self.buggy => Variant::Buggy,
            _ if self.tuned => Variant::Tuned,
            _ if self.fixed || self.source.is_some() => Variant::Fixed,
            _ => return Ok(None),
        }))
    }

    /// The version that the user named, with any `--source` compiled.
    pub fn program(&self, lab: &'static Lab) -> anyhow::Result<Option<LabProgram>> {
        let program = self.variant(lab)?.map(|variant| LabProgram::new(lab, variant));
        let Some(path) = &self.source else { return Ok(program) };
        let _spinner = terminal::spinner("compiling");
        let unit = Unit::read(path)?;
        let compiler = compiler::find()?;
        program.map(|program| program.with_source(&*compiler, &unit)).transpose()
    }
}

// The user's own data.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Your own data")]
pub struct InputArgs {
    /// A text, CSV, TSV or .npy file with one element a row; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "values")]
    pub input: Option<PathBuf>,
    /// The file's columns to read, by name or by number from 1
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "input")]
    pub column: Vec<String>,
    /// The file's rows that hold data, where a row may be a heading or a total: 2-40, or 2-
    #[arg(long, value_name = "FIRST-LAST", requires = "input")]
    pub data_rows: Option<DataRows>,
    /// The file's decimal mark, where the file leaves it in doubt
    #[arg(long, value_name = "MARK", requires = "input")]
    #[arg(value_parser = PossibleValuesParser::new(DecimalMark::VARIANTS).try_map(|name| name.parse::<DecimalMark>()))]
    pub decimal: Option<DecimalMark>,
    /// The numbers themselves; for pairs or points, one element after another
    #[arg(long, value_name = "1,2,3", allow_hyphen_values = true)]
    pub values: Option<String>,
}

impl InputArgs {
    /// Reads the data, `width` numbers to an element, and tells the user what was passed over.
    pub fn table(&self, width: Option<usize>) -> anyhow::Result<Option<Table>> {
        if let Some(values) = &self.values {
            return Ok(Some(input::parse_list(values, width.unwrap_or(1))?));
        }
        let Some(path) = &self.input else { return Ok(None) };
        let is_typed = path == Path::new("-") && std::io::stdin().is_terminal();
        if is_typed {
            terminal::note("type one element a line, then press Ctrl-D");
        }
        let spinner = (!is_typed).then(|| terminal::spinner("reading"));
        let selection = Selection {
            width,
            columns: self.column.clone(),
            decimal: self.decimal,
            rows: self.data_rows,
        };
        let table = input::read(path, &selection)?;
        drop(spinner);
        table.notes().iter().for_each(terminal::note);
        Ok(Some(table))
    }

    /// These flags as words to type again.
    pub fn words(&self) -> Vec<String> {
        let columns = (!self.column.is_empty()).then(|| self.column.join(","));
        [
            flag("--input", self.input.as_deref().map(Path::display)),
            flag("--column", columns),
            flag("--data-rows", self.data_rows),
            flag("--decimal", self.decimal),
            flag("--values", self.values.as_ref()),
        ]
        .concat()
    }
}

// What a lab runs on. Each default is the lab's own.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Problem")]
pub struct ProblemArgs {
    /// How many elements, such as 1000, 1e6 or 2^20
    #[arg(long, short, value_parser = count::<usize>, allow_negative_numbers = true)]
    pub n: Option<usize>,
    /// Threads in a block, from 1 to 1024
    #[arg(long, value_name = "B", value_parser = count::<u32>, allow_negative_numbers = true)]
    pub block: Option<u32>,
    /// The operation, for reduce and tree
    #[arg(long, value_parser = op_parser(is_lab_op))]
    pub op: Option<Op>,
    /// Blocks to launch beyond those that the input needs, for reduce
    #[arg(long, value_name = "K", value_parser = count::<u32>, allow_negative_numbers = true)]
    pub spare_blocks: Option<u32>,
    /// Coordinates in a point, for likelihood
    #[arg(long, value_name = "D", value_parser = count::<usize>, allow_negative_numbers = true)]
    pub dim: Option<usize>,
    /// Rows, each of --n scores, for softmax
    #[arg(long, value_name = "R", value_parser = count::<usize>, allow_negative_numbers = true)]
    pub batch: Option<usize>,
    /// A mixture's `weights`, `means` and `variances`, for likelihood
    #[arg(long, value_name = "FILE.json")]
    pub model: Option<PathBuf>,
    /// The shape of the generated data
    #[arg(long, value_name = "SHAPE", value_parser = shape_parser())]
    #[arg(conflicts_with_all = ["input", "values"])]
    pub data: Option<DataShape>,
    /// Seeds the generated data
    #[arg(long, value_name = "S", value_parser = count::<u64>, allow_negative_numbers = true)]
    pub seed: Option<u64>,
    /// Seeds another order for the simulator's blocks, warps and lanes
    #[arg(long, value_name = "S", value_parser = count::<u64>, allow_negative_numbers = true)]
    pub schedule: Option<u64>,
    #[command(flatten)]
    pub input: InputArgs,
}

impl ProblemArgs {
    pub fn flags(&self) -> Flags {
        let ProblemArgs { op, n, block, spare_blocks, dim, batch, data: shape, .. } = *self;
        Flags { op, n, block, spare_blocks, dim, batch, shape }
    }

    /// Reads any input and model. For `--only`, what is left open is chosen to show the defect.
    pub fn settings(&self, lab: &Lab, variant: Option<Variant>) -> anyhow::Result<Settings> {
        let model = self.model.as_deref().map(Model::read).transpose()?;
        let flags = self.flags();
        // A list has no rows to show how many coordinates make a point.
        let list_width = model.as_ref().map(Model::dim).or(lab.defaults.dim);
        let width = lab.columns(&flags).or(self.input.values.as_ref().and(list_width));
        ensure!(width != Some(0), "--dim is 0, but a point has at least one coordinate");
        let table = self.input.table(width)?.map(Arc::new);
        let settings = Settings { flags, seed: self.seed, table, model };
        Ok(match variant {
            Some(Variant::Only(defect)) => settings.showing(lab, defect),
            _ => settings,
        })
    }

    /// Words that ask again for this data with `flags`. The schedule is left out.
    pub fn words(&self, flags: Flags) -> Vec<String> {
        let model = flag("--model", self.model.as_deref().map(Path::display));
        [flags.args(), flag("--seed", self.seed), self.input.words(), model].concat()
    }
}

pub fn device_parser() -> impl TypedValueParser<Value = DeviceChoice> {
    let names = [
        PossibleValue::new("auto").help("The simulator, and the GPU too if there is one"),
        PossibleValue::new("sim").help("The simulator alone, which says why"),
        PossibleValue::new("gpu").help("The GPU alone, which shows what happens"),
    ];
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

// Where to run.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Device")]
pub struct DeviceArgs {
    /// Where to run
    #[arg(long, value_parser = device_parser(), default_value = "auto")]
    pub device: DeviceChoice,
    /// Run this many times and count the different answers; without a GPU, on as many schedules
    #[arg(long, value_name = "R", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_REPEAT))]
    pub repeat: u32,
}
