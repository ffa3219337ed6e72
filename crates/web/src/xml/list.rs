//! Long lists, in either form.

use serde::Serialize;

use super::{DECLARATION, Form, Outline};

/// Writes `{"root": {"item": [..]}}`, or its XML, piece by piece, for a list too long to hold.
#[derive(Debug)]
pub struct ListWriter {
    form: Form,
    root: &'static str,
    item: &'static str,
    has_items: bool,
    piece: Vec<u8>,
}

impl ListWriter {
    /// A list that has no item yet.
    pub fn new(form: Form, root: &'static str, item: &'static str) -> Self {
        let opening = match form {
            Form::Json => format!(r#"{{"{root}":{{"#),
            Form::Xml => format!("{DECLARATION}<{root}>"),
        };
        Self { form, root, item, has_items: false, piece: opening.into_bytes() }
    }

    /// Adds an item.
    pub fn push(&mut self, item: &impl Serialize) -> serde_json::Result<()> {
        let is_first = !std::mem::replace(&mut self.has_items, true);
        match self.form {
            Form::Json if is_first => self.piece.extend(format!(r#""{}":["#, self.item).bytes()),
            Form::Json => self.piece.push(b','),
            Form::Xml => {
                let (mut xml, outline) = (String::new(), Outline::under(self.item));
                outline.write(&serde_json::to_vec(item)?, &mut xml)?;
                self.piece.extend(xml.as_bytes());
                return Ok(());
            }
        }
        serde_json::to_writer(&mut self.piece, item)
    }

    /// Ends the list. Nothing may be added afterwards.
    pub fn close(&mut self) {
        match self.form {
            Form::Json if self.has_items => self.piece.extend(b"]}}"),
            Form::Json => self.piece.extend(b"}}"),
            Form::Xml => self.piece.extend(format!("</{}>", self.root).bytes()),
        }
    }

    /// What has been written since the last piece was taken.
    pub fn take_piece(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.piece)
    }
}
