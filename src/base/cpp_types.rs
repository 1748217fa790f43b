//! C++'s names for the arithmetic types, and for pointers to them.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::base::value::Type;

/// It is the compiler that decides this, and not the machine that the lab runs on.
static LONG_BYTES: AtomicUsize = AtomicUsize::new(8);

/// For the one compiler whose `long` has 32 bits: nvcc on Windows.
pub fn narrow_long() {
    LONG_BYTES.store(4, Ordering::Relaxed);
}

/// What a parameter's type says of its argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CppType {
    Scalar(Type),
    /// `lanes` is 4 for a `float4*`. There is no `element` for `void*`, or for a dependent type such
    /// as `Traits<T>::sum`, which a mangled name does not resolve.
    Pointer {
        element: Option<Type>,
        lanes: usize,
        is_const: bool,
    },
    /// A class, or a pointer to one or to another pointer.
    Other,
}

impl CppType {
    pub fn of(declared: &str) -> CppType {
        let Some((name, is_const)) = pointee(declared) else {
            return scalar_type(declared).map_or(CppType::Other, CppType::Scalar);
        };
        match scalar_type(&name).map(|ty| (ty, 1)).or_else(|| vector_type(&name)) {
            Some((ty, lanes)) => CppType::Pointer { element: Some(ty), lanes, is_const },
            None if name == "void" || declared.contains(">::") => {
                CppType::Pointer { element: None, lanes: 1, is_const }
            }
            None => CppType::Other,
        }
    }
}

/// The bare name of what a pointer points to, and whether that is const.
pub fn pointee(declared: &str) -> Option<(String, bool)> {
    let (target, qualifiers) = declared.rsplit_once('*')?;
    let is_const = target.split_whitespace().any(|word| word == "const");
    // The star of `Span<float*>` is not its own.
    (!qualifiers.contains('>')).then(|| (plain_words(target).join(" "), is_const))
}

/// The element and the lanes of a type such as `ulonglong2`.
fn vector_type(name: &str) -> Option<(Type, usize)> {
    let lane = name.strip_suffix(['2', '3', '4'])?;
    let lanes = name[lane.len()..].parse().ok()?;
    let lane = lane.replace("longlong", "long long");
    let lane = lane.strip_prefix('u').map_or(lane.clone(), |rest| format!("unsigned {rest}"));
    Some((scalar_type(&lane)?, lanes))
}

pub fn plain_words(declared: &str) -> Vec<&str> {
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
        ["half" | "__half"] => return Some(Type::F16),
        ["nv_bfloat16" | "__nv_bfloat16"] => return Some(Type::Bf16),
        ["double"] => return Some(Type::F64),
        ["bool" | "uchar"] => return Some(Type::U8),
        ["ushort"] => return Some(Type::U16),
        ["uint"] => return Some(Type::U32),
        ["size_t" | "ulong" | "uintptr_t"] => return Some(Type::U64),
        [] if is_worded => 4,
        ["char"] => 1,
        ["short"] => 2,
        ["long"] => LONG_BYTES.load(Ordering::Relaxed),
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
        Type::F16 => "__half",
        Type::Bf16 => "__nv_bfloat16",
        Type::F32 => "float",
        Type::F64 => "double",
    }
}

#[cfg(test)]
mod tests {
    use super::{CppType, pointee, scalar_type};
    use crate::base::value::Type;

    #[test]
    fn parameters_are_classified() {
        let pointer = |element, lanes, is_const| CppType::Pointer { element, lanes, is_const };
        for (declared, wanted) in [
            ("unsigned int", CppType::Scalar(Type::U32)),
            ("float const* restrict", pointer(Some(Type::F32), 1, true)),
            ("int * const", pointer(Some(Type::I32), 1, false)),
            ("const ulonglong2 *", pointer(Some(Type::U64), 2, true)),
            ("uchar4*", pointer(Some(Type::U8), 4, false)),
            ("__nv_bfloat162*", pointer(Some(Type::Bf16), 2, false)),
            ("void*", pointer(None, 1, false)),
            ("Traits<float>::sum*", pointer(None, 1, false)),
            ("Point*", CppType::Other),
            ("float**", CppType::Other),
            ("float4", CppType::Other),
        ] {
            assert_eq!(CppType::of(declared), wanted, "{declared}");
        }
        assert_eq!(pointee("Point const*"), Some(("Point".to_owned(), true)));
        assert_eq!(pointee("Span<float*>"), None);
    }

    #[test]
    fn cpp_spellings_give_their_types() {
        for (name, ty) in [
            ("const float", Type::F32),
            ("unsigned", Type::U32),
            ("long long int", Type::I64),
            ("std::uint16_t", Type::U16),
            ("signed char", Type::I8),
            ("__nv_bfloat16", Type::Bf16),
        ] {
            assert_eq!(scalar_type(name), Some(ty), "{name}");
        }
        assert_eq!(scalar_type("float4"), None);
    }
}
