//! Cuts a child's output into lines.

/// Output without newlines is cut into lines of about this size, to bound memory.
const LONGEST_LINE: usize = 1 << 20;

#[derive(Default)]
pub struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    /// Passes on the lines that `bytes` completes.
    pub fn push(&mut self, bytes: &[u8], each_line: &mut impl FnMut(&str)) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n") || self.unfinished.len() >= LONGEST_LINE {
                self.flush(each_line);
            }
        }
    }

    pub fn flush(&mut self, each_line: &mut impl FnMut(&str)) {
        if !self.unfinished.is_empty() {
            each_line(String::from_utf8_lossy(&self.unfinished).trim_end_matches(['\n', '\r']));
            self.unfinished.clear();
        }
    }
}
