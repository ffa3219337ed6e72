//! No archive writes outside its folder.

use std::os::unix::fs::MetadataExt;

use ironwool_hadoop_fs::fetch;

use crate::site::Entry::{File, Folder, HardLink, Symlink};
use crate::site::{Site, listing, mode, tar, zip};

/// A site with a file that no archive may touch, and the path of that file's folder.
fn guarded_site() -> (Site, String) {
    let site = Site::new();
    let outside = site.folder("outside").to_str().unwrap().to_owned();
    site.file("outside/kept", "kept");
    (site, outside)
}

fn assert_untouched(site: &Site) {
    assert_eq!(listing(&site.path("outside")), ["kept=kept"]);
    let kept = site.path("outside/kept");
    assert_eq!((mode(&site.path("outside")), mode(&kept)), (0o755, 0o644));
    assert_eq!(kept.metadata().unwrap().nlink(), 1);
}

#[test]
fn a_name_cannot_climb_out_or_lead_through_a_link() {
    let (site, outside) = guarded_site();
    for entries in [
        &[File("../../../outside/new", "")][..],
        &[Folder("a/../../../../outside/new/")],
        &[Symlink("door", &outside), File("door/kept", "lost")],
        &[Symlink("door", &outside), Folder("door/")],
        &[Symlink("a/door", "../../../../outside"), Symlink("a/door/new", "x")],
    ] {
        site.assert_refused(&site.archive("a.tar", tar(entries)), "is refused");
        site.assert_refused(&site.archive("a.zip", zip(entries)), "is refused");
        assert_untouched(&site);
    }
}

#[test]
fn an_absolute_name_lands_inside() {
    let (site, outside) = guarded_site();
    let name = format!("{outside}/kept");
    let entries = [File(&name, "new")];
    for request in [site.archive("a.tar", tar(&entries)), site.archive("a.zip", zip(&entries))] {
        assert!(fetch(&request).unwrap().path.join(name.trim_start_matches('/')).is_file());
        assert_untouched(&site);
    }
}

#[test]
fn a_file_replaces_a_link_and_is_not_written_through_it() {
    let (site, outside) = guarded_site();
    let kept = format!("{outside}/kept");
    let content = tar(&[Symlink("a", &kept), HardLink("b", "a"), File("a", "1"), File("b", "2")]);
    assert_eq!(listing(&fetch(&site.archive("a.tar", content)).unwrap().path), ["a=1", "b=2"]);
    assert_untouched(&site);
}

#[test]
fn a_link_cannot_replace_a_folder() {
    let (site, outside) = guarded_site();
    let content = tar(&[Folder("door/"), Symlink("door", &outside), File("door/kept", "lost")]);
    site.assert_refused(&site.archive("a.tar", content), "cannot create \"door\"");
    assert_untouched(&site);
}

#[test]
fn a_hard_link_cannot_reach_outside() {
    let (site, outside) = guarded_site();
    for (entries, reason) in [
        (&[HardLink("a", "../../../outside/kept")][..], "outside the folder"),
        (&[HardLink("a", &format!("{outside}/kept"))], "No such file"),
        (&[Symlink("door", &outside), HardLink("a", "door/kept")], "through a link"),
    ] {
        site.assert_refused(&site.archive("a.tar", tar(entries)), reason);
        assert_untouched(&site);
    }
}
