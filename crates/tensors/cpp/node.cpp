// A node of the autograd graph whose backward pass is a Rust closure.
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>

#include "guard.h"

namespace {

using torch::autograd::variable_list;

// Takes the output's gradient and the node, and gives the inputs' by `auricle_give_gradient`. Returns as `guarded` does.
using Backward = char* (*)(void* closure, const at::Tensor* gradient, void* pass);

struct Pass {
  const torch::autograd::Node& node;
  variable_list gradients;
};

struct Closure : torch::autograd::Node {
  std::shared_ptr<void> closure;
  Backward backward;

  variable_list apply(variable_list&& gradients) override {
    TORCH_CHECK(closure, "a kernel's saved tensors were freed by an earlier backward pass");
    Pass pass{*this, variable_list(num_outputs())};
    if (!gradients[0].defined()) return pass.gradients;
    const std::unique_ptr<char, void (*)(void*)> error(backward(closure.get(), &gradients[0], &pass), free);
    TORCH_CHECK(!error, error.get());
    return pass.gradients;
  }

  void release_variables() override { closure.reset(); }
};

}  // namespace

extern "C" {

// Takes `closure` over, whether it succeeds or not.
char* auricle_attach_backward(const at::Tensor* output, const at::Tensor* const* inputs, size_t count, void* closure,
                              void (*drop)(void*), Backward backward) {
  return guarded([&] {
    std::shared_ptr<void> owned(closure, drop);
    variable_list list;
    for (size_t i = 0; i < count; ++i) list.push_back(*inputs[i]);
    if (!torch::autograd::compute_requires_grad(list)) return;
    const std::shared_ptr<Closure> node(new Closure, torch::autograd::deleteNode);
    node->closure = owned;
    node->backward = backward;
    node->set_next_edges(torch::autograd::collect_next_edges(list));
    torch::autograd::set_history(*output, node);
  });
}

bool auricle_gradient_wanted(const Pass* pass, size_t input) {
  return input < pass->gradients.size() && pass->node.task_should_compute_output(input);
}

void auricle_give_gradient(Pass* pass, size_t input, const at::Tensor* gradient) {
  if (auricle_gradient_wanted(pass, input)) pass->gradients[input] = *gradient;
}
}
