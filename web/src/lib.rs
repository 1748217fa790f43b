//! The book's live engine: the lab, answering a page's requests from inside a worker.
//!
//! It keeps nothing between requests. `page/messages.d.ts` has the page's side of each.
#![cfg(target_family = "wasm")]

mod bridge;
mod command;
mod compiler;
mod exercise;
mod import;
mod line;
mod panel;
mod report;
mod workspace;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value as Json, to_value};

/// Text by its path.
type Files = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Request {
    Command {
        line: String,
        /// The command to run, with those of the line's flags that it takes.
        view: Option<String>,
        #[serde(default)]
        files: Files,
    },
    Panel {
        state: Option<panel::PanelState>,
        change: panel::PanelChange,
    },
    Kernel {
        line: String,
    },
    Judge {
        name: String,
        source: String,
    },
    Solution {
        name: String,
    },
    Exercise {
        files: Files,
        name: Option<String>,
        action: exercise::Action,
    },
    Export {
        files: Files,
    },
    Import {
        files: Files,
        incoming: Files,
    },
}

fn answer(request: Request) -> anyhow::Result<Json> {
    Ok(match request {
        Request::Command { line, view, files } => {
            to_value(command::run(&line, view.as_deref(), files)?)
        }
        Request::Panel { state, change } => to_value(panel::change(state, change)?),
        Request::Kernel { line } => to_value(command::book_kernel(&line)?),
        Request::Judge { name, source } => to_value(exercise::judge(&name, &source)?),
        Request::Solution { name } => to_value(exercise::solution(&name)?),
        Request::Exercise { files, name, action } => {
            to_value(exercise::act(files, name.as_deref(), action)?)
        }
        Request::Export { files } => to_value(workspace::export(files)?),
        Request::Import { files, incoming } => to_value(import::import(files, incoming)?),
    }?)
}
