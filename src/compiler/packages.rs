//! Where the headers that CUDA programs often include come from.

use crate::base::setting::IN_A_PAGE;

/// The start of a header's name, and the package on PyPI that has it.
const NVIDIA_PACKAGES: [(&str, &str); 11] = [
    ("cublas", "nvidia-cublas"),
    ("curand", "nvidia-curand"),
    ("cufft", "nvidia-cufft"),
    ("cusparse", "nvidia-cusparse"),
    ("cusolver", "nvidia-cusolver"),
    ("cudnn", "nvidia-cudnn-cu13"),
    ("nccl", "nvidia-nccl-cu13"),
    ("nvrtc", "nvidia-cuda-nvrtc"),
    ("nvtx3/", "nvidia-nvtx"),
    ("nvml", "nvidia-nvml-dev"),
    ("cuda_profiler_api", "nvidia-cuda-profiler-api"),
];

/// The start of a header's name, its home, and the folder there to name with `-I`.
const OTHER_HOMES: [(&[&str], &str, &str); 8] = [
    (&["helper_"], "NVIDIA's cuda-samples repository", "its `Common` folder"),
    (&["cutlass/", "cute/"], "NVIDIA's cutlass repository", "its `include` folder"),
    (
        &["torch/", "ATen/", "c10/"],
        "PyTorch (`pip install torch`)",
        "each folder of `torch.utils.cpp_extension.include_paths()`",
    ),
    (&["pybind11/"], "pybind11 (`pip install pybind11`)", "`pybind11.get_include()`"),
    (&["Python.h"], "Python (`sudo apt install python3-dev`)", "its folder"),
    (&["mpi.h"], "MPI (`sudo apt install libopenmpi-dev`)", "its folder"),
    (&["opencv"], "OpenCV (`sudo apt install libopencv-dev`)", "/usr/include/opencv4"),
    (&["GL/"], "OpenGL (`sudo apt install freeglut3-dev`)", "its folder"),
];

/// The start of the name of a header that nvcc has and clang lacks, what it is for, and what a line
/// that uses it holds, in lower case.
const NVCC_HEADERS: [(&str, &str, &[&str]); 11] = [
    ("cub/", "CUB", &["cub"]),
    ("cooperative_groups", "cooperative groups", &["cooperative_groups"]),
    ("thrust/", "Thrust", &["thrust"]),
    ("cuda/", "most of libcu++", &["cuda"]),
    ("mma.h", "tensor cores", &["nvcuda", "half"]),
    ("cuda_awbarrier", "barrier objects", &["nvcuda", "barrier"]),
    ("cuda_pipeline", "pipelines", &["nvcuda", "pipeline"]),
    ("cuda_fp", "these narrow floats", &["nv_", "half"]),
    ("cuda_occupancy", "this part of CUDA", &["occ"]),
    ("cuComplex.h", "this part of CUDA", &["complex", "cuc"]),
    ("omp.h", "OpenMP", &["omp_"]),
];

pub(super) const USE_NVCC: &str = if IN_A_PAGE {
    "check this file in a terminal, with nvcc"
} else {
    "run `lab setup --compiler nvcc` (Linux and Windows)"
};

/// The way to a header that clang lacks, if nvcc has it.
pub(super) fn from_nvcc(header: &str) -> Option<String> {
    let (_, what, _) = NVCC_HEADERS.iter().find(|(start, ..)| header.starts_with(start))?;
    Some(format!("only nvcc has {what}: {USE_NVCC}"))
}

/// Whether some code may use such a header, or the parts of `std` that it brings.
pub(super) fn may_use(code: &str, header: &str) -> bool {
    let known = NVCC_HEADERS.iter().filter(|(start, ..)| header.starts_with(start));
    let mut signs = known.flat_map(|(.., signs)| *signs).chain(&["std"]);
    let code = code.to_lowercase();
    signs.any(|sign| code.contains(sign))
}

/// How to get a header that the compiler could not find.
pub(super) fn advice(header: &str) -> String {
    if IN_A_PAGE {
        return "this page has no such header: paste in what the kernel needs from it".to_owned();
    }
    if let Some((_, package)) = NVIDIA_PACKAGES.iter().find(|(start, _)| header.starts_with(start))
    {
        return format!(
            "it comes with the full CUDA Toolkit, or from `pip install {package}`: name its \
             `include` folder with -I"
        );
    }
    let mut homes = OTHER_HOMES.iter();
    match homes.find(|(starts, ..)| starts.iter().any(|start| header.starts_with(start))) {
        Some((_, home, folder)) => format!("it comes with {home}: name {folder} with -I"),
        None => "name the header's folder with -I".to_owned(),
    }
}
