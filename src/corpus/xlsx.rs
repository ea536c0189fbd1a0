//! Excel workbooks.

use std::io::Cursor;

use anyhow::{Context, Result, bail};
use calamine::{Data, DataRef, Reader, Xlsx};
use itertools::Itertools;

use super::table::{Row, Rows, Table};
use super::{BadInput, Input, Options, bad_record, stream};

/// The filled cells of a sheet, by row and column. A grid could be vast and nearly empty.
pub(super) struct Sheet {
    name: String,
    cells: std::iter::Peekable<std::vec::IntoIter<((u32, u32), Data)>>,
}

/// Opens the sheet that was asked for, or else the only one that holds a table of documents.
pub(super) fn open(input: &Input, options: &Options) -> Result<Table<Sheet>> {
    let name = input.name();
    let unreadable = || BadInput(format!("cannot read {name} as an .xlsx workbook"));
    let mut workbook = Xlsx::new(Cursor::new(stream::read_whole(input)?)).with_context(unreadable)?;
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == calamine::SheetType::WorkSheet);
    let sheets: Vec<_> = sheets.map(|sheet| sheet.name.clone()).collect();
    let (mut tables, mut faults) = (Vec::new(), Vec::new());
    for title in sheets.iter().filter(|&title| options.sheet.as_ref().is_none_or(|wanted| wanted == title)) {
        let (mut reader, mut cells) = (workbook.worksheet_cells_reader(title).with_context(unreadable)?, Vec::new());
        while let Some(cell) = reader.next_cell().with_context(unreadable)? {
            if *cell.get_value() != DataRef::Empty {
                cells.push((cell.get_position(), Data::from(cell.get_value().clone())));
            }
        }
        cells.sort_by_key(|&(position, _)| position);
        if !cells.is_empty() {
            match Table::open(Sheet { name: name.clone(), cells: cells.into_iter().peekable() }, &name, options) {
                Ok(table) => tables.push((title, table)),
                Err(fault) => faults.push(fault),
            }
        }
    }
    match (tables.len(), faults.into_iter().next()) {
        (1, _) => Ok(tables.remove(0).1),
        (0, Some(fault)) => Err(fault),
        (0, None) => bail!("{name} has no such sheet with anything on it; its sheets are {}", sheets.join(", ")),
        _ => bail!(
            "{name} has documents on the sheets {}; choose one with --sheet",
            tables.iter().map(|(title, _)| title).join(", ")
        ),
    }
}

impl Rows for Sheet {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        /// Excel's own limit.
        const MOST_COLUMNS: u32 = 16_384;
        let Some(&((number, _), _)) = self.cells.peek() else { return Ok(false) };
        row.start(u64::from(number) + 1);
        let mut filled = 0;
        while let Some(((_, column), value)) = self.cells.next_if(|&((row, _), _)| row == number) {
            if column >= MOST_COLUMNS {
                return Err(bad_record(&self.name, row.line, "a cell lies past the last column"));
            }
            (filled..column).for_each(|_| row.end_cell(""));
            row.end_cell(&value.to_string());
            filled = column + 1;
        }
        Ok(true)
    }
}
