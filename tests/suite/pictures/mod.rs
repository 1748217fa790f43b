mod drawing;
mod files;
mod staged;
mod sweep;
mod trace;

/// The text of every element of an SVG with `class` on it or round it. Fails if it is not XML.
fn texts(svg: &str, class: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).expect("the SVG is well formed");
    let has_class = |node: roxmltree::Node| {
        node.attribute("class").is_some_and(|all| all.split(' ').any(|one| one == class))
    };
    let texts = document
        .descendants()
        .filter(|node| node.has_tag_name("text") && node.ancestors().any(has_class));
    texts.filter_map(|node| node.text().map(str::to_owned)).collect()
}
