//! A stand-in for nvcc, which gives the answers that are recorded in `tests/ptx/`.
//!
//! An answer is filed under a hash of all that decides it: the flags, the source and the user's
//! headers. The tests build this file alone, with rustc, so it uses no crate.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

/// The variable that names the folder of answers.
pub const ANSWERS: &str = "STAND_IN_ANSWERS";
/// The variable that names a folder for [`MISSING`] and [`LATEST`].
pub const TRACES: &str = "STAND_IN_TRACES";
/// The name of an answer that was asked for in vain.
pub const MISSING: &str = "missing";
/// The PTX that was given last.
pub const LATEST: &str = "latest.ptx";

/// `examples/test-ptx.rs` sets this to the real nvcc, which is then asked for what is missing.
pub const REAL_NVCC: &str = "STAND_IN_NVCC";
/// It sets this to a folder in which to gather every answer that is given.
const GIVEN: &str = "STAND_IN_GIVEN";
/// It sets this to have the recorded answers ignored.
const AFRESH: &str = "STAND_IN_AFRESH";

const STAMP: &str = "// Recorded from nvcc by `cargo run --example test-ptx`\n";

#[allow(dead_code, reason = "the suite includes this file for its constants, and to lint it")]
fn main() -> io::Result<ExitCode> {
    let call = Call::read()?;
    let name = call.name();
    let traces = folder(TRACES)?;
    let mut answer =
        Answer::find(&folder(ANSWERS)?, &name).filter(|_| env::var_os(AFRESH).is_none());
    if let Some(nvcc) = env::var_os(REAL_NVCC) {
        let given = folder(GIVEN)?;
        answer = match answer.or_else(|| Answer::find(&given, &name)) {
            None => call.ask(nvcc.as_ref())?,
            known => known,
        };
        answer.iter().try_for_each(|answer| answer.file(&given, &name))?;
    }
    match answer {
        Some(Answer::Ptx(ptx)) => {
            fs::write(&call.output, call.with_paths(&ptx))?;
            fs::copy(&call.output, traces.join(LATEST))?;
            Ok(ExitCode::SUCCESS)
        }
        Some(Answer::Refusal(text)) => {
            eprint!("{}", call.with_paths(&text));
            Ok(ExitCode::FAILURE)
        }
        // All PTX comes from a recording, which ptxas saw too. Only its refusals are kept.
        None if call.is_assembly() => fs::write(&call.output, "").map(|()| ExitCode::SUCCESS),
        None => fs::write(traces.join(MISSING), name).map(|()| ExitCode::FAILURE),
    }
}

fn folder(variable: &str) -> io::Result<PathBuf> {
    let unset = || io::Error::other(format!("{variable} is not set"));
    env::var_os(variable).map(PathBuf::from).ok_or_else(unset)
}

enum Answer {
    Ptx(String),
    Refusal(String),
}

impl Answer {
    fn find(folder: &Path, name: &str) -> Option<Answer> {
        let read = |extension| {
            let text = fs::read_to_string(folder.join(format!("{name}.{extension}"))).ok()?;
            Some(text.strip_prefix(STAMP)?.to_owned())
        };
        read("ptx").map(Answer::Ptx).or_else(|| read("txt").map(Answer::Refusal))
    }

    fn file(&self, folder: &Path, name: &str) -> io::Result<()> {
        let (extension, text) = match self {
            Answer::Ptx(ptx) => ("ptx", ptx),
            Answer::Refusal(text) => ("txt", text),
        };
        // Written aside and then moved, since another test may be reading it.
        let aside = folder.join(std::process::id().to_string());
        fs::write(&aside, format!("{STAMP}{text}"))?;
        fs::rename(aside, folder.join(format!("{name}.{extension}")))
    }
}

/// A command line of the form `FLAGS.. INPUT -o OUTPUT`. Intermediate files are never kept.
struct Call {
    flags: Vec<String>,
    input: PathBuf,
    output: PathBuf,
    text: String,
    include_dirs: Vec<PathBuf>,
    /// Each folder of this machine that an answer may mention, after the word that stands for it.
    places: Vec<(String, PathBuf)>,
}

impl Call {
    fn read() -> io::Result<Call> {
        let args: Vec<String> = env::args().skip(1).take_while(|arg| arg != "--keep").collect();
        let (flags, input, output) = match &args[..] {
            [flags @ .., input, to, output] if to == "-o" => (flags, Path::new(input), output),
            _ => return Err(io::Error::other(format!("the stand-in cannot answer {args:?}"))),
        };
        let search_path = env::var_os(if cfg!(windows) { "INCLUDE" } else { "CPATH" });
        let mut include_dirs: Vec<_> = search_path.iter().flat_map(env::split_paths).collect();
        include_dirs.retain(|folder| folder.is_absolute());

        let mut places = vec![("$TOOLKIT".to_owned(), toolkit(&env::current_exe()?))];
        places.extend(input.parent().map(|scratch| ("$SCRATCH".to_owned(), scratch.to_owned())));
        let numbered = include_dirs.iter().enumerate();
        places.extend(numbered.map(|(at, folder)| (format!("$INCLUDE{at}"), folder.clone())));
        places.push(("$SYSTEM".to_owned(), "/usr/include".into()));
        places.push(("$HERE".to_owned(), env::current_dir()?));
        Ok(Call {
            flags: flags.to_vec(),
            input: input.to_owned(),
            output: output.into(),
            text: fs::read_to_string(input)?,
            include_dirs,
            places,
        })
    }

    fn is_assembly(&self) -> bool {
        self.input.extension() == Some("ptx".as_ref())
    }

    /// The source's own name, for a reader, and the hash.
    fn name(&self) -> String {
        if self.is_assembly() {
            let code = self.text.lines().filter(|line| !line.trim_start().starts_with(".file"));
            return format!("ptxas-{:016x}", fnv1a(&code.collect::<String>()));
        }
        // Windows spells the flag for local headers in its own way.
        let mut key = self.flags.join(" ").replace("-I.", "-iquote,.") + "\0" + &self.text;
        self.add_headers(&self.text, Path::new("."), &mut Vec::new(), &mut key);
        let mut names = self.text.lines().filter_map(|line| line.strip_prefix("#line 1 \""));
        let stem = names.find_map(|name| name.strip_suffix(".cu\"")).unwrap_or("unit");
        format!("{stem}-{:016x}", fnv1a(&key))
    }

    /// Adds to `key` each header of the user's that `text` names, whatever `#if` is around it.
    fn add_headers(&self, text: &str, home: &Path, seen: &mut Vec<String>, key: &mut String) {
        let includes = text.lines().filter_map(|line| line.trim_start().strip_prefix("#include"));
        for name in includes.filter_map(|rest| rest.split(['"', '<', '>']).nth(1)) {
            let folders = [home].into_iter().chain(self.include_dirs.iter().map(AsRef::as_ref));
            let found = folders.map(|folder| folder.join(name)).find(|path| path.is_file());
            let Some(path) = found.filter(|_| seen.iter().all(|known| known != name)) else {
                continue;
            };
            seen.push(name.to_owned());
            let header = fs::read_to_string(&path).unwrap_or_default();
            *key += &format!("\0{name}\0{header}");
            self.add_headers(&header, path.parent().unwrap_or(home), seen, key);
        }
    }

    /// What the real compiler says. `None` if it assembles the PTX.
    fn ask(&self, nvcc: &Path) -> io::Result<Option<Answer>> {
        let mut command = Command::new(nvcc);
        // Without a seed, the names of private symbols differ from run to run.
        command.args(&self.flags).arg("--frandom-seed=0");
        let ran = command.arg(&self.input).arg("-o").arg(&self.output).output()?;
        let portable = |text: &[u8]| {
            without_path_hashes(self.without_paths(&String::from_utf8_lossy(text), nvcc))
        };
        match ran.status.code() {
            None => Err(io::Error::other(format!("nvcc was stopped: {}", ran.status))),
            Some(0) if self.is_assembly() => Ok(None),
            Some(0) => Ok(Some(Answer::Ptx(portable(&fs::read(&self.output)?)))),
            Some(_) => Ok(Some(Answer::Refusal(portable(&[ran.stdout, ran.stderr].concat())))),
        }
    }

    fn without_paths(&self, text: &str, nvcc: &Path) -> String {
        let mut places = self.places.clone();
        places[0].1 = toolkit(nvcc);
        // One folder may lie within another.
        places.sort_by_key(|(_, folder)| std::cmp::Reverse(folder.as_os_str().len()));
        places.iter().fold(text.to_owned(), |text, (word, folder)| {
            text.replace(&format!("{}/", folder.display()), &format!("{word}/"))
        })
    }

    fn with_paths(&self, text: &str) -> String {
        self.places.iter().fold(text.to_owned(), |text, (word, folder)| {
            text.replace(&format!("{word}/"), &format!("{}/", folder.display()).replace('\\', "/"))
        })
    }
}

/// The name of a private symbol has eight digits that depend on the temporary folder.
fn without_path_hashes(mut text: String) -> String {
    for prefix in ["_GLOBAL__N__", "_INTERNAL_"] {
        let starts: Vec<_> = text.match_indices(prefix).map(|(at, _)| at + prefix.len()).collect();
        starts.into_iter().for_each(|start| text.replace_range(start..start + 8, "00000000"));
    }
    text
}

/// The folder that holds a compiler's `bin`.
fn toolkit(nvcc: &Path) -> PathBuf {
    nvcc.ancestors().nth(2).unwrap_or(nvcc).to_owned()
}

/// The standard library's hash may change from one release to the next.
fn fnv1a(text: &str) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}
