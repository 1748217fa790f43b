use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::options::{InputArgs, count, device_parser, op_parser, shape_parser};
use super::terminal::Indicator;
use super::{Status, dump, terminal};
use crate::base::dims::Dims;
use crate::base::value::Type;
use crate::compiler;
use crate::compiler::{Arch, Unit};
use crate::input::Table;
use crate::reduction::launch::{Assignment, Start};
use crate::reduction::{Along, DataShape, DeviceChoice, Devices, Model, Op, Policy};
use crate::tools::check;
use crate::tools::check::page::{CheckCommand, KernelPage};
use crate::tools::check::summary::{CheckSummary, Verdicts};
use crate::tools::check::{CheckRequest, Examination, KernelReport, SkipReason, Subject};
use crate::view::command::flag;

const DETAILS: &str = "\
A flag that you give is kept. The rest is inferred, and printed, or varied.

Roles for --args, given in order (in,out,n,0.5) or by name (x=in,alpha=2):
  arrays      in, out, in-place, scratch (zeroed working memory), padded (longer than n)
  numbers     n, width, height, depth, bins, blocks, threads, identity, or the number itself
  by rows     rows, columns; gain and bias, for a layer norm; values, for --reference
  variance    mean, ones, zeros, out-count, out-mean, out-variance, out-sample-variance,
              out-m2, out-sum, out-squares
  likelihood  means, variances, weights, dim, components

Examples:
  lab check mine.cu --op sum
  lab check mine.cu                                  memory, races and barriers only
  lab check mine.cu --op max --block 96              a block size of your own
  lab check mine.cu --op softmax --size 1000x32      32 rows of 1000
  lab check mine.cu --op sum --columns               one sum for each column
  lab check mine.cu --reference serial.cu            any other formula
  lab check lib.cu --op dot --kernel 'dot<double>' -D TILE=4 -I include
  lab check mine.cu --op sum --args n,in,out,scratch --out-init uninit
  lab check mine.ptx --op histogram --type i32 --bins 256 --input values.csv";

/// Check a kernel of your own
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// A CUDA file, whose host code is never run, or a .ptx file
    file: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Count memory traffic, bank conflicts and divergence in the case reported, line by line
    #[arg(long)]
    profile: bool,
    /// Fail on a warning too
    #[arg(long)]
    strict: bool,
    /// Save the output of the case reported
    #[arg(long, value_name = "FILE.npy")]
    dump: Option<PathBuf>,
    /// Where to run; the search is always on the simulator, and a GPU repeats the case reported
    #[arg(
        long,
        value_parser = device_parser(), default_value = "auto",
        hide_possible_values = true,
        value_name = "auto|sim|gpu"
    )]
    device: DeviceChoice,
    #[command(flatten)]
    flags: CheckFlags,
}

// Everything that describes a check, but for the file.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct CheckFlags {
    /// What the kernel computes
    #[arg(long, value_parser = op_parser(|name| name.parse::<Op>().is_ok() || name == "dot"))]
    pub(super) op: Option<Op>,
    /// How many elements, such as 1000, 1e6 or 2^20
    #[arg(long, short, value_parser = count::<usize>, allow_negative_numbers = true)]
    pub(super) n: Option<usize>,
    /// Threads in a block: 256, or 16x16
    #[arg(long, value_name = "B")]
    pub(super) block: Option<Dims>,
    /// The shape of the generated data
    #[arg(long, value_name = "SHAPE", value_parser = shape_parser())]
    #[arg(conflicts_with_all = ["input", "values"], hide_possible_values = true)]
    pub(super) data: Option<DataShape>,
    /// Seeds the generated data
    #[arg(long, value_name = "S", value_parser = count::<u64>)]
    pub(super) seed: Option<u64>,
    /// Seeds another order for the simulator's blocks, warps and lanes
    #[arg(long, value_name = "S", value_parser = count::<u64>)]
    pub(super) schedule: Option<u64>,
    /// Coordinates in a point, for a log-likelihood
    #[arg(long, value_name = "D", value_parser = count::<usize>)]
    pub(super) dim: Option<usize>,
    /// A mixture's `weights`, `means` and `variances`, for a log-likelihood
    #[arg(long, value_name = "FILE.json")]
    pub(super) model: Option<PathBuf>,
    #[command(flatten)]
    pub(super) kernel: KernelArgs,
    #[command(flatten)]
    pub(super) input: InputArgs,
}

// The flags that a lab has no need of.
#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Your own kernel")]
pub struct KernelArgs {
    /// The kernel to check, with template arguments if you like
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The operation gives one answer for each row of a matrix
    #[arg(long)]
    rows: bool,
    /// The operation runs down each column of a matrix
    #[arg(long, conflicts_with = "rows")]
    columns: bool,
    /// A serial version with the same parameters, in place of --op
    #[arg(long, value_name = "FILE.cu")]
    reference: Option<PathBuf>,
    /// The type of the input's elements
    #[arg(long = "type", value_name = "TYPE", value_parser = type_parser())]
    ty: Option<Type>,
    /// What each parameter is for
    #[arg(long, value_name = "ROLE,..", value_delimiter = ',', allow_hyphen_values = true)]
    args: Vec<Assignment>,
    /// The input's width, height and depth, for a kernel that takes them: 40x30
    #[arg(long, value_name = "WxH")]
    size: Option<Dims>,
    /// Blocks in the grid: 4, or 4x2
    #[arg(long, value_name = "G")]
    grid: Option<Dims>,
    /// Bytes of dynamic shared memory
    #[arg(long, value_name = "BYTES", value_parser = count::<usize>)]
    shared: Option<usize>,
    /// Slots in the output: 1 is the answer; more are partials, or a histogram's bins
    #[arg(long, value_name = "L", value_parser = count::<usize>)]
    out_len: Option<usize>,
    /// What the output holds before the launch
    #[arg(long, value_name = "VALUE|identity|uninit", allow_hyphen_values = true)]
    out_init: Option<Start>,
    /// A histogram's bins; each value is the index of its own
    #[arg(long, value_parser = count::<usize>)]
    bins: Option<usize>,
    /// The GPU to compile for, such as sm_80 [default: one for each `__CUDA_ARCH__` branch]
    #[arg(long, value_name = "SM")]
    arch: Option<Arch>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
}

fn type_parser() -> impl TypedValueParser<Value = Type> {
    PossibleValuesParser::new(Type::ALL.iter().map(|ty| ty.name()))
        .try_map(|name| Type::from_name(&name).ok_or("no such type"))
}

impl CheckFlags {
    /// Reads any input and model.
    pub(super) fn request(&self) -> anyhow::Result<CheckRequest> {
        let KernelArgs {
            rows, columns, ty, mut size, grid, shared, out_len, out_init, bins, ..
        } = self.kernel;
        let CheckFlags { op, n, block, data, seed, schedule, dim, .. } = *self;
        let model = self.model.as_deref().map(Model::read).transpose()?;
        let width = match op {
            Some(Op::LogLikelihood) => {
                dim.or(model.as_ref().map(Model::dim)).or(self.input.values.as_ref().and(Some(2)))
            }
            op => op.map(Op::inputs),
        };
        let along = rows.then_some(Along::Rows).or(columns.then_some(Along::Columns));
        let is_matrix = (along.is_some() || op.is_some_and(Op::is_by_row))
            && width.is_none_or(|width| width == 1);
        let mut input = self.input.table(width.filter(|&width| width > 0 && !is_matrix))?;
        if let Some(table) = input.take_if(|table| is_matrix && table.columns() > 1) {
            let own = Dims([table.columns() as u32, table.rows() as u32, 1]);
            let given = *size.get_or_insert(own);
            anyhow::ensure!(given == own, "--size is {given}, but {} is {own}", table.name());
            let cells =
                (0..own.count()).map(|at| table.number(at / table.columns(), at % table.columns()));
            input = Some(Table::from_rows(table.name(), 1, cells));
        }
        let input = input.map(Arc::new);
        let reference = self.kernel.reference.as_deref().map(Unit::read).transpose()?;
        let kernel = self.kernel.kernel.clone();
        let args = self.kernel.args.clone();
        #[rustfmt::skip]
        let request = CheckRequest {
            op, kernel, ty, args, n, size, grid, block, shared, out_len, out_init, bins, input, data,
            seed, schedule, dim, model, along, reference,
        };
        request.validate()?;
        Ok(request)
    }

    pub(super) fn compile_options(&self) -> compiler::CompileOptions {
        let KernelArgs { defines, include_dirs, arch, .. } = self.kernel.clone();
        compiler::CompileOptions { defines, include_dirs, arch, ..Default::default() }
    }

    fn compile(&self, path: &Path, request: &CheckRequest) -> anyhow::Result<Subject> {
        let _spinner = terminal::spinner("compiling");
        let options = self.compile_options();
        let mut subject = if path.extension().is_some_and(|extension| extension == "ptx") {
            anyhow::ensure!(
                options.arch.is_none(),
                "a .ptx file is compiled already; leave out --arch"
            );
            let compiled = compiler::read_ptx(path)?;
            Subject::from_ptx(compiled.ptx, compiled.sources)?
        } else {
            let unit = Unit::read(path)?;
            Subject::compile(&*compiler::find()?, &unit, &options, request)?
        };
        if let Some(reference) = &request.reference {
            subject.add_reference(&*compiler::find()?, reference, &options)?;
        }
        Ok(subject)
    }

    /// Compiles the file and checks its kernels.
    pub(super) fn examine(
        &self,
        path: &Path,
        request: &CheckRequest,
    ) -> anyhow::Result<Examination> {
        let subject = self.compile(path, request)?;
        let _spinner = terminal::spinner("checking");
        Ok(check::examine(&subject, request, &mut |_| {})?)
    }

    fn build_words(&self) -> Vec<String> {
        let defines = self.kernel.defines.iter().map(|define| flag("-D", Some(define)));
        let folders = self.kernel.include_dirs.iter().map(|dir| flag("-I", Some(dir.display())));
        defines.chain(folders).flatten().collect()
    }

    /// The flags that are the same in every case, as words to type again.
    fn words(&self) -> Vec<String> {
        let kernel = &self.kernel;
        let args = kernel.args.iter().map(Assignment::to_string).collect::<Vec<_>>().join(",");
        let words = [
            flag("--reference", kernel.reference.as_deref().map(Path::display)),
            flag("--type", kernel.ty),
            flag("--args", Some(args).filter(|args| !args.is_empty())),
            flag("--out-len", kernel.out_len),
            flag("--out-init", kernel.out_init),
            flag("--bins", kernel.bins),
            flag("--seed", self.seed),
            flag("--dim", self.dim),
            flag("--model", self.model.as_deref().map(Path::display)),
            self.input.words(),
        ];
        words.concat()
    }
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let request = args.flags.request()?;
    if let Some(path) = &args.dump {
        dump::protect(path, args.flags.input.input.as_deref())?;
    }
    let mut devices = Devices::open(args.device, request.schedule)?;
    let subject = args.flags.compile(&args.file, &request)?;
    let command = CheckCommand {
        file: &args.file.display().to_string(),
        request: &request,
        policy: if args.strict { Policy::Strict } else { Policy::Lenient },
        words: args.flags.words(),
        build_words: args.flags.build_words(),
    };

    let mut verdicts = Verdicts::default();
    let mut show = |report: &KernelReport| -> anyhow::Result<()> {
        let mut page = KernelPage::new(&command, report);
        if args.profile {
            page.add_profile()?;
        }
        page.add_gpu_rows(&mut devices, &Indicator::default())?;
        verdicts.add(&page);
        #[cfg(target_family = "wasm")]
        terminal::report_on(page.runs());
        if !args.json {
            terminal::print(page.text() + "\n")?;
        }
        Ok(())
    };
    // The status must not depend on whether anyone is still reading, so a failure to show one
    // kernel does not stop the rest.
    let mut shown = Ok(());
    let mut spinner = Some(terminal::spinner("checking"));
    let found = check::examine(&subject, &request, &mut |report| {
        spinner = None;
        if let Err(error) = show(report) {
            shown = Err(error);
        }
        spinner = Some(terminal::spinner("checking"));
    });
    drop(spinner);
    let found = found?;

    let hardware = &devices.hardware;
    let summary = CheckSummary {
        command: &command,
        subject: &subject,
        found: &found,
        verdicts: &verdicts,
        hardware,
    };
    let printed = shown.and_then(|()| match args.json {
        true => terminal::print_json(&summary.json()),
        false => Ok(terminal::print(summary.text())?),
    });
    if let Some(path) = &args.dump {
        dump::save(path, &found)?;
    }
    let status = match found.worst_skip() {
        _ if verdicts.failed > 0 => Status::FoundError,
        Some(SkipReason::CannotTell) => Status::CannotRunHere,
        Some(SkipReason::NeedsFlag) => Status::BadInput,
        Some(SkipReason::OtherJob) | None => Status::Done,
    };
    super::conclude(printed, status)
}
