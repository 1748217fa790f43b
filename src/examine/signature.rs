//! A kernel's parameters, from its mangled name, its source or, failing those, its PTX.

use std::ffi::c_long;

use regex::Regex;

use super::Role;
use super::names::Words;
use super::plan::Extent;
use super::subject::Candidate;
use super::variables::Variable;
use crate::labs::Op;
use crate::value::Type;

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    /// As written, for messages.
    pub declared: String,
    pub kind: Kind,
    /// Which of the launch's arguments holds it, and at which byte.
    pub argument: usize,
    pub offset: usize,
    /// What it stands in for.
    pub variable: Option<Variable>,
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
    /// A pointer just past the elements of the parameter before it.
    End,
    /// A class with no data, such as a functor, or one whose fields are listed apart.
    Empty,
    /// A class with data, or a pointer to one.
    Opaque,
}

impl Param {
    fn new(name: String, declared: &str, size: usize, argument: usize) -> Param {
        Param {
            name,
            declared: declared.to_owned(),
            kind: kind(declared, size),
            argument,
            offset: 0,
            variable: None,
            role: None,
            extent: Extent::default(),
        }
    }

    /// Whether it is a variable that host code may have filled.
    pub fn is_set_by_host(&self) -> bool {
        self.variable.as_ref().is_some_and(|variable| variable.is_set_by_host)
    }

    pub fn words(&self) -> Words {
        // `in.data` is an input, but `m.width` is only a width.
        let own = self.name.rsplit('.').next().filter(|_| !self.is_pointer());
        Words::of(own.unwrap_or(&self.name))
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

/// The parameters in order, then the fields of those that are structs. `code` is the kernel's PTX.
pub fn params(candidate: &Candidate, op: Option<Op>, code: &str) -> Vec<Param> {
    let (entry, definition) = (candidate.kernel.entry(), candidate.definition);
    let own = entry.param_sizes.len() - candidate.variables.len();
    let param = |(index, &size): (usize, &usize)| {
        if let Some(variable) = index.checked_sub(own).map(|at| &candidate.variables[at]) {
            let param = Param::new(variable.name.clone(), &variable.pointer, size, index);
            return Param { variable: Some(variable.clone()), ..param };
        }
        let written = definition.and_then(|definition| definition.params.get(index));
        let demangled = entry.cpp_params.as_ref().and_then(|types| types.get(index));
        let name = written.and_then(|written| written.name.clone());
        let name = name.unwrap_or_else(|| format!("arg{}", index + 1));
        let symbol = format!("{}_param_{index}", entry.symbol);
        let param = match demangled.or(written.map(|written| &written.ty)) {
            Some(declared) => Param::new(name, declared, size, index),
            None => Param {
                kind: kind_in_ptx(&symbol, size, code),
                ..Param::new(name, &format!("{size} bytes"), size, index)
            },
        };
        // Declared and never loaded, as a lambda that captures nothing is.
        let is_idle = param.kind == Kind::Opaque && code.matches(&symbol).count() <= 1;
        if is_idle { Param { kind: Kind::Empty, ..param } } else { param }
    };
    let mut params: Vec<Param> = entry.param_sizes.iter().enumerate().map(param).collect();
    for at in 0..own {
        if let Some(fields) = fields(&params[at], candidate, entry.param_sizes[at]) {
            params[at].kind = Kind::Empty;
            params.extend(fields);
        } else if let Some(kind) = records(&params[at], candidate).filter(|_| op.is_none()) {
            params[at].kind = kind;
        }
    }
    for at in 1..params.len() {
        let [before, param] = [&params[at - 1], &params[at]];
        if param.is_pointer() && param.kind == before.kind && is_range(before, param) {
            params[at].kind = Kind::End;
        }
    }
    params
}

fn is_range(begin: &Param, end: &Param) -> bool {
    end.words().has("end") || (end.words().has("last") && begin.words().has("first"))
}

/// A struct of numbers and pointers, laid out as C does it, if that comes to its `size`.
fn fields(whole: &Param, candidate: &Candidate, size: usize) -> Option<Vec<Param>> {
    if whole.kind != Kind::Opaque || whole.declared.ends_with('*') {
        return None;
    }
    let (mut fields, mut end, mut widest) = (Vec::new(), 0usize, 1);
    for field in candidate.subject.program.fields(&whole.declared)? {
        let bytes = if field.ty.contains('*') { 8 } else { scalar_type(&field.ty)?.size() };
        let name = format!("{}.{}", whole.name, field.name?);
        let offset = end.next_multiple_of(bytes);
        fields.push(Param { offset, ..Param::new(name, &field.ty, bytes, whole.argument) });
        (end, widest) = (offset + bytes, widest.max(bytes));
    }
    (end.next_multiple_of(widest) == size).then_some(fields)
}

/// An array of structs whose fields are all of one size, taken as vectors of numbers. Nothing says
/// which field an operation would be about.
fn records(array: &Param, candidate: &Candidate) -> Option<Kind> {
    let pointee = array.declared.strip_suffix('*').filter(|_| array.kind == Kind::Opaque)?;
    let fields = candidate.subject.program.fields(&plain_words(pointee).join(" "))?;
    let types: Vec<Type> =
        fields.iter().map(|field| scalar_type(&field.ty)).collect::<Option<_>>()?;
    // Small integers are safe as indices, and as floats too.
    let element = types.iter().copied().min_by_key(|ty| ty.is_float())?;
    let kind =
        Kind::Pointer { element: Some(element), lanes: types.len(), is_const: is_const(pointee) };
    types.iter().all(|ty| ty.size() == element.size()).then_some(kind)
}

fn is_const(pointee: &str) -> bool {
    pointee.split_whitespace().any(|word| word == "const")
}

fn kind(declared: &str, size: usize) -> Kind {
    let Some((pointee, _)) = declared.rsplit_once('*') else {
        return match scalar_type(declared) {
            Some(ty) => Kind::Scalar(ty),
            None if size == 1 => Kind::Empty,
            None => Kind::Opaque,
        };
    };
    let is_const = is_const(pointee);
    let bare = plain_words(pointee).join(" ");
    let vector = || {
        let lanes = ["2", "3", "4"].into_iter().find(|digit| bare.ends_with(digit))?;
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
        Type::F16 => "__half",
        Type::Bf16 => "__nv_bfloat16",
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
    if bytes == 2 && uses(r"\.f16\b".into()) {
        return Type::F16;
    }
    let is_unsigned = match bytes {
        1 | 2 => !uses(format!(r"\.s{bits}\b")),
        _ => uses(format!(r"\b(max|min)\.u{bits}")) && !uses(format!(r"\b(max|min)\.s{bits}")),
    };
    integer_type(bytes, is_unsigned)
}
