//! Sizes as people write them.

use crate::error::{Error, Result};

/// Reads `1.5G`, `512MiB` and the like as bytes, in powers of 1024. A bare number counts `bare_unit`s.
pub fn parse_size(text: &str, bare_unit: u64) -> Result<u64> {
    let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = match suffix.to_ascii_uppercase().trim_end_matches('B').trim_end_matches('I') {
        "" => Some(if suffix.is_empty() { bare_unit } else { 1 }),
        prefix => ["K", "M", "G", "T"].iter().position(|known| *known == prefix).map(|power| 1024 << (10 * power)),
    };
    let number = number.trim().parse::<f64>().ok().filter(|&number| number > 0.0);
    let (number, unit) = number.zip(unit).ok_or_else(|| Error::settings("a size looks like 512M or 2G"))?;
    Ok((number * unit as f64) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_in_powers_of_1024() {
        for (text, bytes) in [("1.5G", 3 << 29), ("512MiB", 1 << 29), ("2 kb", 2048), ("7B", 7), ("3", 30)] {
            assert_eq!(parse_size(text, 10).unwrap(), bytes, "{text}");
        }
        assert!(["", "0", "-1M", "1X", "M"].iter().all(|text| parse_size(text, 1).is_err()));
    }
}
