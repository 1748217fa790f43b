//! The renderers, on staged traces.

use anstream::adapter::strip_str;
use reduction_lab::base::finding::{Finding, Kind};
use reduction_lab::view::trace::{Pace, Scene, page};

use super::staged::{FILE, Stage, scene};
use super::texts;

const HOSTILE: &str = "</script><script>alert(1)</script>]]>--> \"&{{#include x}}\u{1b}[2J\u{ffff}";

fn text(scene: &Scene, width: usize) -> String {
    strip_str(&scene.to_text(width)).to_string()
}

fn hostile_scene() -> Scene {
    let mut stage = Stage::filled(HOSTILE, 4);
    stage.store(0, &[0, 1], 0);
    stage.barrier();
    let mut run = stage.run();
    run.variant = HOSTILE.into();
    run.sources.insert(FILE, format!("s[t] += s[t + 1]; // {HOSTILE}\r\n\t__syncthreads();\n\n"));
    run.findings.push(Finding::error(Kind::DataRace, HOSTILE));
    scene(HOSTILE, run)
}

#[test]
fn hostile_text_stays_text_in_a_page() {
    let html = page(HOSTILE, &[hostile_scene()], Pace::Barrier);
    assert!(html.contains("// &lt;/script&gt;&lt;script&gt;alert(1)"));
    assert_eq!((html.matches("<script").count(), html.matches("</script").count()), (1, 1));
    assert_eq!(html.matches("-->").count(), 2, "only the anchors are comments");
    for forbidden in ["{{", "\u{1b}", "\r", "\n\n", " \"&"] {
        assert!(!html.contains(forbidden), "{forbidden:?}");
    }
}

#[test]
fn hostile_text_stays_text_in_an_svg_and_a_terminal() {
    let svg = hostile_scene().to_svg();
    assert!(texts(&svg, "mono").iter().any(|text| text.starts_with("</script><script>alert(1)")));
    assert!(!svg.contains("<script") && !svg.contains("{{") && !svg.contains("\n\n"));
    assert!(!hostile_scene().to_text(80).contains("\u{1b}[2J"));
}

#[test]
fn every_kind_of_trouble_has_a_glyph_of_its_own() {
    let mut stage = Stage::new("s", 7);
    for thread in 0..6 {
        stage.store(thread, &[], thread.into());
    }
    stage.slots[4].dropped = true;
    stage.slots[5].doubled = true;
    stage.barrier();
    stage.store(0, &[0, 6], 0);
    stage.store(1, &[1, 5, 9], 1);
    stage.store(2, &[2, 5], 1);
    stage.store(3, &[3], -1);
    stage.slots[0].junk = true;
    stage.slots[1].contested = true;
    stage.barrier();
    let scene = scene("staged", stage.run());

    let mut glyphs = texts(&scene.to_svg(), "glyph");
    glyphs.sort();
    glyphs.dedup();
    assert_eq!(glyphs, ["!", "#", "?", "¿", "‡", "✗"]);
    let text = text(&scene, 80);
    for sentence in [
        "`s[-1, 9]` are outside",
        "race on `s[1]`",
        "`s[6]` is read, but no",
        "No thread reads `s[4]`",
    ] {
        assert!(text.contains(sentence), "{sentence} is not in\n{text}");
    }
    crate::support::snapshot("pictures", "every-mark", &text);
}

#[test]
fn a_sparse_view_keeps_a_lone_fault_deep_in_a_large_block() {
    let mut stage = Stage::filled("s", 1024);
    stage.store(700, &[700, 701], 700);
    stage.slots[700].contested = true;
    stage.barrier();
    let labels = texts(&scene("staged", stage.run()).to_svg(), "end");
    assert!(labels.len() < 20, "{labels:?}");
    assert!(labels.ends_with(&["700".into(), "701".into(), "702–1023".into()]), "{labels:?}");
}

#[test]
fn many_barriers_wrap_to_the_terminal() {
    let mut stage = Stage::filled("s", 2);
    for _ in 0..20 {
        stage.store(0, &[0, 1], 0);
        stage.barrier();
    }
    stage.trace.truncated = true;
    let text = text(&scene("staged", stage.run()), 60);
    assert!(text.lines().all(|line| line.chars().count() <= 60), "{text}");
    assert!(text.contains("20 ─┬> 21") && text.contains("goes on after these 21 steps"), "{text}");
}
