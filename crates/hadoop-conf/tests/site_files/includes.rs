use crate::{Folder, assert_fails, property, site};

fn include(reference: &str) -> String {
    format!("<xi:include href='{reference}'/>\n")
}

#[test]
fn an_include_stands_in_its_place_and_keeps_its_own_lines() {
    let mut folder = Folder::new();
    folder.write("part.xml", site(&(property("a", "part") + &property("b", "part"))));
    let body = property("b", "site") + &include("part.xml") + &property("a", "site");
    folder.load("site.xml", site(&body)).unwrap();
    assert_eq!([folder.origin("a"), folder.origin("b")], ["site.xml:3", "part.xml:2"]);
}

#[test]
fn a_reference_is_a_path_beside_the_site_or_the_including_file_or_a_file_url() {
    let mut folder = Folder::new();
    let url = format!("file://{}/with%20space.xml", folder.folder.path().display());
    folder.write("sub/part.xml", site(&(include("a.xml") + &include("b.xml") + &include(&url))));
    for (name, key) in
        [("a.xml", "a"), ("sub/a.xml", "a"), ("sub/b.xml", "b"), ("with space.xml", "c")]
    {
        folder.write(name, property(key, name));
    }
    folder.load("site.xml", site(&include("sub/part.xml"))).unwrap();
    let values = ["a", "b", "c"].map(|key| folder.get(key).unwrap());
    assert_eq!(values, ["a.xml", "sub/b.xml", "with space.xml"]);
}

#[test]
fn a_fallback_counts_only_when_the_file_is_missing() {
    let body = format!(
        "<include xmlns='http://www.w3.org/2001/XInclude' href='part.xml'>\
         <fallback>{}</fallback></include>",
        property("fallback", "used")
    );
    assert_eq!(Folder::with(&body).get("fallback").unwrap(), "used");

    let mut folder = Folder::new();
    folder.write("part.xml", site(""));
    folder.load("site.xml", site(&body)).unwrap();
    assert_eq!(folder.get("fallback"), None);

    folder.write("part.xml", "\n<configuration>");
    assert_fails(folder.load("site.xml", site(&body)), "part.xml:2: malformed XML");
}

#[test]
fn an_include_that_cannot_be_honoured_is_an_error_at_its_line() {
    let mut folder = Folder::new();
    folder.write("loop.xml", site(&include("./site.xml")));
    folder.write("folder/file", "");
    for (body, start) in [
        (include("absent.xml"), "site.xml:1: the included \"absent.xml\" does not exist"),
        ("\n<xi:include/>".into(), "site.xml:2: include has no href"),
        (include("loop.xml"), "loop.xml:1: \"./site.xml\" includes itself"),
        (include("folder"), "folder: cannot be read: it is not a regular file"),
        (
            "<xi:include href='http://localhost/a.xml'><xi:fallback/></xi:include>".into(),
            "site.xml:1: cannot include \"http://localhost/a.xml\": only local files",
        ),
    ] {
        assert_fails(folder.load("site.xml", site(&body)), start);
    }
}

#[test]
fn includes_are_bounded_in_depth_number_and_size() {
    let mut folder = Folder::new();
    for level in 0..20 {
        folder.write(&format!("{level}.xml"), site(&include(&format!("{}.xml", level + 1))));
    }
    assert_fails(folder.load("site.xml", site(&include("0.xml"))), "15.xml:1: cannot include");

    folder.write("small.xml", site(""));
    folder.load("site.xml", site(&include("small.xml").repeat(256))).unwrap();
    let too_many = site(&include("small.xml").repeat(257));
    assert_fails(folder.load("site.xml", too_many), "site.xml:257: cannot include");

    let oversized = vec![b' '; (16 << 20) + 1];
    assert_fails(folder.load("site.xml", oversized), "site.xml: cannot be read: it is over 16 MiB");
}

#[test]
fn an_entity_stands_for_its_text() {
    let mut folder = Folder::new();
    let declarations = "<!DOCTYPE c [<!ENTITY host 'rm'> <!ENTITY address '&host;:1'>]>\n";
    folder.load("site.xml", declarations.to_owned() + &site(&property("a", "&address;"))).unwrap();
    assert_eq!([folder.get("a").unwrap(), folder.origin("a")], ["rm:1", "site.xml:2"]);
}

#[test]
fn an_entity_that_names_a_file_is_refused_where_it_is_used() {
    let mut folder = Folder::new();
    folder.write("part.txt", property("a", "1"));
    let text = "<!DOCTYPE c [<!ENTITY part SYSTEM 'part.txt'>]>\n".to_owned() + &site("&part;");
    let error = folder.load("site.xml", text).unwrap_err();
    assert!(error.starts_with("site.xml:2: ") && error.contains("xi:include"), "{error}");
}

#[test]
fn entities_cannot_blow_a_small_file_up() {
    let wide = format!("<!ENTITY e0 '{}'>", "x".repeat(10_000));
    let nested = (1..=9)
        .map(|level| format!("<!ENTITY e{level} '{}'>", format!("&e{};", level - 1).repeat(10)));
    let declarations = format!("<!DOCTYPE c [{wide}{}]>", String::from_iter(nested));
    for value in ["&e0;".repeat(10_000), "&e9;".to_owned()] {
        let text = declarations.clone() + &site(&property("key", &value));
        assert_fails(Folder::new().load("site.xml", text), "site.xml: with includes and entities");
    }
}
