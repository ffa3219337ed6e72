use crate::{Folder, assert_fails, property, site};

#[test]
fn a_name_is_trimmed_and_a_value_is_not() {
    let folder = Folder::with(&property("\n  key ", " a b "));
    assert_eq!(folder.get("key").unwrap(), " a b ");
}

#[test]
fn comments_cdata_and_character_references_leave_a_value_whole() {
    let folder = Folder::with(
        "<!-->trap<--><property><description>first</description><!--<value>no</value>-->\
         <name>key</name><value>a<!-- b --><i>c</i><![CDATA[<d>]]>&amp;&#x41;</value></property>",
    );
    assert_eq!(folder.get("key").unwrap(), "ac<d>&A");
    assert_eq!(folder.warnings(), [""; 0]);
}

#[test]
fn properties_may_be_attributes_and_configurations_may_nest() {
    let folder = Folder::with(
        "<configuration><property name='a' value='1' final='true'/></configuration>\
         <property name='a' value='2'/><property name='b' value=''/>",
    );
    assert_eq!((folder.get("a").unwrap(), folder.get("b").unwrap()), ("1".into(), "".into()));
}

#[test]
fn the_last_value_wins_and_remembers_its_line() {
    let mut folder = Folder::with(&(property("a", "1") + &property("b", "1")));
    folder.load("later.xml", site(&(property("a", "2") + "\n" + &property("a", "3")))).unwrap();
    assert_eq!(folder.get("a").unwrap(), "3");
    assert_eq!([folder.origin("a"), folder.origin("b")], ["later.xml:3", "site.xml:2"]);
}

#[test]
fn an_empty_value_leaves_the_earlier_one() {
    let folder = Folder::with(&(property("a", "1") + &property("a", "") + &property("b", "")));
    assert_eq!((folder.get("a"), folder.get("b")), (Some("1".into()), None));
}

#[test]
fn a_final_key_yields_to_the_program_but_to_no_file() {
    let mut folder = Folder::with(
        "<property><name>a</name><value>1</value><final>true</final></property>\
         <property><name>unset</name><final>true</final></property>",
    );
    let later = property("a", "1") + &property("a", "2") + &property("unset", "3");
    folder.load("later.xml", site(&later)).unwrap();
    assert_eq!((folder.get("a"), folder.get("unset")), (Some("1".into()), None));
    assert_eq!(
        folder.warnings(),
        [
            "later.xml:2: a: ignored, because the key is already final",
            "later.xml:3: unset: ignored, because the key is already final"
        ]
    );
    folder.configuration.set("a", "4");
    assert_eq!(folder.get("a").unwrap(), "4");
}

#[test]
fn a_deprecated_name_and_its_successor_are_one_key() {
    let folder =
        Folder::with(&(property("new", "1") + &property("old", "x") + &property("b", "${old}")));
    assert_eq!(["old", "new", "b"].map(|key| folder.get(key).unwrap()), ["x"; 3]);
    let error = folder.configuration.get("new").unwrap().unwrap().integer().unwrap_err();
    assert_eq!(folder.printed(&error), "site.xml:2: old: \"x\" is not a whole number");
}

#[test]
fn slips_that_hadoop_passes_over_get_warnings() {
    let folder = Folder::with(
        "<property><name>a</name><vaule>1</vaule></property>
         <property><nmae>b</nmae><value>1</value></property>
         <property><name>c</name><value>1</value><name>d</name><value>2</value></property>
         <property><name>e</name><value>1</value><final>True</final></property>
         <propery><name>f</name><value>1</value></propery>",
    );
    assert_eq!(
        folder.warnings(),
        [
            "site.xml:1: a: the property has no <value> and is ignored",
            "site.xml:2: a property without a <name> is ignored",
            "site.xml:3: d: a property holds one <name> and one <value>; only the last of each counts",
            "site.xml:4: e: the property is not final: that takes exactly <final>true</final>",
            "site.xml:5: f: a <name> outside a <property> is ignored",
        ]
    );
    assert_eq!((folder.get("c"), folder.get("d")), (None, Some("2".into())));
}

#[test]
fn malformed_xml_is_refused_at_its_line_and_adds_nothing() {
    let mut folder = Folder::new();
    let good = property("good", "1");
    for (text, start) in [
        (site(&(good.clone() + &property("url", "a&b"))), "site.xml:2: url: malformed XML"),
        (site(&(good.clone() + "\n<!-- a <!-- b -->")), "site.xml:3: malformed XML"),
        (
            site(&(good.clone() + "<property><name>k</name>\n<value>1</property>")),
            "site.xml:3: k: ",
        ),
        (format!("<configuration>\n{good}<property><name>cut</name>"), "site.xml:3: cut: "),
        (site(&good) + "\n" + &site(""), "site.xml:3: malformed XML"),
        (String::new(), "site.xml:1: malformed XML"),
    ] {
        assert_fails(folder.load("site.xml", text), start);
    }
    assert_eq!(folder.get("good"), None);
}

#[test]
fn no_truncation_of_a_file_passes_for_the_whole() {
    let whole = format!("<!DOCTYPE c [<!ENTITY e 'é'>]>\r\n{}", site(&property("ключ", "&e;")));
    let mut folder = Folder::new();
    for length in 0..whole.len() {
        assert_fails(folder.load("site.xml", &whole.as_bytes()[..length]), "site.xml:");
    }
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let body = "<a>".repeat(50_000) + &property("key", "deep") + &"</a>".repeat(50_000);
    assert_eq!(Folder::with(&body).get("key").unwrap(), "deep");
}

#[test]
fn a_deep_file_that_is_read_as_a_tree_is_refused() {
    let folder = Folder::new();
    folder.write("tree.xml", "<a>".repeat(50_000) + &"</a>".repeat(50_000));
    let error =
        ironwool_hadoop_conf::Element::read(&folder.folder.path().join("tree.xml")).unwrap_err();
    assert_eq!(folder.printed(&error), "tree.xml:1: elements may nest 64 deep at most");
}

#[test]
fn an_error_stays_on_one_line() {
    let folder = Folder::with(&property("a&#10;b", "x&#10;y"));
    let error = folder.configuration.get("a\nb").unwrap().unwrap().integer().unwrap_err();
    assert_eq!(folder.printed(&error), r#"site.xml:1: a\nb: "x\ny" is not a whole number"#);
}
