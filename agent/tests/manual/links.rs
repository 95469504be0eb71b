//! What the manual points at exists.

use std::{fs, path::Path};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::{pages, root};

fn events(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES)
}

/// The anchors that GitHub gives a page's headings.
fn anchors(text: &str) -> Vec<String> {
    let (mut anchors, mut words) = (Vec::new(), String::new());
    for event in events(text) {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(text) | Event::Code(text) => words.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                let anchor = words.to_lowercase().replace(' ', "-");
                anchors.push(anchor.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""));
            }
            _ => {}
        }
    }
    anchors
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.into() } else { page.parent().unwrap().join(file) };
    target.exists() && (anchor.is_empty() || anchors(&fs::read_to_string(target).unwrap()).contains(&anchor.into()))
}

#[test]
fn every_relative_link_resolves() {
    let others = ["CHANGELOG.md", "codes/README.md", "clusters/README.md"].map(|page| root().join(page));
    let mut broken = Vec::new();
    for page in pages().into_iter().chain(others) {
        for event in events(&fs::read_to_string(&page).unwrap()) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && !dest_url.contains("://")
                && !resolves(&page, &dest_url)
            {
                broken.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn a_link_to_a_missing_page_or_heading_does_not_resolve() {
    let links = ["docs/planning.md#risks", "#install", "docs/planning.md#risk", "docs/plan.md", "#risks"];
    assert_eq!(links.map(|link| resolves(&root().join("README.md"), link)), [true, true, false, false, false]);
}

/// A path is code that starts with one of the project's folders. `NAME` and `*` stand for any file.
#[test]
fn every_path_that_the_manual_names_exists() {
    let mut missing = Vec::new();
    for page in pages() {
        for event in events(&fs::read_to_string(&page).unwrap()) {
            if let Event::Code(path) = event
                && path.split_once('/').is_some_and(|(top, _)| !top.is_empty() && root().join(top).is_dir())
            {
                let fixed = path.split('/').take_while(|part| !part.contains("NAME") && !part.contains('*'));
                if !root().join(fixed.collect::<Vec<_>>().join("/")).exists() {
                    missing.push(format!("{}: {path}", page.display()));
                }
            }
        }
    }
    assert!(missing.is_empty(), "{missing:#?}");
}
