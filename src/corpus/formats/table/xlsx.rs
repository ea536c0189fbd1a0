//! Excel workbooks, read a row at a time.

use std::fmt::Display;
use std::io::{Cursor, Read};

use calamine::{Data, DataRef, ExcelDateTime, Reader, Xlsx, XlsxCellFormulaMetadataRecord, XlsxCellReader};
use itertools::Itertools;
use self_cell::{MutBorrow, self_cell};

use super::Table;
use super::row::{Row, RowSource};
use crate::corpus::decoding::stream;
use crate::corpus::fault::{bad_input, bad_record};
use crate::corpus::{Input, MAX_DOCUMENT_BYTES, Options};
use crate::error::{Error, Result, Skip, ensure};

/// Excel's own limit.
const MAX_COLUMNS: usize = 16_384;
/// Cells can share one long string, so a row can be far larger than its file.
const MAX_ROW_BYTES: usize = 64 << 20;

type Workbook = Xlsx<Cursor<Vec<u8>>>;

struct Cells<'a> {
    reader: XlsxCellReader<'a, Cursor<Vec<u8>>>,
    /// The first cell of the next row, if it has been read.
    waiting: Option<XlsxCellFormulaMetadataRecord<'a>>,
    ended: bool,
}

self_cell!(
    struct OpenSheet {
        owner: MutBorrow<Workbook>,
        #[not_covariant]
        dependent: Cells,
    }
);

pub(crate) struct Sheet {
    name: String,
    open: OpenSheet,
    /// Whether the workbook's formulas have never been worked out.
    awaits_calculation: bool,
    is_filled: bool,
}

/// Opens the sheet that was asked for, or else the only one that holds a table of documents.
pub(crate) fn open(input: &Input, options: &Options) -> Result<Table<Sheet>> {
    let name = input.name();
    let bytes = stream::read_start(input, MAX_DOCUMENT_BYTES + 1)?;
    ensure!(
        bytes.len() <= MAX_DOCUMENT_BYTES,
        Error::in_file(&name, format_args!("{name} is over 1 GiB, the limit for input that is read whole"))
    );
    let awaits_calculation = awaits_calculation(&bytes).unwrap_or(false);
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(|cause| unreadable(&name, cause))?;
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == calamine::SheetType::WorkSheet);
    let sheets = sheets.map(|sheet| sheet.name.clone()).collect_vec();
    let mut tables = Vec::new();
    let mut first_fault = None;
    for title in sheets.iter().filter(|&title| options.sheet.as_ref().is_none_or(|wanted| wanted == title)) {
        let mut sheet = Sheet::open(workbook, title, &name, awaits_calculation)?;
        match Table::open(&mut sheet, &name, options).map(drop) {
            Ok(()) if sheet.is_filled => tables.push(title),
            Ok(()) => {}
            Err(fault) if fault.skip() == Some(Skip::Input) => return Err(fault),
            Err(fault) => first_fault = first_fault.or(Some(fault)),
        }
        workbook = sheet.open.into_owner().into_inner();
    }
    match (&tables[..], first_fault) {
        ([title], _) => Table::open(Sheet::open(workbook, title, &name, awaits_calculation)?, &name, options),
        ([], Some(fault)) => Err(fault),
        ([], None) => {
            let fault = format!("{name} has no such sheet with anything on it; its sheets are {}", sheets.join(", "));
            Err(Error::in_file(&name, fault))
        }
        _ => {
            let fault = format!("{name} has documents on the sheets {}", tables.iter().join(", "));
            Err(Error::in_file(&name, fault).with_advice("choose one with `sheet`"))
        }
    }
}

fn unreadable(name: &str, cause: impl Display) -> Error {
    bad_input(name, format_args!("cannot read {name} as an .xlsx workbook: {cause}"))
}

/// Libraries that write formulas without working them out ask for that to be done on opening.
fn awaits_calculation(workbook: &[u8]) -> Option<bool> {
    const MAX_BYTES: u64 = 16 << 20;
    let mut archive = zip::ZipArchive::new(Cursor::new(workbook)).ok()?;
    let mut xml = String::new();
    archive.by_name("xl/workbook.xml").ok()?.take(MAX_BYTES).read_to_string(&mut xml).ok()?;
    let tree = roxmltree::Document::parse(&xml).ok()?;
    Some(tree.descendants().any(|node| matches!(node.attribute("fullCalcOnLoad"), Some("1" | "true"))))
}

impl Sheet {
    fn open(workbook: Workbook, title: &str, name: &str, awaits_calculation: bool) -> Result<Self> {
        let open = OpenSheet::try_new(MutBorrow::new(workbook), |workbook| {
            let reader = workbook.borrow_mut().worksheet_cells_reader(title);
            reader.map(|reader| Cells { reader, waiting: None, ended: false })
        });
        Ok(Self {
            name: name.into(),
            open: open.map_err(|cause| unreadable(name, cause))?,
            awaits_calculation,
            is_filled: false,
        })
    }
}

impl<'a> Cells<'a> {
    /// The cells of the next row that has a value or a formula, from left to right.
    fn next_row(&mut self, name: &str) -> Result<Vec<XlsxCellFormulaMetadataRecord<'a>>> {
        let mut row = Vec::from_iter(self.waiting.take());
        while !self.ended && self.waiting.is_none() {
            let cell = self.reader.next_cell_with_formula_metadata().map_err(|cause| unreadable(name, cause))?;
            let Some(cell) = cell else {
                self.ended = true;
                break;
            };
            if cell.value == DataRef::Empty && cell.formula.is_none() {
                continue;
            }
            if cell.pos.1 as usize >= MAX_COLUMNS || row.len() > MAX_COLUMNS {
                return Err(unreadable(
                    name,
                    format_args!("row {} goes past the last column", u64::from(cell.pos.0) + 1),
                ));
            }
            match row.first() {
                Some(first) if cell.pos.0 < first.pos.0 => {
                    return Err(unreadable(name, format_args!("row {} is out of order", cell.pos.0 + 1)));
                }
                Some(first) if cell.pos.0 > first.pos.0 => self.waiting = Some(cell),
                _ => row.push(cell),
            }
        }
        row.sort_by_key(|cell| cell.pos);
        row.dedup_by_key(|cell| cell.pos);
        Ok(row)
    }
}

impl RowSource for Sheet {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        self.open.with_dependent_mut(|_, cells| {
            let cells = cells.next_row(&self.name)?;
            let Some(first) = cells.first() else { return Ok(false) };
            self.is_filled = true;
            row.start(u64::from(first.pos.0) + 1);
            for cell in cells {
                let column = cell.pos.1 as usize;
                if cell.formula.is_some() && is_placeholder(&cell.value, self.awaits_calculation) {
                    let cure = "open the workbook in a spreadsheet, recalculate it and save it";
                    let fault = format!("the formula in {}{} has no stored value; {cure}", letters(column), row.line);
                    row.faults.push((column, fault));
                    continue;
                }
                match cell.value {
                    DataRef::SharedString(text) => row.put_cell(column, text),
                    DataRef::DateTime(moment) => row.put_cell(column, &date(moment)),
                    other => row.put_cell(column, &Data::from(other).to_string()),
                }
                if row.text.len() > MAX_ROW_BYTES {
                    return Err(bad_record(&self.name, row.line, "the row is over 64 MiB, the limit in a workbook"));
                }
            }
            Ok(true)
        })
    }
}

impl RowSource for &mut Sheet {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        (**self).next(row)
    }
}

/// Whether a formula's value only stands in for one: openpyxl stores nothing, and XlsxWriter 0.
fn is_placeholder(value: &DataRef, awaits_calculation: bool) -> bool {
    match value {
        DataRef::Empty => true,
        DataRef::Float(number) => awaits_calculation && *number == 0.0,
        DataRef::DateTime(moment) => awaits_calculation && moment.as_f64() == 0.0,
        DataRef::String(text) => awaits_calculation && text.is_empty(),
        _ => false,
    }
}

/// A column's name, such as `AB`.
fn letters(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    if column < 26 { last.into() } else { format!("{}{last}", letters(column / 26 - 1)) }
}

/// A date, a time of day, both, or a duration, in the order of ISO 8601.
fn date(moment: ExcelDateTime) -> String {
    let days = moment.as_f64();
    if days < 0.0 {
        return days.to_string();
    }
    let (year, month, day, hour, minute, second, millisecond) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    let fraction = if millisecond == 0 { String::new() } else { format!(".{millisecond:03}") };
    let time = |hours: f64| format!("{hours:02}:{minute:02}:{second:02}{fraction}");
    if moment.is_duration() || days < 1.0 {
        let whole_days = (days - f64::from(hour) / 24.0).round();
        time(24.0 * whole_days + f64::from(hour))
    } else if (hour, minute, second, millisecond) == (0, 0, 0, 0) {
        date
    } else {
        format!("{date} {}", time(hour.into()))
    }
}
