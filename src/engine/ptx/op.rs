//! Operations that compute a register from registers.

use std::cmp::Ordering;

use crate::base::value::Type;

/// An operand's type. Untyped bits (`.b32`) are unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Pred,
    U8,
    S8,
    U16,
    S16,
    U32,
    S32,
    U64,
    S64,
    F16,
    F16x2,
    Bf16,
    Bf16x2,
    F32,
    F64,
}

impl From<Type> for Ty {
    fn from(element: Type) -> Ty {
        match element {
            Type::F16 => Ty::F16,
            Type::Bf16 => Ty::Bf16,
            Type::F32 => Ty::F32,
            Type::F64 => Ty::F64,
            _ => Ty::integer_of(element.size(), !element.is_unsigned()),
        }
    }
}

impl Ty {
    /// The inverse of `Ty::from`.
    pub fn element(self) -> Type {
        let same = Type::ALL.iter().copied().find(|&element| Ty::from(element) == self);
        same.unwrap_or(Type::U32)
    }

    /// How a value of it most likely reads. PTX moves `int` and `unsigned` alike.
    pub fn likely_element(self) -> Type {
        match self {
            Ty::Pred | Ty::U8 => Type::U8,
            _ if self.is_float() && !self.is_pair() => self.element(),
            _ => self.with_sign(true).element(),
        }
    }

    pub fn from_name(name: &str) -> Option<Ty> {
        Some(match name {
            "pred" => Ty::Pred,
            "u8" | "b8" => Ty::U8,
            "s8" => Ty::S8,
            "u16" | "b16" => Ty::U16,
            "s16" => Ty::S16,
            "u32" | "b32" => Ty::U32,
            "s32" => Ty::S32,
            "u64" | "b64" => Ty::U64,
            "s64" => Ty::S64,
            "f16" => Ty::F16,
            "f16x2" => Ty::F16x2,
            "bf16" => Ty::Bf16,
            "bf16x2" => Ty::Bf16x2,
            "f32" => Ty::F32,
            "f64" => Ty::F64,
            _ => return None,
        })
    }

    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Ty::Pred | Ty::U8 | Ty::S8 => 1,
            Ty::U16 | Ty::S16 | Ty::F16 | Ty::Bf16 => 2,
            Ty::U32 | Ty::S32 | Ty::F16x2 | Ty::Bf16x2 | Ty::F32 => 4,
            Ty::U64 | Ty::S64 | Ty::F64 => 8,
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        if self == Ty::Pred { 1 } else { 8 * self.bytes() as u32 }
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Ty::F16 | Ty::Bf16 | Ty::F32 | Ty::F64) || self.is_pair()
    }

    /// Two 16-bit floats in one register.
    pub fn is_pair(self) -> bool {
        matches!(self, Ty::F16x2 | Ty::Bf16x2)
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Ty::S8 | Ty::S16 | Ty::S32 | Ty::S64)
    }

    /// The bits of a register's cell that a value of this type occupies. The rest mean nothing.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// Zero if it is unsigned. Flipping this bit makes signed numbers order as unsigned ones do.
    #[inline]
    pub fn sign_bit(self) -> u64 {
        u64::from(self.is_signed()) << (self.bits() - 1)
    }

    /// A function that widens a cell to 64 bits, by this type's sign. It has no branch, so loops
    /// over lanes vectorise.
    #[inline]
    pub fn extender(self) -> impl Fn(u64) -> u64 + Copy {
        let mask = self.mask();
        let sign = self.sign_bit();
        move |cell| ((cell & mask) ^ sign).wrapping_sub(sign)
    }

    /// The integer in a cell.
    pub fn integer(self, cell: u64) -> i128 {
        let wide = self.extender()(cell);
        if self.is_signed() { (wide as i64).into() } else { wide.into() }
    }

    pub fn integer_range(self) -> (i128, i128) {
        let most = i128::from(self.mask() >> u32::from(self.is_signed()));
        (if self.is_signed() { -most - 1 } else { 0 }, most)
    }

    pub fn with_sign(self, signed: bool) -> Ty {
        Ty::integer_of(self.bytes(), signed)
    }

    pub fn integer_of(bytes: usize, signed: bool) -> Ty {
        let (unsigned_ty, signed_ty) = match bytes {
            1 => (Ty::U8, Ty::S8),
            2 => (Ty::U16, Ty::S16),
            4 => (Ty::U32, Ty::S32),
            _ => (Ty::U64, Ty::S64),
        };
        if signed { signed_ty } else { unsigned_ty }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Round {
    Nearest,
    Zero,
    Down,
    Up,
}

/// Which outcomes make a comparison true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relation {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    pub unordered: bool,
}

impl Relation {
    #[inline(always)]
    pub fn holds(self, order: Option<Ordering>) -> bool {
        match order {
            Some(Ordering::Less) => self.less,
            Some(Ordering::Equal) => self.equal,
            Some(Ordering::Greater) => self.greater,
            None => self.unordered,
        }
    }
}

/// What `testp` asks of a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatClass {
    Finite,
    Infinite,
    Number,
    NotANumber,
    Normal,
    Subnormal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Mov,
    Add,
    Sub,
    Mul,
    MulHi,
    MulWide,
    Mul24,
    /// `mad.lo` and `fma`.
    Mad,
    MadHi,
    MadWide,
    Div,
    Rem,
    Abs,
    Neg,
    Min,
    Max,
    Sad,
    Dp4a,
    /// Of the second operand's bytes, it takes the `high` two or the low two.
    Dp2a {
        high: bool,
    },
    And,
    Or,
    Xor,
    Not,
    Lop3,
    Shl,
    Shr,
    Funnel {
        left: bool,
        clamp: bool,
    },
    Popc,
    Clz,
    Brev,
    Bfind {
        as_shift: bool,
    },
    Bfe,
    Bfi,
    Bmsk {
        clamp: bool,
    },
    Fns,
    Prmt,
    Copysign,
    Rcp,
    Sqrt,
    Rsqrt,
    Sin,
    Cos,
    Lg2,
    Ex2,
    Tanh,
    Compare(Relation),
    Test(FloatClass),
    Select,
    /// From `Op::from` to `Op::ty`. `whole` rounds a float to a whole number.
    Convert {
        whole: bool,
    },
    /// Joins values of type `Op::from` into one of `Op::ty`, lowest first.
    Pack,
    /// Takes one value of type `Op::ty` out of an `Op::from`.
    Unpack {
        index: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AluOp {
    pub code: Code,
    /// The mnemonic's first type.
    pub ty: Ty,
    /// The mnemonic's last type.
    pub from: Ty,
    pub round: Round,
    /// Subnormal operands and results become zero.
    pub flush: bool,
    pub saturate: bool,
    /// Negative results become zero.
    pub relu: bool,
    /// `.approx` or `.full`: the ISA promises an error bound, not the bits.
    pub approximate: bool,
    /// `div.approx`, as against `div.full`.
    pub by_reciprocal: bool,
    /// `min.NaN` and `max.NaN`.
    pub keeps_nan: bool,
}

impl AluOp {
    pub const fn new(code: Code, ty: Ty) -> AluOp {
        AluOp {
            code,
            ty,
            from: ty,
            round: Round::Nearest,
            flush: false,
            saturate: false,
            relu: false,
            approximate: false,
            by_reciprocal: false,
            keeps_nan: false,
        }
    }

    #[inline]
    pub fn result_type(&self) -> Ty {
        match self.code {
            Code::Compare(_) | Code::Test(_) => Ty::Pred,
            Code::Popc | Code::Clz | Code::Bfind { .. } => Ty::U32,
            Code::MulWide | Code::MadWide => {
                Ty::integer_of(2 * self.ty.bytes(), self.ty.is_signed())
            }
            _ => self.ty,
        }
    }

    pub fn operand_types(&self) -> Vec<Ty> {
        use Code as C;
        let ty = self.ty;
        match self.code {
            C::Mov
            | C::Abs
            | C::Neg
            | C::Not
            | C::Popc
            | C::Clz
            | C::Brev
            | C::Bfind { .. }
            | C::Test(_) => vec![ty],
            C::Rcp | C::Sqrt | C::Rsqrt | C::Sin | C::Cos | C::Lg2 | C::Ex2 | C::Tanh => vec![ty],
            C::Convert { .. } | C::Unpack { .. } => vec![self.from],
            C::Add | C::Sub | C::Mul | C::MulHi | C::MulWide | C::Mul24 | C::Div | C::Rem => {
                vec![ty; 2]
            }
            C::Min
            | C::Max
            | C::And
            | C::Or
            | C::Xor
            | C::Bmsk { .. }
            | C::Copysign
            | C::Compare(_) => vec![ty; 2],
            C::Shl | C::Shr => vec![ty, Ty::U32],
            C::Mad | C::MadHi | C::Sad | C::Funnel { .. } | C::Fns | C::Prmt => vec![ty; 3],
            C::MadWide => vec![ty, ty, self.result_type()],
            C::Dp4a | C::Dp2a { .. } => vec![ty, self.from, ty],
            C::Bfe => vec![ty, Ty::U32, Ty::U32],
            C::Select => vec![ty, ty, Ty::Pred],
            C::Bfi => vec![ty, ty, Ty::U32, Ty::U32],
            C::Lop3 => vec![ty; 4],
            C::Pack => vec![self.from; ty.bytes() / self.from.bytes()],
        }
    }
}
