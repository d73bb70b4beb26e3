//! One table's section of a schema template: its parts, and which of them the loader uses in a format.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::format::Format;

/// A plain CREATE statement cannot be turned into one for these.
const NOT_FROM_CREATE: [&str; 3] = ["avro", "hbase", "kudu"];
/// The ends of the names of parts that are for one format alone.
const ONLY_FOR: [(&str, &str); 3] = [("_KUDU", "kudu"), ("_ACID", "orc"), ("_JSON", "json")];

pub struct Definition {
    pub table: String,
    /// The parts that are not empty, without their comment lines.
    parts: BTreeMap<String, String>,
}

impl Definition {
    pub fn parse(section: &str) -> Option<Definition> {
        let mut parts = BTreeMap::new();
        for part in section.split("\n---- ").skip(1) {
            let (name, text) = part.split_once('\n').unwrap_or((part, ""));
            let is_code = |line: &&str| !line.trim_start().starts_with("--");
            let text = text.lines().filter(is_code).join("\n");
            if !text.trim().is_empty() {
                parts.insert(name.trim().to_owned(), text.trim().to_owned());
            }
        }
        let table = parts.remove("BASE_TABLE_NAME")?.to_lowercase();
        Some(Definition { table, parts })
    }

    pub fn suits_hive(&self, major_version: Option<&str>) -> bool {
        let wanted = self.parts.get("HIVE_MAJOR_VERSION");
        wanted.zip(major_version).is_none_or(|(a, b)| a == b)
    }

    /// Whether the loader can write a statement that creates the table in this format.
    pub fn creates(&self, format: &Format) -> bool {
        let has = |part| self.parts.contains_key(part);
        match format.file.as_str() {
            "kudu" if has("CREATE_KUDU") => true,
            "kudu" if has("PARTITION_COLUMNS") => false,
            _ if has("CREATE_HIVE") => true,
            file if has("CREATE") => !NOT_FROM_CREATE.contains(&file),
            _ => has("COLUMNS"),
        }
    }

    /// The statements and commands that make the table in this format.
    pub fn code(&self, format: &Format) -> String {
        let is_text = *format == Format::text();
        let is_used =
            |name: &str, text: &str| match ONLY_FOR.iter().find(|(end, _)| name.ends_with(end)) {
                Some((_, file)) => format.file == *file,
                None if is_command(text) => true,
                None if name.starts_with("DEPENDENT_LOAD") => !is_text,
                None => name != "LOAD" || is_text,
            };
        let used = self.parts.iter().filter(|(name, text)| is_used(name, text));
        used.map(|(_, text)| text).join("\n")
    }

    /// The shell commands, which the loader runs before it creates any table.
    pub fn commands(&self) -> impl Iterator<Item = &String> {
        self.parts.values().filter(|text| is_command(text))
    }

    /// Whether it brings its own rows.
    pub fn has_load(&self) -> bool {
        self.parts.keys().any(|name| name.contains("LOAD"))
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.parts.values().any(|part| part.contains(text))
    }
}

fn is_command(part: &str) -> bool {
    part.starts_with('`')
}
