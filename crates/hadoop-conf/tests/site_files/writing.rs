use ironwool_hadoop_conf::write_site;

use crate::Folder;

#[test]
fn what_is_written_is_read_back_unchanged() {
    let properties =
        [("a&b", "<x> & ]]> \"é\""), ("acl", " "), ("lines", "1\r\n\t2"), ("empty", "")];
    let mut folder = Folder::new();
    let path = folder.folder.path().join("site.xml");
    write_site(&path, properties).unwrap();
    folder.configuration.load(&path).unwrap();
    for (key, value) in properties {
        assert_eq!(folder.get(key).as_deref(), Some(value));
    }
}

#[test]
fn a_character_that_xml_cannot_hold_is_refused_before_anything_is_written() {
    let folder = Folder::new();
    let path = folder.folder.path().join("site.xml");
    let error = write_site(&path, [("key", "a\0")]).unwrap_err();
    assert_eq!(folder.printed(&error), r"site.xml: key: XML cannot hold '\0'");
    assert!(!path.exists());
}
