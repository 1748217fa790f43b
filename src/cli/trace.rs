use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;
use strum::VariantNames;

use super::check::KernelArgs;
use super::options::{ProblemArgs, VariantArgs, count};
use super::picture_files::{Files, block_size};
use super::{Status, check, terminal};
use crate::base::dims::Dims;
use crate::base::words::{plain, quoted_list};
use crate::labs;
use crate::labs::{Flags, Lab, LabProgram, Problem, Settings, Variant};
use crate::tools::check::CheckRequest;
use crate::tools::trace;
use crate::tools::trace::{OutputName, Rerunnable, TraceRequest, TracedOutput};
use crate::view::profile::ChartKind;
use crate::view::trace::{Arrays, Pace, Scene};
use crate::view::working::Thoroughness;

const MAX_BLOCK_SIZES: usize = 8;

const EXAMPLES: &str = "\
Examples:
  lab trace tree --block 12                      see a third of the input get lost
  lab trace tree --blocks 8,12,96 --html tree.html
  lab trace reduce --launch 1 --svg pass.svg     the second pass
  lab trace mine.cu --op sum --html steps.html   step through it, line by line
  lab trace mine.cu --op softmax --output 1,5    how row 1, column 5 was made
  lab trace program.cu --launch 2                a file with a `main` runs whole";

/// Draw a real execution, step through it, or show how one output was made
///
/// The picture shows one block on the simulator: a column for each barrier or shuffle, and an
/// edge from each slot that a thread read to the slot that it wrote.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A lab (with no version named, the buggy one), or a .cu or .ptx file
    #[arg(value_name = "LAB-OR-FILE")]
    subject: PathBuf,
    /// Draw the tree in this file; - is standard output
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Write a page that steps by line or by barrier, with a lab's fixed version beside it
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Show how this output was made: 3, ROW,COLUMN or an element such as `out[3]`
    #[arg(long, value_name = "I")]
    #[arg(conflicts_with_all = ["show", "blocks", "launch", "block_index", "array"])]
    output: Option<OutputName>,
    /// Leave out the result, the findings and their marks, for a prediction
    #[arg(long)]
    no_verdict: bool,
    /// In place of the tree: which lanes work at each step, or the worst request's banks or sectors
    #[arg(long, value_name = "lanes|banks|sectors", hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(ChartKind::VARIANTS).try_map(|name| name.parse::<ChartKind>()))]
    #[arg(conflicts_with_all = ["html", "blocks", "block_index", "array"])]
    show: Option<ChartKind>,
    /// Replace a file that is not a picture as lab drew it
    #[arg(long)]
    force: bool,
    /// Several block sizes to compare
    #[arg(long, value_name = "B,B", value_delimiter = ',', value_parser = block_size)]
    #[arg(conflicts_with_all = ["block", "svg"])]
    blocks: Vec<u32>,
    /// The launch to draw, from 0 [default: that of the first fault]
    #[arg(long, value_name = "L", value_parser = count::<u32>)]
    launch: Option<u32>,
    /// The block to draw, from 0 [default: that of the first fault]
    #[arg(long, value_name = "I", value_parser = count::<u32>)]
    block_index: Option<u32>,
    /// The arrays to draw [default: those that matter]
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    array: Vec<String>,
    /// Blocks to launch beyond those that the input needs, for reduce
    #[arg(long, value_name = "K", value_parser = count::<u32>)]
    spare_blocks: Option<u32>,
    /// Rows, each of --n scores, for softmax
    #[arg(long, value_name = "R", value_parser = count::<usize>)]
    batch: Option<usize>,
    #[command(flatten)]
    flags: Box<check::CheckFlags>,
    #[command(flatten)]
    version: VariantArgs,
    #[cfg(target_os = "linux")]
    #[command(flatten)]
    program: super::exec::TracedProgramArgs,
}

impl Args {
    /// Each block size once, or `None` alone if there is no list.
    fn block_sizes(&self) -> Vec<Option<u32>> {
        let firsts = self
            .blocks
            .iter()
            .enumerate()
            .filter(|(index, block)| !self.blocks[..*index].contains(block));
        if self.blocks.is_empty() {
            vec![None]
        } else {
            firsts.map(|(_, &block)| Some(block)).collect()
        }
    }

    /// The flags as a lab takes them.
    fn problem(&self) -> anyhow::Result<ProblemArgs> {
        let check::CheckFlags { op, n, block, data, seed, schedule, dim, model, kernel, input } =
            *self.flags.clone();
        ensure!(
            kernel == KernelArgs::default(),
            "a lab launches its own kernels, so flags such as --kernel, --grid and -D go only with a file"
        );
        ensure!(
            block.is_none_or(Dims::is_flat),
            "a lab's blocks have one dimension; give --block one number"
        );
        let block = block.map(|block| block.0[0]);
        let Args { spare_blocks, batch, .. } = *self;
        Ok(ProblemArgs {
            n,
            block,
            op,
            spare_blocks,
            dim,
            batch,
            model,
            data,
            seed,
            schedule,
            input,
        })
    }

    fn program_and_settings(&self, lab: &'static Lab) -> anyhow::Result<(LabProgram, Settings)> {
        let asked = self.problem()?;
        let program = self.version.program(lab)?.unwrap_or(LabProgram::new(lab, Variant::Buggy));
        let settings = asked.settings(lab, Some(program.variant))?;
        Ok((program, settings))
    }

    /// The flags as a file takes them.
    fn check_request(&self) -> anyhow::Result<CheckRequest> {
        let VariantArgs { buggy, fixed, tuned, only, fixed_through, source } = &self.version;
        let is_versioned = *buggy
            || *fixed
            || *tuned
            || only.is_some()
            || fixed_through.is_some()
            || source.is_some();
        ensure!(
            !is_versioned,
            "a file has one version, so flags such as --fixed and --only go only with a lab"
        );
        ensure!(
            self.spare_blocks.is_none(),
            "--spare-blocks goes with the reduce lab; give a file --grid"
        );

        ensure!(self.batch.is_none(), "--batch goes with the softmax lab; give a file --size");
        self.flags.request()
    }

    fn files_read(&self) -> Vec<Option<&Path>> {
        let given = [
            self.version.source.as_deref(),
            self.flags.input.input.as_deref(),
            self.flags.model.as_deref(),
        ];
        let given = given.into_iter().chain([Some(&*self.subject)]);
        #[cfg(target_os = "linux")]
        let given = given.chain(self.program.files.iter().map(|file| Some(&**file)));
        given.collect()
    }

    fn title(&self) -> String {
        format!("lab trace {}", self.subject.display())
    }

    fn is_printed(&self) -> bool {
        self.svg.is_none() && self.html.is_none()
    }

    fn scene(&self, subject: &Rerunnable, request: TraceRequest) -> anyhow::Result<Scene> {
        let arrays = if self.array.is_empty() {
            Arrays::Telling(subject.op)
        } else {
            Arrays::Named(&self.array)
        };
        Ok(self.finished(subject.scene(request, arrays)?))
    }

    fn finished(&self, mut scene: Scene) -> Scene {
        if self.no_verdict {
            scene.withhold_verdict();
        }
        scene
    }
}

/// What to draw at one block size, and what a page shows beside it.
struct Pairing {
    subject: Rerunnable<'static>,
    partner: Option<Rerunnable<'static>>,
}

struct Renderings {
    text: String,
    svg: String,
    html: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    ensure!(
        args.block_sizes().len() <= MAX_BLOCK_SIZES,
        "--blocks takes at most {MAX_BLOCK_SIZES} sizes"
    );
    let files = Files::new(
        [&args.svg, &args.html].into_iter().flatten().map(PathBuf::as_path),
        &args.files_read(),
        args.force,
    )?;
    let name = args.subject.to_string_lossy();
    let lab = match labs::find(&name) {
        Ok(lab) => Some(lab),
        Err(_) if args.subject.extension().is_some() || args.subject.is_file() => None,
        Err(refusal) => bail!("{refusal}"),
    };
    let pairings = match lab {
        Some(lab) => of_lab(&args, lab)?,
        None => of_file(&args)?,
    };
    let spinner = terminal::spinner("simulating");
    let pictures = match (args.show, &args.output) {
        (Some(kind), _) => {
            let chart = pairings[0].subject.chart(kind, args.launch)?;
            Renderings { text: chart.to_text(), svg: chart.to_svg(), html: None }
        }
        (_, Some(output)) => draw_output(&args, &pairings[0].subject, output)?,
        _ => draw_blocks(&args, &pairings, if lab.is_some() { Pace::Barrier } else { Pace::Line })?,
    };
    drop(spinner);

    args.svg.iter().try_for_each(|path| files.save(path, &pictures.svg))?;
    args.html.iter().zip(pictures.html).try_for_each(|(path, page)| files.save(path, &page))?;
    if args.is_printed() {
        terminal::print(pictures.text)?;
        if std::io::stdout().is_terminal() && args.show.is_none() {
            terminal::note(
                "add --html FILE to step through this beside the source, or --svg FILE to keep it",
            );
        }
    }
    Ok(Status::Done)
}

fn draw_blocks(args: &Args, pairings: &[Pairing], pace: Pace) -> anyhow::Result<Renderings> {
    let request = TraceRequest { launch: args.launch, block: args.block_index, beside: None };
    let scenes = pairings.iter().map(|pairing| args.scene(&pairing.subject, request));
    let mut scenes = scenes.collect::<anyhow::Result<Vec<_>>>()?;
    let text = scenes.iter().map(|scene| scene.to_text(terminal::width())).join("\n");
    for (place, pairing) in pairings.iter().enumerate() {
        let Some(partner) = &pairing.partner else { continue };
        let beside = TraceRequest { beside: Some(&scenes[place].run), ..TraceRequest::default() };
        scenes.push(partner.scene(beside, Arrays::Like(&scenes[place]))?);
    }
    let html = args.html.as_ref().map(|_| trace::stepper(&args.title(), &scenes, pace, None));
    Ok(Renderings { text, svg: scenes[0].to_svg(), html })
}

/// Its page steps through the block that stores it.
fn draw_output(args: &Args, subject: &Rerunnable, name: &OutputName) -> anyhow::Result<Renderings> {
    let run = subject.taped()?;
    let output = TracedOutput::new(&run, name)?;
    let working = args.is_printed().then(|| output.working(&run, Thoroughness::Whole).text());
    let page = |_| {
        let storer = output.landmark().map(|landmark| landmark.sides[0].0);
        let (launch, block) =
            storer.map(|it| (run.launches[it.launch as usize].number, it.block)).unzip();
        let scene = args.scene(subject, TraceRequest { launch, block, beside: None })?;
        anyhow::Ok(trace::stepper(&args.title(), &[scene], Pace::Line, Some(&output)))
    };
    let html = args.html.as_ref().map(page).transpose()?;
    let scene = args.finished(output.scene(subject.title.clone(), run));
    let text = format!("{}\n{}", scene.to_text(terminal::width()), working.unwrap_or_default());
    Ok(Renderings { text, svg: scene.to_svg(), html })
}

fn of_lab(args: &Args, lab: &'static Lab) -> anyhow::Result<Vec<Pairing>> {
    #[cfg(target_os = "linux")]
    ensure!(
        args.program.is_empty(),
        "further files and arguments go with a whole program, not with a lab"
    );
    let (program, settings) = args.program_and_settings(lab)?;
    let has_partner = args.html.is_some() && !args.no_verdict && args.output.is_none();
    let partner = trace::partner(&program).filter(|_| has_partner);
    let pairing = |block: Option<u32>| {
        let flags = Flags { block: block.or(settings.flags.block), ..settings.flags };
        let problem = Rc::new(Problem::new(lab, &Settings { flags, ..settings.clone() })?);
        let on_problem =
            |program| Rerunnable::of_lab(program, problem.clone(), args.flags.schedule);
        Ok(Pairing {
            subject: on_problem(program.clone()),
            partner: partner.clone().map(on_problem),
        })
    };
    args.block_sizes().into_iter().map(pairing).collect()
}

/// A whole program's own run, or else the case that `lab check` would report.
fn of_file(args: &Args) -> anyhow::Result<Vec<Pairing>> {
    let request = args.check_request()?;
    #[cfg(target_os = "linux")]
    if let Some(subject) =
        args.program.build(&args.subject, &args.flags, &request, !args.blocks.is_empty())?
    {
        return Ok(vec![Pairing { subject, partner: None }]);
    }
    let mut pairings = Vec::new();
    for block in args.block_sizes() {
        let request =
            CheckRequest { block: block.map(Dims::from).or(request.block), ..request.clone() };
        let examination = args.flags.examine(&args.subject, &request)?;
        let report = trace::worst(&examination);
        if pairings.is_empty() && examination.reports.len() > 1 {
            let kernels = quoted_list(examination.reports.iter().map(|report| &report.kernel));
            terminal::note(plain(&format!(
                "drawing `{}`; --kernel chooses among {kernels}",
                report.kernel
            )));
        }
        // A chart counts work, of which a small case has too little.
        let is_size_open =
            request.fixed_size().is_none() && request.grid.is_none() && args.show.is_none();
        let small =
            is_size_open.then(|| trace::small_case(report, request.block.is_none())).flatten();
        let case = small.unwrap_or_else(|| report.shown().clone());
        let subject = Rerunnable::of_kernel(args.subject.display().to_string(), case);
        pairings.push(Pairing { subject, partner: None });
    }
    Ok(pairings)
}
