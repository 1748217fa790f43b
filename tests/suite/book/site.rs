//! `lab book`: the site that it writes, and the folders that it must leave alone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::{assert_none, files_under, read};
use crate::support::{Output, lab};

fn write_site(folder: &Path) -> Output {
    lab(&["book", "--out", folder.to_str().unwrap()])
}

#[test]
fn the_site_has_no_broken_link_anchor_or_include() {
    let folder = tempfile::tempdir().unwrap();
    let output = write_site(folder.path());
    assert_eq!(output.stdout.trim(), folder.path().join("index.html").to_str().unwrap());
    assert_none(&broken(folder.path()));
}

/// A line of `addresses.txt` is a page that has been published, and then its anchors.
#[test]
fn every_published_address_still_leads_somewhere() {
    let folder = tempfile::tempdir().unwrap();
    write_site(folder.path());
    let mut lost = Vec::new();
    for line in include_str!("addresses.txt").lines() {
        let (page, anchors) = line.split_once(' ').unwrap();
        for anchor in anchors.split(' ').chain([""]) {
            if !leads_somewhere(folder.path(), page, anchor) {
                lost.push(format!("{page}#{anchor} needs a redirect in book/book.toml"));
            }
        }
    }
    assert_none(&lost);
    assert!(!leads_somewhere(folder.path(), "checklist.html", "no-such-heading"));
}

/// Follows mdBook's redirects as a browser would: an anchor's own, or else its page's.
fn leads_somewhere(site: &Path, page: &str, anchor: &str) -> bool {
    let Ok(text) = fs::read_to_string(site.join(page)) else { return false };
    let quoted_after = |start: &str| text.split_once(start)?.1.split('"').next();
    if let Some(target) = quoted_after(&format!(r##""#{anchor}":""##)) {
        let (page, anchor) = target.split_once('#').unwrap_or((target, ""));
        leads_somewhere(site, page, anchor)
    } else if let Some(page) = quoted_after(r#"content="0; URL="#) {
        leads_somewhere(site, page, anchor)
    } else {
        anchor.is_empty() || text.contains(&format!(r#" id="{anchor}""#))
    }
}

#[test]
fn pictures_are_in_the_pages_and_not_in_the_search_index() {
    let folder = tempfile::tempdir().unwrap();
    write_site(folder.path());
    let is_index = |file: &&PathBuf| file.to_string_lossy().contains("searchindex");
    let index = read(files_under(folder.path()).iter().find(is_index).unwrap());
    let page = read(&folder.path().join("tree.html"));
    for label in ["← Back", "both powers of two"] {
        assert!(page.contains(label) && !index.contains(label), "{label}");
    }
    assert!(index.contains("Compare 12 threads with 8"), "captions are still found");
}

#[test]
fn no_output_gives_away_the_prediction_above_it() {
    let fold =
        Regex::new(r"(?s)<summary><b>Predict.*?</details>\s*(<!-- expect|```console)?").unwrap();
    let mut pages = super::pages::all();
    pages.retain(|page| fold.captures_iter(&page.text).any(|found| found.get(1).is_some()));
    let problems = pages.iter().map(|page| format!("{}: fold the output in", page.path.display()));
    assert_none(&problems.collect::<Vec<_>>());
}

#[test]
fn each_kind_of_break_is_caught() {
    let folder = tempfile::tempdir().unwrap();
    let page = r##"<h1 id="top"></h1> <a href="#top"></a> <a href="#end"></a> <a href="gone.html">
        <script src="https://example.com/a.js"></script> {{#include gone.txt}}
        <summary>[Markdown](tree.md#halving) is not read here</summary>"##;
    fs::write(folder.path().join("index.html"), page).unwrap();
    assert_eq!(broken(folder.path()).len(), 5);
}

fn broken(site: &Path) -> Vec<String> {
    let id = Regex::new(r#" id="([^"]+)""#).unwrap();
    let link = Regex::new(r#"<(\w+)\b[^<>]* (?:href|src)="([^"]*)""#).unwrap();
    let markdown_link = Regex::new(r"\]\([\w-]+\.md[#)]").unwrap();
    let mut pages = files_under(site);
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "html"));
    let ids_in = |text: &str| id.captures_iter(text).map(|found| found[1].to_owned()).collect();
    let ids: BTreeMap<_, BTreeSet<String>> =
        pages.iter().map(|page| (page.clone(), ids_in(&read(page)))).collect();

    let mut problems = Vec::new();
    for page in &pages {
        let text = read(page);
        if text.contains("{{#") {
            problems.push(format!("{}: an include was not expanded", page.display()));
        }
        if markdown_link.is_match(&text) {
            problems.push(format!("{}: a link was left as Markdown", page.display()));
        }
        for (_, [tag, target]) in link.captures_iter(&text).map(|found| found.extract()) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let sound = if target.contains("://") {
                // The book is read with no network, so only a link may lead outside it.
                tag == "a"
            } else {
                let has_anchor = || ids.get(&file).is_some_and(|ids| ids.contains(anchor));
                tag == "base" || (file.exists() && (anchor.is_empty() || has_anchor()))
            };
            if !sound {
                problems.push(format!("{}: {target}", page.display()));
            }
        }
    }
    problems
}

#[test]
fn a_folder_of_other_things_is_refused_and_untouched() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("thesis.txt"), "mine").unwrap();
    let output = write_site(folder.path());
    assert_eq!(output.status, 2);
    assert!(output.stderr.contains("did not write"), "{}", output.stderr);
    assert_eq!(files_under(folder.path()), [folder.path().join("thesis.txt")]);
}

#[test]
fn writing_again_keeps_what_the_user_added_or_edited() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name);
    fs::write(file(".gitignore"), "mine").unwrap();
    assert_eq!(write_site(folder.path()).status, 0);

    // An older version wrote a page that this one lacks.
    let manifest = read(&file(".lab-book.json")).replace("\"tree.html\"", "\"older.html\"");
    fs::write(file(".lab-book.json"), manifest).unwrap();
    fs::rename(file("tree.html"), file("older.html")).unwrap();
    fs::write(file("CNAME"), "mine").unwrap();
    assert_eq!(write_site(folder.path()).status, 0);
    assert!(file("tree.html").exists() && !file("older.html").exists());

    fs::write(file("index.html"), "mine").unwrap();
    let output = write_site(folder.path());
    assert_eq!(output.status, 2);
    assert!(output.stderr.contains("index.html"), "{}", output.stderr);
    for name in [".gitignore", "CNAME", "index.html"] {
        assert_eq!(read(&file(name)), "mine");
    }
}

#[test]
fn mdbooks_own_variables_change_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let thesis = folder.path().join("thesis");
    fs::create_dir(&thesis).unwrap();
    fs::write(thesis.join("chapter.md"), "a year of work").unwrap();

    let mut book = crate::support::command();
    book.env("MDBOOK_BUILD__BUILD_DIR", &thesis).args(["book", "--out"]);
    Output::of(book.arg(folder.path().join("site"))).success();
    assert_eq!(super::files_under(&thesis), [thesis.join("chapter.md")]);
}
