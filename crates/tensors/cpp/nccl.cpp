// ProcessGroupNCCL lives in libtorch_cuda.so, which no binary links: they must start where CUDA's libraries are absent.
// So this file is a shared object of its own, carried inside the binary and loaded after libtorch_cuda.so.
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

extern "C" void auricle_make_nccl(const c10::intrusive_ptr<c10d::Store>& store, int rank, int size,
                                  std::chrono::milliseconds timeout, c10::intrusive_ptr<c10d::Backend>& made) {
  auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = timeout;
  made = c10::make_intrusive<c10d::ProcessGroupNCCL>(store, rank, size, options);
}
