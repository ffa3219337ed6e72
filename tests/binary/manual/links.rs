//! Relative links and their anchors.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Tag, TagEnd};

use super::{in_checkout, markdown};

fn pages_in(folder: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(in_checkout(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| is_page(path)).collect()
}

fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

fn relative_links(page: &Path) -> Vec<String> {
    let targets = markdown(page).into_iter().filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    targets.filter(|target| !target.contains("://")).map(|target| target.to_string()).collect()
}

/// What GitHub makes of the headings.
fn anchors(page: &Path) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for event in markdown(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading += &text,
            Event::End(TagEnd::Heading(_)) => {
                heading.retain(|it| it.is_alphanumeric() || " -_".contains(it));
                anchors.push(heading.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

fn resolves(page: &Path, link: &str) -> bool {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() { page.to_owned() } else { page.with_file_name(path) };
    target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor))
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in ["", "docs", "compat"].into_iter().flat_map(pages_in) {
        let links = relative_links(&page).into_iter().filter(|link| !resolves(&page, link));
        broken.extend(links.map(|link| format!("{}: {link}", page.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn a_missing_page_or_heading_is_noticed() {
    let readme = in_checkout("README.md");
    assert!(resolves(&readme, "docs/nodes.md#disks") && resolves(&readme, "#ironwool"));
    for link in ["docs/absent.md", "docs/nodes.md#absent", "#disks"] {
        assert!(!resolves(&readme, link), "{link}");
    }
}

#[test]
fn the_readme_leads_to_every_page() {
    let linked = Vec::from_iter(relative_links(Path::new("README.md")).iter().map(in_checkout));
    let unlisted = Vec::from_iter(pages_in("docs").into_iter().filter(|it| !linked.contains(it)));
    assert!(unlisted.is_empty(), "{unlisted:#?}");
}
