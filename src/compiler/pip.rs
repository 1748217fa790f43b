//! Installs a compiler into the data folder with pip. It appears whole or not at all.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use anyhow::Context;

use super::process::{self, Scratch, Termination};
use super::{Compiler, Error, data_folder};

const DOWNLOAD_LIMIT: Duration = Duration::from_secs(3600);

/// The pinned packages that make up one compiler.
pub(super) struct Wheels {
    pub name: &'static str,
    pub version: &'static str,
    pub requirements: &'static [&'static str],
}

/// Whether an installation had anything to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    New,
    AlreadyThere,
}

impl Wheels {
    pub fn folder(&self) -> Result<PathBuf, Error> {
        Ok(data_folder()?.join(format!("{}-{}", self.name, self.version)))
    }

    /// Installs them unless they work already, and proves them on a kernel. `among` finds the
    /// compiler in their folder. pip reports on standard error.
    pub fn install<C: Compiler>(
        &self,
        among: fn(&Path) -> Option<C>,
    ) -> Result<(C, Freshness), Error> {
        let name = self.name;
        let data = data_folder()?;
        let packages = self.folder()?;
        if let Some(compiler) = among(&packages).filter(|compiler| compiler.prove().is_ok()) {
            return Ok((compiler, Freshness::AlreadyThere));
        }
        let unwritable =
            || format!("cannot write to {}: set LAB_DATA to another folder", data.display());
        let downloads = data.join(format!("{name}-download"));
        fs::create_dir_all(&data).with_context(unwritable)?;
        let lock = File::create(data.join(format!("{name}.lock"))).with_context(unwritable)?;
        lock.try_lock().context("another `lab setup` is running")?;

        // What an attempt that was killed outright left behind.
        remove_if_present(&downloads)?;
        fs::create_dir(&downloads).with_context(unwritable)?;
        let scratch = Scratch::within(&downloads).with_context(unwritable)?;
        let staged = scratch.path().join("packages");
        self.download(&staged, &scratch)?;
        remove_if_present(&packages)?;
        fs::rename(&staged, &packages).with_context(unwritable)?;
        drop(scratch);
        fs::remove_dir(&downloads)?;

        let compiler = among(&packages).ok_or_else(|| {
            Error::Unavailable(format!("pip put no {name} in {}", packages.display()))
        })?;
        compiler.prove()?;
        Ok((compiler, Freshness::New))
    }

    fn download(&self, target: &Path, scratch: &Scratch) -> Result<(), Error> {
        let mut pip = Command::new(python_with_pip(scratch)?);
        pip.args([
            "-m",
            "pip",
            "install",
            "--no-input",
            "--disable-pip-version-check",
            "--no-deps",
        ])
        .args(["--no-user", "--only-binary", ":all:", "--target"])
        .arg(target)
        .args(self.requirements)
        .env("PIP_ROOT_USER_ACTION", "ignore")
        .env("PIP_REQUIRE_VIRTUALENV", "false")
        .current_dir(scratch.path())
        .stdout(io::stderr());
        if process::run(&mut pip, scratch, DOWNLOAD_LIMIT)? != Some(Termination::Succeeded) {
            return Err(Error::Unavailable(format!(
                "pip could not install {}, and nothing was changed. Check the network and run \
                 `lab setup` again",
                self.name
            )));
        }
        Ok(())
    }
}

fn python_with_pip(scratch: &Scratch) -> Result<PathBuf, Error> {
    let has_pip = |python: &PathBuf| {
        let mut command = Command::new(python);
        command.args(["-m", "pip", "--version"]).current_dir(scratch.path());
        process::capture(&mut command, scratch, process::TIME_LIMIT)
            .is_ok_and(|ran| ran.ending == Termination::Succeeded)
    };
    let mut pythons = ["python3", "python", "py"].into_iter().flat_map(which::which);
    pythons.find(has_pip).ok_or_else(|| {
        Error::Unavailable(
            "`lab setup` needs Python with pip (`sudo apt install python3-pip`)".into(),
        )
    })
}

fn remove_if_present(folder: &Path) -> io::Result<()> {
    if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }
}
