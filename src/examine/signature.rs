//! A kernel's parameters, from its mangled name, its source or, failing those, its PTX.

use std::ffi::c_long;

use regex::Regex;

use super::Role;
use super::names::Words;
use super::plan::Extent;
use super::source::Definition;
use crate::ptx::Entry;
use crate::value::Type;

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    /// As written, for messages.
    pub declared: String,
    pub kind: Kind,
    /// In bytes.
    pub size: usize,
    pub role: Option<Role>,
    /// How much of an output or scratch buffer a launch uses.
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// `lanes` is 4 for a `float4*`. The element type is `None` for `void*` or bare PTX.
    Pointer {
        element: Option<Type>,
        lanes: usize,
        is_const: bool,
    },
    Scalar(Type),
    /// A class with no data, such as a functor.
    Empty,
    /// A class with data, or a pointer to one.
    Opaque,
}

impl Param {
    pub fn words(&self) -> Words {
        Words::of(&self.name)
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.kind, Kind::Pointer { .. })
    }

    pub fn is_const(&self) -> bool {
        matches!(self.kind, Kind::Pointer { is_const: true, .. })
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.kind, Kind::Scalar(ty) if !ty.is_float())
    }

    pub fn has(&self, test: fn(Role) -> bool) -> bool {
        self.role.is_some_and(test)
    }

    /// Its own type, or that of its elements. Memory of unknown type is taken in wide units.
    pub fn ty(&self) -> Type {
        match self.kind {
            Kind::Pointer { element: Some(ty), .. } | Kind::Scalar(ty) => ty,
            _ => Type::U64,
        }
    }

    pub fn lanes(&self) -> usize {
        if let Kind::Pointer { lanes, .. } = self.kind { lanes } else { 1 }
    }

    pub fn retype(&mut self, ty: Type) {
        if let Kind::Pointer { element, .. } = &mut self.kind {
            *element = Some(ty);
        }
    }
}

/// `code` is the kernel's PTX.
pub fn params(entry: &Entry, definition: Option<&Definition>, code: &str) -> Vec<Param> {
    let param = |(index, &size): (usize, &usize)| {
        let written = definition.and_then(|definition| definition.params.get(index));
        let demangled = entry.cpp_params.as_ref().and_then(|types| types.get(index));
        let declared = demangled.or(written.map(|written| &written.ty));
        let name = written.and_then(|written| written.name.clone());
        let symbol = format!("{}_param_{index}", entry.symbol);
        let from_ptx = || kind_in_ptx(&symbol, size, code);
        Param {
            name: name.unwrap_or_else(|| format!("arg{}", index + 1)),
            declared: declared.cloned().unwrap_or_else(|| format!("{size} bytes")),
            kind: match declared.map_or_else(from_ptx, |declared| kind(declared, size)) {
                // Declared and never loaded, as a lambda that captures nothing is.
                Kind::Opaque if code.matches(&symbol).count() <= 1 => Kind::Empty,
                kind => kind,
            },
            size,
            role: None,
            extent: Extent::default(),
        }
    };
    entry.param_sizes.iter().enumerate().map(param).collect()
}

fn kind(declared: &str, size: usize) -> Kind {
    let Some((pointee, _)) = declared.rsplit_once('*') else {
        return match scalar_type(declared) {
            Some(ty) => Kind::Scalar(ty),
            None if size == 1 => Kind::Empty,
            None => Kind::Opaque,
        };
    };
    let is_const = pointee.split_whitespace().any(|word| word == "const");
    let bare = plain_words(pointee).join(" ");
    let vector = || {
        let lanes = ["2", "4"].into_iter().find(|digit| bare.ends_with(digit))?;
        let name = bare.strip_suffix(lanes)?.replace("longlong", "long long");
        let name = name.strip_prefix('u').map_or(name.clone(), |rest| format!("unsigned {rest}"));
        Some((scalar_type(&name)?, lanes.parse().ok()?))
    };
    match scalar_type(pointee).map(|ty| (ty, 1)).or_else(vector) {
        Some((ty, lanes)) => Kind::Pointer { element: Some(ty), lanes, is_const },
        // A dependent type, such as `Traits<T>::sum`, is not resolved in a mangled name.
        None if bare == "void" || pointee.contains(">::") => {
            Kind::Pointer { element: None, lanes: 1, is_const }
        }
        None => Kind::Opaque,
    }
}

fn plain_words(declared: &str) -> Vec<&str> {
    let noise = ["", "const", "volatile", "std", "cuda", "__grid_constant__"];
    declared.split([' ', ':']).filter(|word| !noise.contains(word)).collect()
}

/// The arithmetic type with this C++ name.
pub fn scalar_type(declared: &str) -> Option<Type> {
    let mut words = plain_words(declared);
    let is_unsigned = words.contains(&"unsigned");
    let is_worded = is_unsigned || words.contains(&"signed") || words.contains(&"int");
    words.retain(|word| !["unsigned", "signed", "int"].contains(word));
    let bytes = match words[..] {
        ["float"] => return Some(Type::F32),
        ["double"] => return Some(Type::F64),
        ["bool" | "uchar"] => return Some(Type::U8),
        ["ushort"] => return Some(Type::U16),
        ["uint"] => return Some(Type::U32),
        ["size_t" | "ulong" | "uintptr_t"] => return Some(Type::U64),
        [] if is_worded => 4,
        ["char"] => 1,
        ["short"] => 2,
        ["long"] => size_of::<c_long>(),
        ["long", "long"] | ["ptrdiff_t" | "ssize_t"] => 8,
        [name] => {
            return Type::from_name(
                &name.strip_suffix("_t")?.replace("uint", "u").replace("int", "i"),
            );
        }
        _ => return None,
    };
    Some(integer_type(bytes, is_unsigned))
}

pub fn integer_type(bytes: usize, is_unsigned: bool) -> Type {
    let fits = |ty: &Type| !ty.is_float() && ty.size() == bytes && ty.is_unsigned() == is_unsigned;
    Type::ALL.iter().copied().find(fits).unwrap_or(Type::I64)
}

pub fn cpp_name(ty: Type) -> &'static str {
    match ty {
        Type::I8 => "signed char",
        Type::U8 => "unsigned char",
        Type::I16 => "short",
        Type::U16 => "unsigned short",
        Type::I32 => "int",
        Type::U32 => "unsigned int",
        Type::I64 => "long long",
        Type::U64 => "unsigned long long",
        Type::F32 => "float",
        Type::F64 => "double",
    }
}

/// PTX has no pointer type: eight bytes are a pointer unless the code treats them as a number.
fn kind_in_ptx(symbol: &str, size: usize, code: &str) -> Kind {
    let find = |pattern: String| Regex::new(&pattern).ok()?.captures(code);
    let load = find(format!(r"ld\.param\.(\w+)\s+(%\w+),\s*\[{}\]", regex::escape(symbol)));
    let is_used_by = |instruction: &str| {
        let register = load.as_ref().map(|load| &load[2]);
        register.and_then(|r| find(format!(r"\s{instruction}\.[^;]*{r}\b"))).is_some()
    };
    match (size, load.as_ref().and_then(|load| Type::from_name(&load[1]))) {
        (_, Some(ty)) if ty.is_float() => Kind::Scalar(ty),
        (8, _) if is_used_by("cvta") || !is_used_by("(?:setp|cvt|shr|min|div|sub)") => {
            Kind::Pointer { element: None, lanes: 1, is_const: false }
        }
        (1, _) if load.is_none() => Kind::Empty,
        (1 | 2 | 4 | 8, _) => Kind::Scalar(integer_type(size, false)),
        _ => Kind::Opaque,
    }
}

/// The type of the elements behind an untyped pointer, from how the code treats that width.
pub fn element_in_ptx(bytes: usize, code: &str) -> Type {
    let uses = |pattern: String| Regex::new(&pattern).is_ok_and(|regex| regex.is_match(code));
    let bits = bytes * 8;
    if bytes >= 4 && uses(format!(r"\.f{bits}\b")) {
        return if bytes == 4 { Type::F32 } else { Type::F64 };
    }
    let is_unsigned = match bytes {
        1 | 2 => !uses(format!(r"\.s{bits}\b")),
        _ => uses(format!(r"\b(max|min)\.u{bits}")) && !uses(format!(r"\b(max|min)\.s{bits}")),
    };
    integer_type(bytes, is_unsigned)
}
