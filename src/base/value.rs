//! The element types that hosts and kernels exchange.

use std::fmt;
use std::ops::Range;

use half::{bf16, f16};
use serde::{Deserialize, Serialize, Serializer};

/// A Rust number that has a CUDA counterpart.
pub trait Element: Copy + Into<Value> {
    const TYPE: Type;

    /// Reads the low bytes of `bits`.
    fn from_bits(bits: u64) -> Self;

    fn to_bits(self) -> u64;
}

macro_rules! element_types {
    ($($variant:ident $rust:ident $bits:ident $wide:ident),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Type { $($variant),* }

        /// A number of any element type.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Value { $($variant($rust)),* }

        impl Type {
            pub const ALL: &[Type] = &[$(Type::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Type::$variant => stringify!($rust)),* }
            }

            pub fn size(self) -> usize {
                match self { $(Type::$variant => size_of::<$rust>()),* }
            }
        }

        impl Value {
            #[inline]
            pub fn from_bits(ty: Type, bits: u64) -> Value {
                match ty { $(Type::$variant => Value::$variant(Element::from_bits(bits))),* }
            }

            /// The value's bytes, zero-extended.
            #[inline]
            pub fn bits(self) -> u64 {
                match self { $(Value::$variant(x) => Element::to_bits(x)),* }
            }

            #[inline]
            pub fn ty(self) -> Type {
                match self { $(Value::$variant(_) => Type::$variant),* }
            }

            #[inline]
            pub fn to_f64(self) -> f64 {
                match self { $(Value::$variant(x) => $wide::from(x) as f64),* }
            }
        }

        impl fmt::Display for Value {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                // Debug gives floats an exponent when they need one.
                let text = match self { $(Value::$variant(x) => format!("{x:?}")),* };
                f.pad(&text.strip_suffix(".0").unwrap_or(&text).to_lowercase())
            }
        }

        /// JSON has no non-finite numbers, so those become "nan", "inf" and "-inf".
        impl Serialize for Value {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if !self.to_f64().is_finite() {
                    return serializer.collect_str(self);
                }
                match self { $(Value::$variant(x) => $wide::from(*x).serialize(serializer)),* }
            }
        }

        $(
            impl From<$rust> for Value {
                fn from(x: $rust) -> Value { Value::$variant(x) }
            }

            impl Element for $rust {
                const TYPE: Type = Type::$variant;

                fn from_bits(bits: u64) -> Self { $rust::from_le_bytes((bits as $bits).to_le_bytes()) }

                fn to_bits(self) -> u64 { $bits::from_le_bytes(self.to_le_bytes()).into() }
            }
        )*
    };
}

// Each with the integer that holds its bits, and a built-in type that holds its value.
element_types!(
    I8 i8 u8 i8, U8 u8 u8 u8, I16 i16 u16 i16, U16 u16 u16 u16, I32 i32 u32 i32, U32 u32 u32 u32,
    I64 i64 u64 i64, U64 u64 u64 u64, F32 f32 u32 f32, F64 f64 u64 f64,
    F16 f16 u16 f32, Bf16 bf16 u16 f32
);

impl Type {
    pub fn from_name(name: &str) -> Option<Type> {
        Type::ALL.iter().copied().find(|ty| ty.name() == name)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F16 | Type::Bf16 | Type::F32 | Type::F64)
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Type::U8 | Type::U16 | Type::U32 | Type::U64)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Value {
    /// The nearest value of a float type; `None` for an integer type.
    #[inline(always)]
    pub fn nearest(x: f64, ty: Type) -> Option<Value> {
        match ty {
            Type::F16 => Some(f16::from_f64(x).into()),
            Type::Bf16 => Some(bf16::from_f64(x).into()),
            Type::F32 => Some((x as f32).into()),
            Type::F64 => Some(x.into()),
            _ => None,
        }
    }

    /// As a cast in CUDA: an integer type rounds towards zero and saturates.
    #[inline(always)]
    pub fn cast(x: f64, ty: Type) -> Value {
        Value::nearest(x, ty).unwrap_or_else(|| {
            let bits = 8 * ty.size();
            let (least, most) = match ty.is_unsigned() {
                true => (0, (1i128 << bits) - 1),
                false => (-1i128 << (bits - 1), (1i128 << (bits - 1)) - 1),
            };
            // Processors convert to 64 bits in one instruction, and to 128 in many.
            let whole = if x.abs() < i64::MAX as f64 { (x as i64).into() } else { x as i128 };
            Value::from_bits(ty, whole.clamp(least, most) as u64)
        })
    }

    /// The exact value of an integer; `None` for a float.
    #[inline(always)]
    pub fn to_integer(self) -> Option<i128> {
        let unused = 64 - 8 * self.ty().size();
        match self.ty() {
            ty if ty.is_float() => None,
            ty if ty.is_unsigned() => Some(self.bits().into()),
            _ => Some(((self.bits() << unused) as i64 >> unused).into()),
        }
    }
}

/// The little-endian number in up to eight bytes.
#[inline]
pub fn bits_of(bytes: &[u8]) -> u64 {
    // A copy whose length is not known when compiling is a call.
    match *bytes {
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    }
}

/// Elements as a device stores them.
pub fn to_bytes<T: Element>(values: &[T]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size_of_val(values));
    for value in values {
        bytes.extend_from_slice(&value.to_bits().to_le_bytes()[..size_of::<T>()]);
    }
    bytes
}

pub fn from_bytes<T: Element>(bytes: &[u8]) -> Vec<T> {
    bytes.chunks_exact(size_of::<T>()).map(|chunk| T::from_bits(bits_of(chunk))).collect()
}

/// Elements of a type that is known only at run time, as a device stores them.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub ty: Type,
    pub bytes: Vec<u8>,
}

impl Column {
    /// Each of `values` is of type `ty`.
    pub fn new(ty: Type, values: impl IntoIterator<Item = Value>) -> Column {
        let values = values.into_iter();
        let mut column = Column { ty, bytes: Vec::with_capacity(values.size_hint().0 * ty.size()) };
        values.for_each(|value| column.push(value));
        column
    }

    #[inline(always)]
    pub fn push(&mut self, value: Value) {
        let bytes = value.bits().to_le_bytes();
        match self.ty.size() {
            8 => self.bytes.extend_from_slice(&bytes),
            4 => self.bytes.extend_from_slice(&bytes[..4]),
            size => self.bytes.extend_from_slice(&bytes[..size]),
        }
    }

    pub fn of<T: Element>(values: &[T]) -> Column {
        Column { ty: T::TYPE, bytes: to_bytes(values) }
    }

    /// Each number [cast](Value::cast) to `ty`.
    pub fn cast(ty: Type, numbers: impl IntoIterator<Item = f64>) -> Column {
        Column::new(ty, numbers.into_iter().map(|x| Value::cast(x, ty)))
    }

    pub fn filled(value: Value, len: usize) -> Column {
        Column::new(value.ty(), std::iter::repeat_n(value, len))
    }

    /// Its values over and over, until there are at least `len`.
    pub fn repeated_to(&self, len: usize) -> Column {
        let wanted = self.bytes.len().max(len * self.ty.size());
        let mut bytes = self.bytes.repeat(wanted.div_ceil(self.bytes.len().max(1)));
        bytes.truncate(wanted);
        Column { ty: self.ty, bytes }
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.ty.size()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> + Clone {
        self.slice(0..self.len())
    }

    #[inline]
    pub fn get(&self, index: usize) -> Value {
        Value::from_bits(self.ty, bits_of(&self.bytes[index * self.ty.size()..][..self.ty.size()]))
    }

    pub fn slice(&self, range: Range<usize>) -> impl ExactSizeIterator<Item = Value> + Clone {
        let size = self.ty.size();
        let cells = self.bytes[range.start * size..range.end * size].chunks_exact(size);
        cells.map(|cell| Value::from_bits(self.ty, bits_of(cell)))
    }

    pub fn floats(&self) -> impl ExactSizeIterator<Item = f64> + Clone {
        self.values().map(Value::to_f64)
    }
}
