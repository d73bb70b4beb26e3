//! Inflating as gzip does it: every member, every CRC, and zeros allowed at the end.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

pub(super) const MAGIC: &[u8] = &[0x1f, 0x8b];

/// flate2's `GzDecoder` stops after one member, and its `MultiGzDecoder` fails on padding.
pub struct Gunzip<R> {
    member: Option<GzDecoder<BufReader<R>>>,
}

impl<R: Read> Gunzip<R> {
    pub fn new(source: R) -> Self {
        let member = Some(GzDecoder::new(BufReader::with_capacity(128 << 10, source)));
        Gunzip { member }
    }
}

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            if let Some(mut rest) = self.member.take().map(GzDecoder::into_inner) {
                if rest.fill_buf()?.first() == MAGIC.first() {
                    self.member = Some(GzDecoder::new(rest));
                    continue;
                }
                for byte in rest.bytes() {
                    if byte? != 0 {
                        return Err(io::Error::other("garbage follows the gzip data"));
                    }
                }
            }
        }
        Ok(0)
    }
}
