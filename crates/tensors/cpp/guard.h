// No exception may cross into Rust: every fallible entry point returns null, or a message from malloc.
#pragma once

#include <c10/util/Exception.h>

#include <cstring>
#include <exception>

template <typename Work>
char* guarded(Work work) noexcept {
  try {
    work();
    return nullptr;
  } catch (const c10::Error& error) {
    return strdup(error.what_without_backtrace());
  } catch (const std::exception& error) {
    return strdup(error.what());
  }
}
