//! XML both ways, and its bounds.

use axum::http::header::ACCEPT;
use axum::http::{HeaderMap, Uri};
use serde::Deserialize;
use serde_json::{Value, json};

use super::*;

fn written(outline: Outline, document: &Value) -> String {
    let mut xml = String::new();
    outline.write(document.to_string().as_bytes(), &mut xml).unwrap();
    xml
}

fn read<T: for<'de> Deserialize<'de>>(xml: &str) -> Result<T, String> {
    T::deserialize(Element::parse(xml.as_bytes())?).map_err(|error| error.to_string())
}

#[test]
fn xml_is_served_to_those_who_prefer_it_and_only_for_apaches_resources() {
    let wanted = |path: &'static str, accept: &str| {
        let headers = HeaderMap::from_iter([(ACCEPT, accept.parse().unwrap())]);
        Form::wanted(&Uri::from_static(path), &headers)
    };
    let browser = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8";
    for accept in ["application/xml", "Text/XML", "application/xml, */*", browser] {
        assert_eq!(wanted("/ws/v1", accept), Form::Xml, "{accept}");
        assert_eq!(wanted("/ironwool/v1", accept), Form::Json, "{accept}");
    }
    let java = "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2";
    for accept in ["", "*/*", "application/xml,application/json", "application/xml;q=0", java] {
        assert_eq!(wanted("/ws/v1", accept), Form::Json, "{accept}");
    }
}

#[test]
fn a_key_becomes_an_element_and_a_list_repeats_it() {
    let document = json!({"a": {"b": [1, -2], "c": [], "d": null, "e": 100.0, "type": "T"}});
    let plain = "<a><b>1</b><b>-2</b><d></d><e>100.0</e><type>T</type></a>";
    assert_eq!(written(Outline::default(), &document), plain);
    assert_eq!(written(Outline::under("r"), &document), format!("<r>{plain}</r>"));
    let typed = written(Outline { root: None, has_subclasses: true }, &document);
    assert!(typed.contains(r#" xsi:type="T"><b>1</b>"#) && !typed.contains("<type>"), "{typed}");
}

#[test]
fn a_key_that_cannot_name_an_element_stays_text() {
    let xml = written(Outline::under("r"), &json!({"yarn.io/gpu": 1, "\"><x": 2}));
    let entries = ["<key>\"&gt;&lt;x</key><value>2", "<key>yarn.io/gpu</key><value>1"];
    assert_eq!(
        xml,
        format!("<r>{}</r>", entries.map(|it| format!("<entry>{it}</value></entry>")).concat())
    );
}

#[test]
fn any_text_comes_back_as_text() {
    let text = String::from_iter(('\0'..'\u{200}').chain("]]></r>&amp;\u{ffff}😀".chars()));
    let is_allowed = |it: char| it >= ' ' && it != '\u{ffff}' || "\t\n\r".contains(it);
    let kept = text.replace(|it| !is_allowed(it), "\u{fffd}");
    assert_eq!(read(&written(Outline::under("r"), &json!(text))), Ok(kept));
}

#[test]
fn a_list_in_pieces_is_the_whole_list() {
    for items in [&[][..], &[1], &[1, 2, 3]] {
        let in_pieces = |form| {
            let (mut list, mut all) = (ListWriter::new(form, "apps", "app"), Vec::new());
            for item in items {
                list.push(&json!({ "id": item })).unwrap();
                all.extend(list.take_piece());
            }
            list.close();
            String::from_utf8([all, list.take_piece()].concat()).unwrap()
        };
        let apps = Vec::from_iter(items.iter().map(|item| json!({ "id": item })));
        let whole = json!({"apps": if apps.is_empty() { json!({}) } else { json!({"app": apps}) }});
        assert_eq!(in_pieces(Form::Json), whole.to_string());
        let xml = written(Outline::default(), &whole);
        assert_eq!(in_pieces(Form::Xml), format!("{DECLARATION}{xml}"));
    }
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
struct Order {
    note: String,
    count: i64,
    tag: Vec<String>,
    inner: Option<Box<Order>>,
}

#[test]
fn an_element_is_read_as_what_the_type_wants() {
    let xml = "\u{feff}<?xml version='1.0'?>\n<o xmlns:x='y'><!-- a --><x:count> 5 </x:count>\
               <note> a&lt;<![CDATA[&]]>&#x41;</note><tag>one</tag><inner>\n</inner></o>";
    let inner = Some(Box::default());
    let order = Order { note: " a<&A".into(), count: 5, tag: vec!["one".into()], inner };
    assert_eq!(read(xml), Ok(order));

    #[derive(Debug, Deserialize)]
    struct Named {
        o: Order,
    }
    assert_eq!(read::<Named>("<o><count>7</count></o>").unwrap().o.count, 7);
}

#[test]
fn a_document_that_is_broken_or_out_of_bounds_is_refused_with_the_cause() {
    let cases = [
        ("<inner>".repeat(500_000), "nest 32 deep"),
        (format!("<o>{}</o>", "<tag/>".repeat(100_000)), "more than 100000 elements"),
        ("<!DOCTYPE o [<!ENTITY a 'b'>]><o><note>&a;</note></o>".into(), "DOCTYPE"),
        ("<o><note>&a;</note></o>".into(), "entity a"),
        ("<o><note>".into(), "ends inside"),
        ("<o></p>".into(), "</p>"),
        ("<o/><o/>".into(), "one element"),
        (String::new(), "one element"),
        ("<o><count>1</count><count>2</count></o>".into(), "more than once"),
        ("<o><inner>text</inner></o>".into(), "text where elements belong"),
    ];
    for (xml, cause) in cases {
        let error = read::<Order>(&xml).unwrap_err();
        assert!(error.contains(cause), "{xml:.60}: {error}");
    }
}
