// lab check --op sum
// Parameters in structs, and an input given as a range.

typedef struct {
    int n;
    float *in, *out;
} Job;

template <class T>
class Span {
  public:
    __device__ size_t size() const { return size_; }
    __device__ T& operator[](size_t i) const { return data_[i]; }

  private:
    T* data_;
    size_t size_ = 0;
};

__global__ void from_a_struct(Job job) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < job.n) atomicAdd(job.out, job.in[i]);
}

__global__ void from_a_span(Span<const double> in, double* out) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < in.size()) atomicAdd(out, in[i]);
}

__global__ void from_a_range(const int* begin, const int* end, int* out) {
    int mine = 0;
    for (const int* at = begin + threadIdx.x; at < end; at += blockDim.x) mine += *at;
    atomicAdd(out, mine);
}
