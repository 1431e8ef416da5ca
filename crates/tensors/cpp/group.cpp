// c10d: a TCP store for ranks to meet at, and collectives over Gloo or NCCL.
#include <c10/util/Logging.h>

#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "guard.h"

using Store = c10::intrusive_ptr<c10d::Store>;
using Backend = c10::intrusive_ptr<c10d::Backend>;
// The type of `auricle_make_nccl` in nccl.cpp.
using MakeNccl = void (*)(const Store&, int, int, std::chrono::milliseconds, Backend&);

struct Group {
  Store store;
  Backend host;
  Backend device;
  std::chrono::milliseconds timeout;
};

extern "C" {

char* auricle_group_join(const char* host, uint16_t port, int listener, const char* prefix, int rank, int size,
                         int64_t timeout_ms, bool loopback, Group** joined) {
  return guarded([&] {
    // c10d logs a stack trace beside each error that it also throws.
    if (!getenv("TORCH_CPP_LOG_LEVEL")) FLAGS_caffe2_log_level = 3;
    const std::chrono::milliseconds timeout(timeout_ms);
    c10d::TCPStoreOptions meeting;
    meeting.port = port;
    meeting.isServer = listener >= 0;
    meeting.waitWorkers = false;
    meeting.timeout = timeout;
    if (listener >= 0) meeting.masterListenFd = listener;
    auto group = std::make_unique<Group>();
    group->store = c10::make_intrusive<c10d::PrefixStore>(prefix, c10::make_intrusive<c10d::TCPStore>(host, meeting));

    using Gloo = c10d::ProcessGroupGloo;
    auto options = loopback ? Gloo::Options::create(timeout) : Gloo::Options::create_default(timeout);
    if (loopback) options->devices.push_back(Gloo::createDeviceForHostname("127.0.0.1"));
    group->host = c10::make_intrusive<Gloo>(group->store, rank, size, options);
    group->timeout = timeout;
    *joined = group.release();
  });
}

char* auricle_group_add_nccl(Group* group, MakeNccl make_nccl) {
  return guarded([&] {
    const auto store = c10::make_intrusive<c10d::PrefixStore>("nccl", group->store);
    // NCCL's watchdog ends the process with nothing saved, so the wait in `auricle_group_sum` must give up before it.
    make_nccl(store, group->host->getRank(), group->host->getSize(), 2 * group->timeout, group->device);
  });
}

char* auricle_group_sum(Group* group, const at::Tensor* tensor) {
  return guarded([&] {
    std::vector<at::Tensor> tensors{*tensor};
    if (tensor->is_cuda() && group->device) {
      // With no time-out, NCCL's wait would only order the streams.
      group->device->allreduce(tensors)->wait(group->timeout);
    } else {
      group->host->allreduce(tensors)->wait();
    }
  });
}

char* auricle_group_broadcast(Group* group, const at::Tensor* tensor) {
  return guarded([&] {
    std::vector<at::Tensor> tensors{*tensor};
    group->host->broadcast(tensors)->wait();
  });
}

char* auricle_group_leave(Group* group, bool together) {
  return guarded([&] {
    // NCCL's orderly shutdown is a collective, which hangs unless every rank is leaving.
    if (group->device) together ? group->device->shutdown() : group->device->abort();
    delete group;
  });
}
}
