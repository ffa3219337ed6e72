//! Archives that unpack, and damaged or oversized ones that must not.

use std::fs::read;
use std::os::unix::fs::{FileExt, MetadataExt};

use ironwool_hadoop_fs::{Fetch, Limits, Treatment, fetch};
use tar::EntryType;

use crate::site::Entry::{self, File, Folder, HardLink, Other, Symlink};
use crate::site::{ENTRY_TIME_SECONDS, Site, gzip, listing, mode, tar, zip};

const TREE: &[Entry] = &[
    Folder("./"),
    File("bin/run", "echo"),
    Symlink("bin/link", "../lib/data"),
    Folder("lib/empty/"),
    File("lib/data", "data"),
];
const UNPACKED: [&str; 6] =
    ["bin/", "bin/link->../lib/data", "bin/run=echo", "lib/", "lib/data=data", "lib/empty/"];

#[test]
fn the_suffix_selects_the_format_in_any_letter_case() {
    let site = Site::new();
    for (name, content) in [
        ("a.jar", zip(TREE)),
        ("a.ZIP", zip(TREE)),
        ("a.Tar", tar(TREE)),
        ("a.tgz", gzip(&tar(TREE))),
        ("a.tar.GZ", gzip(&tar(TREE))),
    ] {
        let fetched = fetch(&site.archive(name, content)).unwrap();
        assert_eq!((&fetched.path, fetched.bytes), (&site.path("cache/10").join(name), 8));
        assert_eq!(listing(&fetched.path), UNPACKED, "{name}");
        assert_eq!(["bin", "bin/run"].map(|name| mode(&fetched.path.join(name))), [0o700, 0o500]);
    }
}

#[test]
fn an_archive_with_another_suffix_is_copied() {
    let site = Site::new();
    fetch(&site.archive("a.tar.bz2", "packed")).unwrap();
    assert_eq!(listing(&site.path("cache/10")), ["a.tar.bz2=packed"]);
}

#[test]
fn a_pattern_takes_whole_names_and_keeps_the_jar() {
    let site = Site::new();
    let entries = [
        Folder("lib/"),
        File("lib/a", "1"),
        File("x/lib/b", "2"),
        File("x/li", "3"),
        File("c", "4"),
    ];
    let jar = site.file("p.jar", zip(&entries));
    let with =
        |pattern: Option<&str>| site.request(&jar, Treatment::Pattern(pattern.map(Into::into)));
    site.assert_refused(&with(Some("a)|(b")), "cannot use the pattern");
    site.assert_refused(&with(Some("(?!a).*")), "cannot use the pattern");

    let unpacked = |pattern| listing(&fetch(&with(pattern)).unwrap().path);
    assert_eq!(unpacked(Some("(?:classes/|lib/).*")), ["lib/", "lib/a=1", "p.jar=<binary>"]);
    assert_eq!(unpacked(Some("x|x/li")), ["p.jar=<binary>", "x/", "x/li=3"]);
    assert_eq!(unpacked(None).len(), 8);
}

#[test]
fn a_pattern_applies_only_to_jars() {
    let site = Site::new();
    let request =
        site.request(&site.file("p.zip", zip(TREE)), Treatment::Pattern(Some("none".into())));
    assert_eq!(listing(&fetch(&request).unwrap().path), UNPACKED);
}

#[test]
fn a_tar_keeps_hard_links_times_and_long_names_and_its_last_entry_wins() {
    let site = Site::new();
    let long = "n".repeat(200);
    let content = tar(&[
        Other(EntryType::XGlobalHeader, "pax_global_header", "13 comment=x\n"),
        File("a", "old"),
        File("a", "new"),
        HardLink("./a", "a"),
        Other(EntryType::GNULongName, "././@LongLink", &long),
        HardLink("short", "./a"),
    ]);
    let fetched = fetch(&site.archive("a.tar", content)).unwrap();
    assert_eq!(listing(&fetched.path), ["a=new".to_owned(), format!("{long}=new")]);
    let file = fetched.path.join("a").metadata().unwrap();
    assert_eq!((file.nlink(), file.mtime()), (2, ENTRY_TIME_SECONDS));
}

#[test]
fn a_sparse_file_counts_and_unpacks_at_its_full_length() {
    let site = Site::new();
    let source = site.path("holes");
    std::fs::File::create(&source).unwrap().write_all_at(b"end", 500_000).unwrap();
    let mut builder = tar::Builder::new(Vec::new());
    builder.append_path_with_name(&source, "holes").unwrap();
    let fetched = fetch(&site.archive("a.tar", builder.into_inner().unwrap())).unwrap();
    assert_eq!(fetched.bytes, 500_003);
    assert!(read(fetched.path.join("holes")).unwrap() == read(source).unwrap());
}

#[test]
fn gzip_may_have_several_members_and_padding() {
    let (site, plain) = (Site::new(), tar(TREE));
    let content = [gzip(&plain[..700]), gzip(&plain[700..]), vec![0; 100]].concat();
    assert_eq!(listing(&fetch(&site.archive("a.tgz", content)).unwrap().path), UNPACKED);
}

#[test]
fn a_damaged_archive_is_refused() {
    let site = Site::new();
    let flipped = |mut content: Vec<u8>, index: usize| {
        content[index] ^= 1;
        content
    };
    let (packed, zipped) = (gzip(&tar(TREE)), zip(&[File("a", "content")]));
    let directory = zipped.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    for (name, content, reason) in [
        ("text.zip", b"text".to_vec(), "cannot read the archive"),
        ("text.tar", b"text\n".repeat(200), "cannot read the archive"),
        ("cut.tar", tar(&[File("a", "content")])[..515].to_vec(), "7 bytes that were announced"),
        ("cut.tgz", packed[..packed.len() - 20].to_vec(), "cannot read the archive"),
        ("checksum.tgz", flipped(packed.clone(), packed.len() - 8), "checksum"),
        ("checksum.zip", flipped(zipped.clone(), directory + 16), "checksum"),
        ("length.zip", flipped(zipped.clone(), directory + 24), "cannot copy \"a\""),
    ] {
        site.assert_refused(&site.archive(name, content), reason);
    }
}

#[test]
fn no_damage_to_a_single_byte_panics_or_leaves_a_temporary_folder() {
    let site = Site::new();
    for (name, intact, stride) in [("a.zip", zip(TREE), 1), ("a.tar", tar(TREE), 11)] {
        for index in (0..intact.len()).step_by(stride) {
            let mut content = intact.clone();
            content[index] ^= 0xff;
            let _ = fetch(&site.archive(name, content));
            assert!(!site.path("cache/10_tmp").exists(), "{name} at {index}");
        }
    }
}

#[test]
fn what_cannot_be_made_faithfully_is_refused_by_name() {
    let site = Site::new();
    let device = tar(&[Other(EntryType::Char, "tty", "")]);
    site.assert_refused(&site.archive("a.tar", device), "\"tty\" is refused");
    let sparse =
        tar(&[Other(EntryType::XHeader, "x", "22 GNU.sparse.major=1\n"), File("holes", "1\n")]);
    site.assert_refused(&site.archive("a.tar", sparse), "sparse files");
}

#[test]
fn limits_are_exact_and_count_implied_folders() {
    let site = Site::new();
    let entries = [File("a/b/one", "123"), File("a/b/two", "45")];
    for (name, content) in [("a.zip", zip(&entries)), ("a.tar", tar(&entries))] {
        let request = site.archive(name, content);
        let within =
            |bytes, entries| Fetch { limits: Limits { bytes, entries }, ..request.clone() };
        site.assert_refused(&within(4, 4), "limit of 4 bytes");
        site.assert_refused(&within(5, 3), "limit of 3 entries");
        fetch(&within(5, 4)).unwrap();
        ironwool_hadoop_fs::remove_tree(&request.destination).unwrap();
    }
}

#[test]
fn an_endless_name_is_refused_before_it_fills_the_memory() {
    let site = Site::new();
    for (length, reason) in [(5000, "longer than 4096 bytes"), (2 << 20, "bytes of headers")] {
        let content =
            tar(&[Other(EntryType::GNULongName, "long", &"n".repeat(length)), File("a", "")]);
        site.assert_refused(&site.archive("a.tar", content), reason);
    }
}
