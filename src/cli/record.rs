//! `lab record`: runs the labs on a GPU, and writes the recordings that the book shows.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::{Status, doctor, terminal};
use crate::conformance::takes::{self, Album, Take};
use crate::device::gpu::Gpu;
use crate::report::command::Replay;

const DATA: &str = "labs.json";

/// Record every lab and defect on a GPU, for the book and the tests
#[derive(clap::Args)]
pub struct Args {
    /// The folder to write
    #[arg(long, default_value = "snapshots/gpu")]
    out: PathBuf,
    /// Run nothing: word the transcripts anew from the data that the folder holds
    #[arg(long)]
    reword: bool,
}

pub fn run(Args { out, reword }: Args) -> anyhow::Result<Status> {
    let takes = takes::all()?;
    let album = if reword { read(&out.join(DATA))? } else { record(&takes)? };

    let mut transcripts = Vec::new();
    for take in &takes {
        transcripts.push((take.name.as_str(), album.transcript(take)?));
    }
    let folder = out.join("transcripts");
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    if !reword {
        terminal::write_file(&out.join(DATA), serde_json::to_string_pretty(&album)? + "\n")?;
        transcripts.push(("doctor", album.labelled(&Replay::new("doctor"), &doctor::text())));
    }
    for (name, text) in &transcripts {
        terminal::write_file(&folder.join(format!("{name}.txt")), text)?;
    }
    let (count, card) = (transcripts.len(), &album.card);
    terminal::print(format_args!(
        "Wrote {count} transcripts of the {card}, in {}",
        folder.display()
    ))?;
    Ok(Status::Done)
}

fn read(path: &Path) -> anyhow::Result<Album> {
    let parse = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    parse().with_context(|| format!("cannot read {}", path.display()))
}

/// One take at a time: another process on the card would change what each finds there.
fn record(takes: &[Take]) -> anyhow::Result<Album> {
    let mut gpu = Gpu::open()?;
    let mut album = Album { card: gpu.card().clone(), takes: Default::default() };
    let progress = terminal::progress(takes.len(), "recording");
    for take in takes {
        album.takes.insert(take.name.clone(), take.on_gpu(&mut gpu)?);
        progress.inc(1);
    }
    Ok(album)
}
