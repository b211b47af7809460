//! Hadoop's configuration files.
//!
//! ```xml
//! <configuration>
//!   <property><name>N</name><value>V</value><final>true</final></property>
//!   <property name="N" value="V"/>
//!   <xi:include href="other.xml"><xi:fallback>...</xi:fallback></xi:include>
//! </configuration>
//! ```

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{fs, io};

use gridwright_storage::path::split_root;
use roxmltree::{Document, Node, ParsingOptions};

const MAX_INCLUDE_DEPTH: usize = 16;

#[derive(Debug)]
pub(crate) struct Property {
    pub name: String,
    pub value: String,
    pub is_final: bool,
}

/// The properties of a file and of those that it includes, in order.
pub(crate) fn read(path: &Path) -> io::Result<Vec<Property>> {
    File { path: path.into(), depth: 0, load: &|path| fs::read(path) }.properties()
}

/// One file, and the way to those that it includes.
pub(crate) struct File<'a> {
    pub path: PathBuf,
    pub depth: usize,
    pub load: &'a dyn Fn(&Path) -> io::Result<Vec<u8>>,
}

impl File<'_> {
    pub fn properties(&self) -> io::Result<Vec<Property>> {
        let explain = |kind, cause: &dyn std::fmt::Display| {
            io::Error::new(kind, format!("Hadoop's configuration {}: {cause}", self.path.display()))
        };
        let bytes = (self.load)(&self.path).map_err(|cause| explain(cause.kind(), &cause))?;
        let parse = || {
            let (text, mut properties) = (String::from_utf8_lossy(&bytes), Vec::new());
            // The DTD is where a file declares its entities.
            let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
            self.gather(Document::parse_with_options(&text, options)?.root(), &mut properties)?;
            Ok(properties)
        };
        parse().map_err(|cause: Box<dyn Error>| explain(io::ErrorKind::InvalidData, &cause))
    }

    fn gather(&self, parent: Node, properties: &mut Vec<Property>) -> Result<(), Box<dyn Error>> {
        for node in parent.children() {
            match node.tag_name().name() {
                "property" => properties.push(Property {
                    name: field(node, "name"),
                    value: field(node, "value"),
                    is_final: field(node, "final") == "true",
                }),
                "include" if self.depth >= MAX_INCLUDE_DEPTH => {
                    return Err("it includes itself".into());
                }
                "include" => {
                    let href = node.attribute("href").ok_or("an include has no href")?;
                    let path = self.path.with_file_name("").join(split_root(href).1);
                    let included = Self { path, depth: self.depth + 1, load: self.load };
                    match (included.properties(), child(node, "fallback")) {
                        (Err(cause), Some(fallback)) if cause.kind() == io::ErrorKind::NotFound => {
                            self.gather(fallback, properties)?
                        }
                        (included, _) => properties.extend(included?),
                    }
                }
                _ => self.gather(node, properties)?,
            }
        }
        Ok(())
    }
}

fn child<'a, 'input>(parent: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    parent.children().rfind(|node| node.tag_name().name() == name)
}

/// An element's text, or else the attribute of that name.
fn field(property: Node, name: &str) -> String {
    let text = match child(property, name) {
        Some(element) => {
            element.children().filter(Node::is_text).filter_map(|piece| piece.text()).collect()
        }
        None => property.attribute(name).unwrap_or_default().to_owned(),
    };
    String::from(text.trim())
}
