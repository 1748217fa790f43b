//! A kernel's parameters, from its mangled name, its source or, failing those, its PTX.

use super::candidate::Candidate;
use super::error::{Result, Unclear};
use super::names::{self, Words};
use super::variables::LiftedVariable;
use crate::base::cpp_types::{CppType, integer_type, pointee, scalar_type};
use crate::base::value::Type;
use crate::engine::ptx::op::Ty;
use crate::engine::ptx::{Facts, ParamUse};
use crate::reduction::launch::{Param, ParamKind};

/// A parameter as it is declared.
#[derive(Clone, Debug)]
pub struct Formal {
    /// With no role yet.
    pub param: Param,
    /// As written, for messages.
    pub declared: String,
    pub cpp: CppType,
    pub is_used: bool,
    /// What it stands in for.
    pub variable: Option<LiftedVariable>,
}

impl Formal {
    fn new(name: String, declared: &str, cpp: CppType, argument: usize) -> Formal {
        let (kind, ty) = match cpp {
            // Memory of unknown type is taken in wide units, until a run shows better.
            CppType::Pointer { element, .. } => (ParamKind::Array, element.unwrap_or(Type::U64)),
            CppType::Scalar(ty) => (ParamKind::Scalar, ty),
            CppType::Other => (ParamKind::Empty, Type::U64),
        };
        let param = Param::new(name, argument, kind, ty);
        Formal { param, declared: declared.to_owned(), cpp, is_used: true, variable: None }
    }

    pub fn words(&self) -> Words {
        // `in.data` is an input, but `m.width` is only a width.
        match self.param.name.rsplit_once('.') {
            Some((_, field)) if !self.is_array() => Words::of(field),
            _ => Words::of(&self.param.name),
        }
    }

    pub fn is_called(&self, list: &str) -> bool {
        self.words().has(list)
    }

    pub fn is_array(&self) -> bool {
        self.param.is_array()
    }

    pub fn is_const(&self) -> bool {
        matches!(self.cpp, CppType::Pointer { is_const: true, .. })
    }

    /// Whether the kernel only reads it, or the host fills it.
    pub fn is_supplied(&self) -> bool {
        self.is_const() || self.variable.as_ref().is_some_and(|variable| variable.is_set_by_host)
    }

    pub fn is_untyped(&self) -> bool {
        matches!(self.cpp, CppType::Pointer { element: None, .. })
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.cpp, CppType::Scalar(ty) if !ty.is_float()) && self.declared != "bool"
    }

    /// 4 for a `float4*`.
    pub fn lanes(&self) -> usize {
        if let CppType::Pointer { lanes, .. } = self.cpp { lanes } else { 1 }
    }
}

/// The parameters in order, then the fields of those that are structs. With an operation, an array
/// of structs is refused, since nothing says which field that would be about.
pub fn formals(candidate: &Candidate, facts: &Facts, has_op: bool) -> Result<Vec<Formal>> {
    let entry = candidate.kernel.entry();
    let own = entry.param_sizes.len() - candidate.variables.len();
    let mut formals = Vec::new();
    let mut all_fields = Vec::new();
    for (index, &size) in entry.param_sizes.iter().enumerate() {
        let variable = index.checked_sub(own).map(|at| candidate.variables[at].clone());
        let written = candidate.definition.and_then(|definition| definition.params.get(index));
        let demangled = entry.cpp_params.as_ref().and_then(|types| types.get(index));
        let name = variable.as_ref().map(|it| &it.name).or(written.and_then(|it| it.name.as_ref()));
        let name = name.cloned().unwrap_or_else(|| format!("arg{}", index + 1));
        let declared =
            variable.as_ref().map(|it| &it.pointer).or(demangled).or(written.map(|it| &it.ty));
        let usage = facts.params[index];
        let (declared, cpp) = match declared {
            Some(declared) => (declared.clone(), CppType::of(declared)),
            None => (format!("{size} bytes"), type_in_ptx(usage, size)),
        };
        let records = (cpp == CppType::Other && !has_op).then(|| records(&declared, candidate));
        let formal = Formal::new(name, &declared, records.flatten().unwrap_or(cpp), index);
        // One that is never loaded, or has one byte, is such as a lambda that captures nothing.
        if formal.cpp == CppType::Other && usage.is_used && size > 1 {
            let why =
                format!("`{}` is a `{declared}`, which the lab cannot make up", formal.param.name);
            let help = "pass numbers and pointers to them, alone or in a struct";
            all_fields
                .extend(fields(&formal, candidate, size).ok_or(Unclear::at_any_block(why, help))?);
        }
        formals.push(Formal { is_used: usage.is_used, variable, ..formal });
    }
    formals.extend(all_fields);
    for at in 1..formals.len() {
        let (begin, end) = (&formals[at - 1], &formals[at]);
        if end.is_array() && end.cpp == begin.cpp && end.is_called(names::END) {
            formals[at].param.kind = ParamKind::End;
        }
    }
    Ok(formals)
}

/// A struct of numbers and pointers, laid out as C does it, if that comes to its `size`.
fn fields(whole: &Formal, candidate: &Candidate, size: usize) -> Option<Vec<Formal>> {
    let mut fields = Vec::new();
    let mut end = 0usize;
    let mut widest = 1;
    let by_value = Some(&whole.declared).filter(|declared| pointee(declared).is_none())?;
    for field in candidate.file.source.fields(by_value)? {
        let cpp = CppType::of(&field.ty);
        let bytes = match cpp {
            CppType::Scalar(ty) => ty.size(),
            CppType::Pointer { .. } => 8,
            CppType::Other => return None,
        };
        let name = format!("{}.{}", whole.param.name, field.name?);
        let mut formal = Formal::new(name, &field.ty, cpp, whole.param.argument);
        formal.param.offset = end.next_multiple_of(bytes);
        end = formal.param.offset + bytes;
        widest = widest.max(bytes);
        fields.push(formal);
    }
    (end.next_multiple_of(widest) == size).then_some(fields)
}

/// An array of structs whose fields are all of one size, taken as vectors of numbers.
fn records(declared: &str, candidate: &Candidate) -> Option<CppType> {
    let (name, is_const) = pointee(declared)?;
    let fields = candidate.file.source.fields(&name)?;
    let types: Vec<Type> =
        fields.iter().map(|field| scalar_type(&field.ty)).collect::<Option<_>>()?;
    // Small integers are safe as indices, and as floats too.
    let element = types.iter().copied().min_by_key(|ty| ty.is_float())?;
    let vectors = CppType::Pointer { element: Some(element), lanes: types.len(), is_const };
    types.iter().all(|ty| ty.size() == element.size()).then_some(vectors)
}

/// PTX has no pointer type: eight bytes are a pointer unless the code treats them as a number.
fn type_in_ptx(usage: ParamUse, size: usize) -> CppType {
    match (size, usage.ty) {
        (_, Some(Ty::F16)) => CppType::Scalar(Type::F16),
        (_, Some(Ty::F32)) => CppType::Scalar(Type::F32),
        (_, Some(Ty::F64)) => CppType::Scalar(Type::F64),
        (8, _) if usage.is_address || !usage.is_number => {
            CppType::Pointer { element: None, lanes: 1, is_const: false }
        }
        (1, None) => CppType::Other,
        (1 | 2 | 4 | 8, _) => CppType::Scalar(integer_type(size, false)),
        _ => CppType::Other,
    }
}
