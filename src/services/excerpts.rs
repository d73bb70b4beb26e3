//! What the daemons logged during a span of time, in glog's and log4j's formats.

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, Datelike, Local, NaiveDate, NaiveDateTime, SubsecRound, TimeDelta};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::table::ServiceTable;
use super::{daemons, logs};
use crate::base::secret::scrub;

pub type Span = RangeInclusive<SystemTime>;

/// Threads write their lines a little out of order, and file times come from a coarse clock.
const SLACK: Duration = Duration::from_secs(2);
/// The search for a time ends with this much of the file left to read through.
const BLOCK: u64 = 64 << 10;
const LONGEST_LINE: usize = 2000;

/// `I1227 `, `I20261227 `, `2026-12-27 `, `2026-12-27T` or `26/12/27 `, and then the time of day.
static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    let date = r"(?:[IWEF](\d{4})?|(\d{4}|\d\d)[-/])(\d\d)[-/]?(\d\d)";
    let pattern = format!(r"(?-u)^{date}[ T](\d\d):(\d\d):(\d\d)(?:[.,](\d{{1,9}}))?");
    Regex::new(&pattern).expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub path: PathBuf,
    pub lines: Vec<String>,
    /// How many earlier lines of the span are left out.
    pub omitted: usize,
}

/// The last `limit` lines of the span, from each log that has any.
pub fn between(table: &ServiceTable, span: &Span, limit: usize) -> Vec<Excerpt> {
    let listed = table.stoppable.iter().flat_map(|it| it.log_files());
    // A daemon may have been told to log elsewhere.
    let outputs = daemons::running(table).into_iter().map(|it| it.stdout);
    let mut seen = BTreeSet::new();
    let local = |time: &SystemTime| DateTime::<Local>::from(*time).naive_local();
    let (from, to) = (local(span.start()), local(span.end()));
    (listed.chain(outputs))
        .filter(|path| path.is_file() && seen.insert(path.canonicalize().ok()))
        .filter(|path| logs::written_since(path, *span.start() - SLACK).is_some())
        .filter_map(|path| excerpt(&path, from, to, limit).ok())
        .filter(|excerpt| !excerpt.lines.is_empty())
        .collect()
}

/// A line without a time, such as a stack frame, goes with the line before it.
fn excerpt(
    path: &Path,
    from: NaiveDateTime,
    to: NaiveDateTime,
    limit: usize,
) -> io::Result<Excerpt> {
    let mut file = BufReader::new(File::open(path)?);
    seek_before(&mut file, from - SLACK)?;
    let (mut lines, mut omitted, mut is_inside) = (VecDeque::new(), 0, false);
    for line in file.split(b'\n') {
        let line = line?;
        if let Some((time, digits)) = timestamp(&line, to) {
            if time > to + SLACK {
                break;
            }
            is_inside = (from.trunc_subsecs(digits)..=to).contains(&time);
        }
        if is_inside {
            lines.push_back(line);
            omitted += usize::from(lines.len() > limit && lines.pop_front().is_some());
        }
    }
    Ok(Excerpt {
        path: path.to_owned(),
        lines: lines.iter().map(|line| printable(line)).collect(),
        omitted,
    })
}

/// Bisects the file, which may hold gigabytes.
fn seek_before(file: &mut BufReader<File>, time: NaiveDateTime) -> io::Result<()> {
    let (mut low, mut high) = (0, file.get_ref().metadata()?.len());
    while high - low > BLOCK {
        let middle = low + (high - low) / 2;
        file.seek(SeekFrom::Start(middle))?;
        let lines = file.take(high - middle).split(b'\n').skip(1);
        let next = (lines.map_while(Result::ok)).find_map(|line| timestamp(&line, time));
        match next {
            Some((next, _)) if next < time => low = middle,
            _ => high = middle,
        }
    }
    file.seek(SeekFrom::Start(low)).map(drop)
}

/// A line's local time, and how many digits its fraction of a second has. Older glogs leave out
/// the year, which is then taken from `near`.
fn timestamp(line: &[u8], near: NaiveDateTime) -> Option<(NaiveDateTime, u16)> {
    let found = TIMESTAMP.captures(line)?;
    let number = |group| {
        str::from_utf8(found.get(group)?.as_bytes())
            .ok()?
            .parse::<u32>()
            .ok()
    };
    let (month, day) = (number(3)?, number(4)?);
    let year = match number(1).or(number(2)) {
        Some(year @ ..100) => year.cast_signed() + 2000,
        Some(year) => year.cast_signed(),
        None if month > near.month() + 1 => near.year() - 1,
        None if (month, near.month()) == (1, 12) => near.year() + 1,
        None => near.year(),
    };
    let date = NaiveDate::from_ymd_opt(year, month, day)?;
    let time = date.and_hms_opt(number(5)?, number(6)?, number(7)?)?;
    let digits = found.get(8).map_or(0, |fraction| fraction.len() as u16);
    let nanoseconds = number(8).unwrap_or(0) * 10u32.pow(9 - u32::from(digits));
    Some((time + TimeDelta::nanoseconds(nanoseconds.into()), digits))
}

fn printable(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    scrub(line.trim_end()).chars().take(LONGEST_LINE).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_between(log: &str, from: &str, to: &str, limit: usize) -> (Vec<String>, usize) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, log).unwrap();
        let found = excerpt(
            file.path(),
            from.parse().unwrap(),
            to.parse().unwrap(),
            limit,
        );
        found.map(|it| (it.lines, it.omitted)).unwrap()
    }

    #[test]
    fn each_format_is_cut_at_its_own_precision() {
        for (date, fraction) in [
            ("I0305 ", ".250000"),
            ("E20240305 ", ".250000"),
            ("2024-03-05 ", ",250"),
            ("2024-03-05T", ",250"),
            ("24/03/05 ", ""),
        ] {
            let line = |second| format!("{date}10:00:0{second}{fraction} text");
            let log = [1, 2, 3, 4].map(|it| format!("{}\n\tat frame {it}\n", line(it)));
            let (from, to) = ("2024-03-05T10:00:02.2", "2024-03-05T10:00:03.3");
            let wanted = [&line(2), "\tat frame 2", &line(3), "\tat frame 3"];
            assert_eq!(lines_between(&log.concat(), from, to, 9).0, wanted);
        }
    }

    #[test]
    fn a_span_is_found_in_a_long_log_that_crosses_new_year() {
        let start: NaiveDateTime = "2023-12-31T22:00:00".parse().unwrap();
        let line = |second: i64| {
            let time = start + TimeDelta::seconds(second);
            format!("I{} 71 a.cc:1] {second}", time.format("%m%d %T%.6f"))
        };
        let log: String = (0..14400).map(|second| line(second) + "\n").collect();
        let found = lines_between(&log, "2023-12-31T23:59:57", "2024-01-01T00:00:01", 3);
        assert_eq!(found, ([7199, 7200, 7201].map(line).to_vec(), 2));
    }
}
