//! What a report shows, independent of whether a terminal or a browser shows it.

pub mod html;
pub mod text;

pub struct Section {
    pub title: &'static str,
    /// Headline figures, as label and value.
    pub figures: Vec<(&'static str, String)>,
    pub notes: Vec<String>,
    pub tables: Vec<Table>,
}

pub struct Table {
    pub title: String,
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
    /// A ranking may be cut after its first rows; other tables are shown whole.
    pub ranked: bool,
}

pub enum Cell {
    Empty,
    Text(String),
    /// Text that reports a failure.
    Alarm(String),
    Count(usize),
    Bytes(u64),
    Seconds(f64),
    /// Seconds gained or lost.
    Change(f64),
    /// A bar, with the previous run's beneath it.
    Bar {
        span: Span,
        tone: Tone,
        previous: Option<Span>,
    },
}

/// A part of a bar's track, which runs from 0 to 1.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: f64,
    pub length: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Critical,
    Failed,
}

impl Span {
    pub fn new(start: f64, length: f64, whole: f64) -> Self {
        let share = |part: f64| {
            if whole > 0.0 {
                (part / whole).clamp(0.0, 1.0)
            } else {
                0.0
            }
        };
        Self {
            start: share(start),
            length: share(length),
        }
    }
}

impl Table {
    pub fn ranking(
        title: impl Into<String>,
        columns: &[&'static str],
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        Self {
            ranked: true,
            ..Self::whole(title, columns, rows)
        }
    }

    pub fn whole(
        title: impl Into<String>,
        columns: &[&'static str],
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        Self {
            title: title.into(),
            columns: columns.to_vec(),
            rows: rows.into_iter().collect(),
            ranked: false,
        }
    }

    /// The rows to show, and how many that leaves out.
    fn first(&self, top: usize) -> (&[Vec<Cell>], usize) {
        let shown = if self.ranked {
            top.min(self.rows.len())
        } else {
            self.rows.len()
        };
        (&self.rows[..shown], self.rows.len() - shown)
    }

    /// The columns that hold anything, each with whether it holds numbers.
    fn used_columns(&self) -> Vec<(usize, bool)> {
        let first = |column: usize| {
            let mut cells = self.rows.iter().filter_map(|row| row.get(column));
            cells.find(|cell| !matches!(cell, Cell::Empty))
        };
        (0..self.columns.len())
            .filter_map(|column| Some((column, first(column)?.is_number())))
            .collect()
    }
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn seconds(seconds: Option<f64>) -> Self {
        seconds.map_or(Self::Empty, Self::Seconds)
    }

    /// A bar for `part`, where `whole` fills the track.
    pub fn share(part: f64, whole: f64) -> Self {
        Self::Bar {
            span: Span::new(0.0, part, whole),
            tone: Tone::Plain,
            previous: None,
        }
    }

    fn is_number(&self) -> bool {
        matches!(
            self,
            Self::Count(_) | Self::Bytes(_) | Self::Seconds(_) | Self::Change(_)
        )
    }

    fn label(&self) -> String {
        match self {
            Self::Empty | Self::Bar { .. } => String::new(),
            Self::Text(text) | Self::Alarm(text) => text.clone(),
            Self::Count(count) => indicatif::HumanCount(*count as u64).to_string(),
            Self::Bytes(bytes) => indicatif::HumanBytes(*bytes).to_string(),
            Self::Seconds(seconds) => duration(*seconds),
            Self::Change(seconds) if *seconds < 0.0 => format!("-{}", duration(-seconds)),
            Self::Change(seconds) => format!("+{}", duration(*seconds)),
        }
    }
}

/// Finer than a run's display, because many compiles and tests take a fraction of a second.
pub fn duration(seconds: f64) -> String {
    if seconds < 10.0 {
        format!("{seconds:.2}s")
    } else {
        crate::ui::duration(seconds)
    }
}
