//! A table format, such as `seq/snap/block`.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub file: String,
    pub codec: String,
    pub compression: String,
}

impl Format {
    /// The format from which the tables of all others are filled.
    pub fn text() -> Format {
        Format::new("text", "none", None)
    }

    pub fn new(file: &str, codec: &str, compression: Option<&str>) -> Format {
        let usual = if codec == "none" { "none" } else { "block" };
        Format {
            file: file.into(),
            codec: codec.into(),
            compression: compression.unwrap_or(usual).into(),
        }
    }

    /// `FILE/CODEC` or `FILE/CODEC/COMPRESSION`.
    pub fn parse(text: &str) -> Option<Format> {
        match text.split('/').collect::<Vec<_>>()[..] {
            [file, codec] => Some(Format::new(file, codec, None)),
            [file, codec, compression] => Some(Format::new(file, codec, Some(compression))),
            _ => None,
        }
    }

    /// The database that has a dataset's tables in this format.
    pub fn database(&self, dataset: &str) -> String {
        let (file, codec) = (self.file.as_str(), self.codec.as_str());
        match (file, codec, self.compression.as_str()) {
            ("text", "none", _) => dataset.to_owned(),
            (_, "none", _) => format!("{dataset}_{file}"),
            (_, _, "record") => format!("{dataset}_{file}_record_{codec}"),
            _ => format!("{dataset}_{file}_{codec}"),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.file, self.codec)?;
        match self.compression.as_str() {
            "none" => Ok(()),
            compression => write!(f, "/{compression}"),
        }
    }
}
