//! NumPy's `.npy` files as a table.

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::layout::find_column;
use super::table::Origin;
use super::{Error, MAX_NUMBERS, Number, Result, Selection, Table};
use crate::value::{Type, Value, bits_of};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

pub(super) fn parse(name: &str, bytes: &[u8], selection: &Selection) -> Result<Table> {
    let refuse = |why: String| Error::in_file(name, why);
    screen_header(bytes).map_err(|why| refuse(why.into()))?;
    let mut data = bytes;
    let header = NpyHeader::from_reader(&mut data)
        .map_err(|_| refuse("its .npy header is damaged; save the array again".into()))?;
    let format = Format::of(&header.dtype()).map_err(refuse)?;

    let wants_list = selection.width == Some(1) && selection.columns.is_empty();
    let (rows, width) = match *header.shape() {
        [] => (1, 1),
        [rows] => (rows as usize, 1),
        [1, length] if wants_list => (length as usize, 1),
        [rows, width] => (rows as usize, width as usize),
        ref shape => {
            return Err(refuse(format!(
                "its shape is {shape:?}; reshape it to one or two dimensions"
            )));
        }
    };
    if header.len() == 0 {
        return Err(refuse("the array is empty, and a reduction needs at least one number".into()));
    }
    if header.len().checked_mul(format.size as u64) != Some(data.len() as u64) {
        let (promised, held) = (header.len(), data.len() / format.size);
        return Err(refuse(format!("its header promises {promised} numbers, but it holds {held}")));
    }

    let columns: Vec<usize> = match selection.width {
        _ if !selection.columns.is_empty() => {
            let find = |wanted: &String| find_column(name, wanted, &[], width);
            selection.columns.iter().map(find).collect::<Result<_>>()?
        }
        Some(wanted) if wanted != width => {
            let advice = if wanted < width { "; choose with --column" } else { "" };
            let shape = header.shape();
            return Err(refuse(format!(
                "its shape is {shape:?}, but each row needs {wanted}{advice}"
            )));
        }
        _ if width > MAX_NUMBERS => return Err(Error::too_many_numbers(name)),
        _ => (0..width).collect(),
    };
    if rows.saturating_mul(columns.len()) > MAX_NUMBERS {
        return Err(Error::too_many_numbers(name));
    }
    let mut table = Table::empty(name, columns.len());
    for row in 0..rows {
        for &column in &columns {
            let index = match header.order() {
                Order::C => row * width + column,
                Order::Fortran => column * rows + row,
            };
            table.push(format.read(&data[index * format.size..][..format.size]))?;
        }
    }
    let columns = columns.iter().map(|column| column + 1).collect();
    table.origin = Origin::File { columns, jumps: vec![(0, 1)] };
    Ok(table)
}

/// Refuses what npyz would trust: it allocates the stated length, parses nested brackets in
/// exponential time, and multiplies the shape unchecked.
fn screen_header(bytes: &[u8]) -> std::result::Result<(), &'static str> {
    const DAMAGED: &str = "its .npy header is damaged; save the array again";
    let start = if bytes.get(6) == Some(&1) { 10 } else { 12 };
    let length = bits_of(bytes.get(8..start).ok_or(DAMAGED)?) as usize;
    let header = bytes[start..].get(..length).filter(|_| length <= 10_000).ok_or(DAMAGED)?;
    if header.iter().filter(|byte| b"([{".contains(byte)).count() > 3 {
        return Err("it holds records; save one field of them, as in numpy.save(path, a['x'])");
    }
    let header = std::str::from_utf8(header).map_err(|_| DAMAGED)?;
    let shape = header.split_once(['(', '[']).map_or("", |(_, rest)| rest);
    let shape = shape.split([')', ']']).next().unwrap_or_default();
    let mut lengths = shape.split(',').map(str::trim).filter(|length| !length.is_empty());
    let product =
        lengths.try_fold(1u64, |all, one| all.checked_mul(one.parse::<u64>().ok()?.max(1)));
    product.map(drop).ok_or(DAMAGED)
}

/// How one number is stored.
struct Format {
    /// `None` for float16, which no kernel here takes.
    ty: Option<Type>,
    size: usize,
    is_big_endian: bool,
}

impl Format {
    fn of(dtype: &DType) -> std::result::Result<Format, String> {
        let refusal =
            || format!("it holds {}, not real numbers; convert it with astype", dtype.descr());
        let DType::Plain(scalar) = dtype else { return Err(refusal()) };
        let size = scalar.size_field();
        let ty = match (scalar.type_char(), size) {
            (TypeChar::Float, 2) => None,
            (kind, _) => {
                let letter = if kind == TypeChar::Bool { "u" } else { kind.to_str() };
                let name = format!("{letter}{}", size.saturating_mul(8));
                Some(Type::from_name(&name).ok_or_else(refusal)?)
            }
        };
        Ok(Format {
            ty,
            size: size as usize,
            is_big_endian: scalar.endianness() == Endianness::Big,
        })
    }

    fn read(&self, bytes: &[u8]) -> Number {
        let mut bits = bits_of(bytes);
        if self.is_big_endian {
            bits = bits.swap_bytes() >> (64 - 8 * self.size);
        }
        match self.ty {
            Some(ty) => Value::from_bits(ty, bits).into(),
            None => half::f16::from_bits(bits as u16).to_f64().into(),
        }
    }
}
