//! Which files are read, and where they are cut.

use std::fs::File;
use std::os::unix::fs::symlink;

use ironwool_hadoop_rpc::writable::Reader;

use super::{Workplace, assert_refused, files_of};
use crate::Result;
use crate::conf::{INPUT, MAPS, RECURSIVE};
use crate::input::{Api, Splits};

const MAX_SIZE: &str = "mapreduce.input.fileinputformat.split.maxsize";
const OLD_FORMAT: &str = "mapred.input.format.class";

/// Reads the two files back as the master and the maps do, and gives `path:start+length`.
fn splits(place: &Workplace, api: Api, keys: &[(&str, &str)]) -> Result<Vec<String>> {
    let conf = place.conf(keys);
    let (all, index) = Splits::of(&conf, &files_of(&conf), api)?.to_bytes();
    assert!(all.starts_with(b"SPL\0\0\0\x01"));
    let mut index = Reader::new(index.strip_prefix(b"META-SPL\x01").unwrap());
    let package = if api == Api::Old { "mapred" } else { "mapreduce.lib.input" };
    let found = Vec::from_iter((0..index.vint().unwrap()).map(|_| {
        assert_eq!(index.vint().unwrap(), 0, "no hosts");
        let mut split = Reader::new(&all[index.vlong().unwrap() as usize..]);
        assert_eq!(split.text().unwrap(), format!("org.apache.hadoop.{package}.FileSplit"));
        let path = split.text().unwrap().strip_prefix(&format!("file:{}", place.text(""))).unwrap();
        let (start, length) = (split.long().unwrap(), split.long().unwrap());
        assert_eq!(index.vlong().unwrap(), length);
        format!("{path}:{start}+{length}")
    }));
    index.finish().unwrap();
    Ok(found)
}

fn names(place: &Workplace, keys: &[(&str, &str)]) -> Result<String> {
    Ok(splits(place, Api::New, keys)?.join(" ").replace(":0+0", ""))
}

fn with_files(files: &[(&str, u64)]) -> Workplace {
    let place = Workplace::new();
    for (name, bytes) in files {
        File::create(place.write(name, "").path(name)).unwrap().set_len(*bytes).unwrap();
    }
    place
}

#[test]
fn a_last_split_may_be_a_tenth_larger_and_the_largest_come_first() {
    let place = with_files(&[("in/a", 210), ("in/b", 111), ("in/empty", 0)]);
    assert_eq!(
        splits(&place, Api::New, &[(MAX_SIZE, "100")]).unwrap(),
        ["in/a:100+110", "in/a:0+100", "in/b:0+100", "in/b:100+11", "in/empty:0+0"]
    );
}

#[test]
fn a_split_is_a_block_unless_the_smallest_size_is_larger() {
    let place = with_files(&[("in/a", 64 << 20)]);
    assert_eq!(
        splits(&place, Api::New, &[]).unwrap(),
        ["in/a:0+33554432", "in/a:33554432+33554432"]
    );
    let keys = [("mapred.min.split.size", "60000000"), (MAX_SIZE, "1")];
    assert_eq!(
        splits(&place, Api::New, &keys).unwrap(),
        ["in/a:0+60000000", "in/a:60000000+7108864"]
    );
}

#[test]
fn the_old_interface_aims_at_the_number_of_maps() {
    let place = with_files(&[("in/a", 90)]);
    assert_eq!(splits(&place, Api::Old, &[(MAX_SIZE, "1")]).unwrap(), ["in/a:0+45", "in/a:45+45"]);
    assert_eq!(splits(&place, Api::Old, &[(MAPS, "3")]).unwrap().len(), 3);
    assert_eq!(splits(&place, Api::Old, &[(MAPS, "0")]).unwrap(), ["in/a:0+90"]);
}

#[test]
fn a_compressed_file_is_whole_unless_its_format_can_start_anywhere() {
    let place = with_files(&[("in/a.bz2", 20), ("in/b.gz", 20)]);
    let with = |format: &str| {
        let class = format!("org.apache.hadoop.mapreduce.lib.input.{format}InputFormat");
        splits(&place, Api::New, &[(MAX_SIZE, "10"), ("mapreduce.inputformat.class", &class)])
            .unwrap()
    };
    assert_eq!(with("Text"), ["in/b.gz:0+20", "in/a.bz2:0+10", "in/a.bz2:10+10"]);
    assert_eq!(with("FixedLength"), ["in/a.bz2:0+20", "in/b.gz:0+20"]);
}

#[test]
fn a_map_file_is_read_through_its_data_in_splits_no_smaller_than_its_marks() {
    let place = with_files(&[("in/part/data", 204_800), ("in/part/index", 5)]);
    let keys = [(OLD_FORMAT, "org.apache.hadoop.mapred.SequenceFileInputFormat"), (MAPS, "99")];
    let expected = ["in/part/data:0+102400", "in/part/data:102400+102400"];
    assert_eq!(splits(&place, Api::Old, &keys).unwrap(), expected);
}

#[test]
fn splits_by_lines_know_all_three_line_ends() {
    let place = Workplace::new();
    place.write("in/a", "aaa\r\nbbb\ncc\rd\ne").write("in/empty", "");
    let keys = [
        (OLD_FORMAT, "org.apache.hadoop.mapred.lib.NLineInputFormat"),
        ("mapreduce.input.lineinputformat.linespermap", "2"),
    ];
    assert_eq!(splits(&place, Api::Old, &keys).unwrap(), ["in/a:0+8", "in/a:8+5", "in/a:13+1"]);
}

#[test]
fn patterns_match_as_hadoops_do() {
    let all = ["d/a1", "d/a2", "d/b1", "d/c,*", "d/_a", "d/.a", "e/a1", "e/f/é"];
    let place = with_files(&all.map(|name| (name, 0)));
    for (pattern, expected) in [
        ("d", "d/a1 d/a2 d/b1 d/c,*"),
        ("d/*", "d/a1 d/a2 d/b1 d/c,*"),
        ("?/a1", "d/a1 e/a1"),
        ("d/[a-b]1", "d/a1 d/b1"),
        ("d/[^a]1, d/[!b]2", "d/b1 d/a2"),
        (r"{d/{a\,b}1\,e/f/?\,absent\,d/a1}", "d/a1 d/b1 e/f/é"),
        (r"d/c\,\\*", "d/c,*"),
        ("*/*/*", "e/f/é"),
    ] {
        assert_eq!(names(&place, &[(INPUT, pattern)]).unwrap(), expected, "{pattern}");
    }
}

#[test]
fn an_input_that_names_nothing_is_refused_with_its_path() {
    let place = with_files(&[("in/_a", 0)]);
    let explosion = r"{a\,b}".repeat(40);
    for (input, parts) in [
        ("in,absent", ["does not exist", "/absent"]),
        ("in/x*", ["matches 0 files", "/in/x*"]),
        ("in/_a", ["is hidden", "/in/_a"]),
        ("in/{a", ["never closed", "/in/{a"]),
        ("in/[a", ["faulty [set]", "/in/[a"]),
        (&explosion, ["too many choices", "{a,b}"]),
        (" ", ["no input", INPUT]),
    ] {
        assert_refused(names(&place, &[(INPUT, input)]), &parts);
    }
}

#[test]
fn a_folder_within_the_input_is_entered_skipped_or_refused() {
    let place = with_files(&[("in/a", 0), ("in/d/b", 0), ("in/d/_logs/c", 0)]);
    let skip = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs";
    assert_eq!(names(&place, &[(RECURSIVE, "true")]).unwrap(), "in/a in/d/b");
    assert_eq!(names(&place, &[(skip, "true")]).unwrap(), "in/a");
    assert_refused(names(&place, &[]), &["/in/d ", RECURSIVE]);
    symlink(".", place.path("in/loop")).unwrap();
    assert_refused(names(&place, &[(RECURSIVE, "true")]), &["/in/loop/loop"]);
}

#[test]
fn too_many_splits_are_refused() {
    let place = with_files(&[("in/a", 1 << 30)]);
    assert_refused(names(&place, &[(MAX_SIZE, "0")]), &["more than 1000000 splits"]);
    assert_refused(
        names(&place, &[("mapreduce.job.max.map", "31")]),
        &["32 maps", "max.map is 31"],
    );
}

#[test]
fn input_that_only_java_can_split_points_to_the_java_client() {
    let place = Workplace::new();
    for key in ["mapreduce.job.inputformat.class", "mapreduce.input.pathFilter.class"] {
        assert_refused(
            names(&place, &[(key, "org.example.Mine")]),
            &[key, "org.example.Mine", "Java client"],
        );
    }
}
