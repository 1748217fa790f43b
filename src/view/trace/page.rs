//! The stepper: one page that holds every scene whole. Its script works nothing out but which
//! step is shown.

use super::listing::Listing;
use super::svg::{Drawing, TREE_STYLE};
use super::tree::TreeColumn;
use super::walk::Walk;
use super::{Scene, svg};
use crate::view::markup::{FIGURE_STYLE, compact, escape, style};

const STEPPER_STYLE: &str = include_str!("../assets/stepper.css");
const SCRIPT: &str = include_str!("../assets/stepper.js");

/// How far the first press of Next goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Barrier,
    Line,
}

/// A page on which the reader switches among the variants and block sizes of `scenes`.
///
/// The part between the anchors stands by itself, for mdBook's `{{#include FILE:stepper}}`.
pub fn page(title: &str, scenes: &[Scene], pace: Pace) -> String {
    let mut paces = vec!["barrier".to_owned()];
    if scenes.iter().any(|scene| scene.walk.is_some()) {
        paces.insert(usize::from(pace == Pace::Barrier), "line".into());
    }
    paces.retain(|pace| {
        pace == "line" || scenes.iter().any(|it| it.walk.is_none() || !it.tree.rows.is_empty())
    });
    let variants = distinct(scenes.iter().map(|scene| scene.run.variant.clone()));
    let blocks = distinct(scenes.iter().map(|scene| scene.block.to_string()));
    let mut listings = String::new();
    let mut stories = String::new();
    let mut pictures = String::new();
    for variant in &variants {
        let scenes: Vec<&Scene> =
            scenes.iter().filter(|scene| scene.run.variant == *variant).collect();
        let listing = Listing::new(&scenes);
        listings += &source(variant, &listing);
        for scene in scenes {
            let belongs = format!(
                r#"data-variant="{}" data-block="{}" hidden"#,
                escape(variant),
                scene.block
            );
            let steps: String =
                scene.tree.columns.iter().map(|column| step(column, &listing)).collect();
            stories += &format!("<div class=\"story\" {belongs}>\n{steps}</div>\n");
            pictures +=
                &format!("<div class=\"scene\" {belongs}>\n{}</div>\n", picture(scene, &listing));
        }
    }
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>body {{ max-width: 1320px; margin: auto; padding: 8px; }} h1 {{ font: 600 20px system-ui, sans-serif; margin: 12px; overflow-wrap: anywhere; }}</style>
</head>
<body>
<h1>{title}</h1>
<!-- ANCHOR: stepper -->
<div class="lab-figure lab-stepper" role="group" aria-label="Stepper: {title}" tabindex="0">
{style}<div class="controls">
{variants}{blocks}{paces}<div class="stepping">
<button class="back" title="Previous step (left arrow key)">← Back</button>
<input type="range" min="0" value="0" aria-label="Step" autocomplete="off">
<button class="forward" title="Next step (right arrow key)">Next →</button>
</div>
<div class="stops" role="group" aria-label="Go to"></div>
</div>
<noscript><p>Stepping through this trace needs JavaScript.</p></noscript>
<div class="panes">
<div class="narration">
<div aria-live="polite">
{stories}<div class="lanes"></div>
</div>
{listings}</div>
{pictures}</div>
<script>
{script}</script>
</div>
<!-- ANCHOR_END: stepper -->
</body>
</html>
"#,
        title = escape(title),
        style = style(&[FIGURE_STYLE, TREE_STYLE, STEPPER_STYLE]),
        variants = switch("variant", "Kernel", &variants),
        blocks = switch("block", "Threads", &blocks),
        paces = switch("pace", "Step by", &paces),
        script = compact(SCRIPT),
    )
}

fn distinct(all: impl Iterator<Item = String>) -> Vec<String> {
    let mut distinct = Vec::new();
    for item in all {
        if !distinct.contains(&item) {
            distinct.push(item);
        }
    }
    distinct
}

/// Buttons that choose one of `options`. With nothing to choose, they are hidden.
fn switch(name: &str, label: &str, options: &[String]) -> String {
    let hidden = if options.len() > 1 { "" } else { " hidden" };
    let buttons = options
        .iter()
        .map(|option| format!(r#"<button name="{name}" value="{0}">{0}</button>"#, escape(option)));
    format!(
        "<div class=\"switch\" role=\"group\" aria-label=\"{label}\"{hidden}><span class=\"quiet\">{label}</span>{}</div>\n",
        buttons.collect::<String>()
    )
}

/// Escapes `text`, and sets what stands in backticks as code.
fn prose(text: &str) -> String {
    let parts = text.split('`').map(escape).enumerate();
    parts
        .map(|(index, part)| if index % 2 == 1 { format!("<samp>{part}</samp>") } else { part })
        .collect()
}

fn step(column: &TreeColumn, listing: &Listing) -> String {
    let lit: Vec<String> = listing.lit(column).iter().map(usize::to_string).collect();
    let moment = match &column.barrier {
        Some(_) => format!("Up to {}.", column.name),
        None => format!("At the {}.", column.name),
    };
    let sentences = column.story.iter().map(|sentence| match sentence.mark {
        Some(mark) => {
            format!(r#" <b class="{}">{}</b>"#, svg::colour(Some(mark)), prose(&sentence.text))
        }
        None => format!(" {}", prose(&sentence.text)),
    });
    format!(
        "<p data-lines=\"{}\" data-phase=\"{}\"><b>{moment}</b>{}</p>\n",
        lit.join(" "),
        column.phase,
        sentences.collect::<String>()
    )
}

fn source(variant: &str, listing: &Listing) -> String {
    if listing.lines.is_empty() {
        return String::new();
    }
    let mut markup = String::new();
    for file in listing.lines.chunk_by(|a, b| a.file == b.file) {
        markup += &format!("<div class=\"quiet\">{}</div>\n", escape(&file[0].file));
        for run in file.chunk_by(|a, b| a.number + 1 == b.number) {
            for (index, line) in run.iter().enumerate() {
                let class = if index == 0 { "line resumed" } else { "line" };
                let text = escape(&line.text);
                markup += &format!("<div class=\"{class}\"><i>{}</i>{text}</div>\n", line.number);
            }
        }
    }
    format!(
        "<div class=\"listing\" data-variant=\"{}\" role=\"group\" aria-label=\"Source\" tabindex=\"0\" hidden><div>\n{markup}</div></div>\n",
        escape(variant)
    )
}

/// A scene's steps by line, for the script. No text of a user's can end the element that holds it.
fn walk_data(walk: &Walk, listing: &Listing) -> String {
    let mut walk = walk.clone();
    walk.steps.iter_mut().for_each(|step| step.line = listing.position(&step.span));
    let json =
        serde_json::json!(walk).to_string().replace('<', "\\u003c").replace("{{", "{\\u007b");
    format!("<div class=\"memory\"></div>\n<script type=\"application/json\">{json}</script>\n")
}

fn picture(scene: &Scene, listing: &Listing) -> String {
    let paragraph = |class: &str, text: &str| format!("<p class=\"{class}\">{}</p>\n", prose(text));
    let outcome = |said: String| paragraph(&format!("outcome {}", scene.outcome_colour()), &said);
    let mut markup = scene.outcome().map(outcome).unwrap_or_default();
    markup.extend(scene.walk.iter().map(|walk| walk_data(walk, listing)));
    if !scene.tree.rows.is_empty() {
        let drawing = Drawing::new(&scene.tree);
        let height = drawing.height;
        let legend = svg::legend(&scene.tree).into_iter().map(|(sample, meaning)| {
            format!(r#"<span><svg width="26" height="20" viewBox="-1 -1 26 20" aria-hidden="true">{sample}</svg>{meaning}</span>"#)
        });
        markup += &format!(
            "<div class=\"tree\" role=\"img\" aria-label=\"Shared memory at each barrier\">\
             <svg width=\"{}\" height=\"{height}\">{}</svg><svg width=\"{}\" height=\"{height}\">{}</svg></div>\n\
             <div class=\"legend\">{}</div>\n",
            drawing.labels_width,
            drawing.labels(),
            drawing.columns_width,
            drawing.columns(),
            legend.collect::<String>(),
        );
    }
    markup.extend(scene.findings().into_iter().map(|finding| paragraph("finding", &finding)));
    markup += &paragraph("quiet", &scene.title);
    let notes = scene.whereabouts().into_iter().chain(scene.notes().map(String::from));
    markup.extend(notes.map(|note| paragraph("quiet of-tree", &note)));
    if let Some(walk) = &scene.walk {
        let note =
            "These are the optimised kernel's steps, so some lines have none, or run out of turn.";
        let cut = if walk.is_partial {
            " Only those near its ends and its findings are kept."
        } else {
            ""
        };
        markup += &paragraph("quiet of-lines", &format!("{note}{cut}"));
    }
    markup
}
