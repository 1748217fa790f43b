//! Holds the source to `docs/architecture.md`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::project_path;

/// Each may import only from those before it.
const LAYERS: [&str; 13] = [
    "base",
    "engine/ptx",
    "engine/sim",
    "engine/checkers",
    "engine/observers",
    "device",
    "compiler",
    "input",
    "reduction",
    "labs",
    "view",
    "tools",
    "cli",
];

/// Each Rust file, by its path under `src/`, with its comments left out.
fn sources() -> Vec<(PathBuf, String)> {
    let root = project_path("src");
    let mut folders = vec![root.clone()];
    let mut sources = Vec::new();
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension() == Some("rs".as_ref()) {
                let text = fs::read_to_string(&path).unwrap();
                let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
                sources.push((
                    path.strip_prefix(&root).unwrap().to_owned(),
                    code.collect::<Vec<_>>().join("\n"),
                ));
            }
        }
    }
    sources
}

fn layer(path: &Path) -> Option<usize> {
    LAYERS.iter().position(|layer| path.starts_with(layer))
}

/// The modules that `file` names by `crate::` or `super::`, as paths under `src/`.
fn imports(file: &Path, code: &str) -> Vec<PathBuf> {
    let pattern = Regex::new(r"\b(crate::|(?:super::)+)((?:\w+::)*)(?:\{([^;]*)\}|(\w+))").unwrap();
    let module = if file.ends_with("mod.rs") { file.parent().unwrap() } else { file };
    let mut imports = Vec::new();
    for found in pattern.captures_iter(code) {
        let start = match found[1].matches("super").count() {
            0 => Path::new(""),
            levels => module.ancestors().nth(levels).unwrap(),
        };
        let items = found.get(3).or(found.get(4)).unwrap().as_str().split(',');
        imports
            .extend(items.map(|item| {
                start.join(format!("{}{}", &found[2], item.trim()).replace("::", "/"))
            }));
    }
    imports
}

#[test]
fn imports_run_one_way() {
    let mut crossings = 0;
    for (file, code) in sources() {
        let Some(own) = layer(&file) else {
            let is_root = ["lib.rs", "main.rs", "engine/mod.rs"].map(Path::new).contains(&&*file);
            assert!(is_root, "{} is in no layer", file.display());
            continue;
        };
        for import in imports(&file, &code) {
            assert!(layer(&import) <= Some(own), "{} imports {}", file.display(), import.display());
            crossings += usize::from(layer(&import).is_some_and(|other| other < own));
        }
    }
    assert!(crossings > 100, "only {crossings} imports were seen");
}

#[test]
fn the_files_of_check_import_one_way() {
    let mut files = sources();
    files.retain(|(file, _)| file.starts_with("tools/check"));
    let module = |file: &Path| match file.ends_with("mod.rs") {
        true => file.parent().unwrap().to_owned(),
        false => file.with_extension(""),
    };
    let modules: Vec<PathBuf> = files.iter().map(|(file, _)| module(file)).collect();
    let owner = |import: PathBuf| {
        import.ancestors().find_map(|path| modules.iter().position(|module| module == path))
    };
    let mut waiting: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (at, (file, code)) in files.iter().enumerate() {
        let code = code.split("mod tests {").next().unwrap();
        let children = (0..modules.len()).filter(|&it| modules[it].parent() == Some(&modules[at]));
        waiting.insert(
            at,
            imports(file, code).into_iter().filter_map(owner).chain(children).collect(),
        );
    }
    assert!(waiting.values().flatten().count() > 100, "too few imports were seen");
    // Takes away each file whose imports are gone. Any that remain are in a cycle, or above one.
    while let Some(&at) =
        waiting.keys().find(|at| waiting[at].iter().all(|import| !waiting.contains_key(import)))
    {
        waiting.remove(&at);
    }
    let cyclic: Vec<&PathBuf> = waiting.keys().map(|&at| &modules[at]).collect();
    assert!(cyclic.is_empty(), "{cyclic:#?}");
}

#[test]
fn exercises_do_not_import_check() {
    for (file, code) in sources().iter().filter(|(file, _)| file.starts_with("tools/exercise")) {
        let found = imports(file, code).into_iter().find(|it| it.starts_with("tools/check"));
        assert_eq!(found, None, "in {}", file.display());
    }
}

#[test]
fn views_run_nothing() {
    let running = Regex::new(r"simulate\(|Simulator::|Gpu::|\.drive\(|rayon").unwrap();
    for (file, code) in sources().iter().filter(|(file, _)| file.starts_with("view")) {
        assert_eq!(running.find(code).map(|found| found.as_str()), None, "in {}", file.display());
    }
}

#[test]
fn each_type_name_has_one_meaning() {
    // Each module has its own of the first three by custom. `Gpu` has a twin for builds with none,
    // and the last two have twins for a browser.
    let repeatable = ["Args", "Error", "Result", "Gpu", "Indicator", "EmptyHeaders"];
    let definition = Regex::new(r"(?m)^(?:pub\S* )?(?:struct|enum|trait|type) (\w+)").unwrap();
    let mut homes: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for (file, code) in sources() {
        for found in definition.captures_iter(&code) {
            homes.entry(found[1].to_owned()).or_default().push(file.clone());
        }
    }
    homes.retain(|name, files| files.len() > 1 && !repeatable.contains(&name.as_str()));
    assert!(homes.is_empty(), "{homes:#?}");
}
