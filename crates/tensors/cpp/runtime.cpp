// Single-process parts of libtorch that tch does not bind.
#include <ATen/Context.h>
#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>
#include <ATen/autocast_mode.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/empty.h>

#include "guard.h"

namespace {

std::vector<at::Tensor> list(const at::Tensor* const* tensors, size_t count) {
  std::vector<at::Tensor> result;
  result.reserve(count);
  for (size_t i = 0; i < count; ++i) result.push_back(*tensors[i]);
  return result;
}

// cuDNN wants an RNN's weights in one buffer. Ours are apart, so it copies them, which costs little, and warns each time.
struct WithoutRnnWarning : c10::WarningHandler {
  void process(const c10::Warning& warning) override {
    if (warning.msg().find("RNN module weights are not part of single contiguous chunk") == std::string::npos) {
      c10::WarningHandler::process(warning);
    }
  }
};

}  // namespace

extern "C" {

// The mode belongs to each thread, so every thread of the pool sets it.
void auricle_flush_denormals() {
  at::globalContext().setFlushDenormal(true);
  at::parallel_for(0, at::get_num_threads(), 1, [](int64_t, int64_t) { at::globalContext().setFlushDenormal(true); });
}

// `at::parallel_for` is a template, and serial unless this file is built with libtorch's own OpenMP. An iterator's loop
// is compiled into libtorch, so it reaches the same threads from any compiler.
char* auricle_call_on_threads(size_t times, void (*call)(const void*), const void* closure) {
  return guarded([&] {
    const auto turns = at::empty({static_cast<int64_t>(times)}, at::kByte);
    const auto take = [&](char**, const int64_t*, int64_t count) {
      while (count--) call(closure);
    };
    at::TensorIteratorConfig().add_const_input(turns).build().for_each(take, /*grain_size=*/1);
  });
}

char* auricle_fused_adamw(const at::Tensor* const* parameters, const at::Tensor* const* gradients,
                          const at::Tensor* const* first, const at::Tensor* const* second, size_t count,
                          const at::Tensor* step, double rate, double beta1, double beta2, double decay, double epsilon) {
  return guarded([&] {
    at::NoGradGuard no_grad;
    at::_fused_adamw_(list(parameters, count), list(gradients, count), list(first, count), list(second, count), {},
                      std::vector<at::Tensor>(count, *step), rate, beta1, beta2, decay, epsilon, false, false);
  });
}

bool auricle_set_bf16_autocast(bool cuda, bool enabled) {
  const auto device = cuda ? at::kCUDA : at::kCPU;
  const bool before = at::autocast::is_autocast_enabled(device);
  at::autocast::set_autocast_dtype(device, at::kBFloat16);
  at::autocast::set_autocast_enabled(device, enabled);
  // All threads share one cache of cast weights. With it, their timing would decide how gradients are rounded.
  at::autocast::set_autocast_cache_enabled(false);
  return before;
}

bool auricle_disable_onednn() {
  const bool before = at::globalContext().userEnabledMkldnn();
  at::globalContext().setUserEnabledMkldnn(false);
  return before;
}

bool auricle_cuda_registered() {
  const auto op = c10::Dispatcher::singleton().findSchema({"aten::empty", "memory_format"});
  return op && op->hasKernelForDispatchKey(c10::DispatchKey::CUDA);
}

char* auricle_allow_tf32() {
  return guarded([] {
    at::globalContext().setAllowTF32CuBLAS(true);
    at::globalContext().setAllowTF32CuDNN(true);
  });
}

// The handler belongs to the calling thread.
void auricle_drop_rnn_warning() {
  static WithoutRnnWarning handler;
  c10::WarningUtils::set_warning_handler(&handler);
}

char* auricle_set_cuda_device(int index) {
  return guarded([&] { at::accelerator::setDeviceIndex(static_cast<c10::DeviceIndex>(index)); });
}

char* auricle_empty_cuda_cache() {
  return guarded([] { at::accelerator::emptyCache(); });
}
}
