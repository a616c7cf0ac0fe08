#pragma once

#include <string>
#include <vector>

#include "sim/machine/launch.hpp"

namespace b200sim::machine {

/// A kernel from a few lines of PTX, for tests. The body may use the registers %r0-31, %d0-7 (64 bits) and %p0-7, and:
///   tid, cta    the thread's and the CTA's x index
///   out         the address of the output, 4096 words; `mine` is that of this thread's own word
///   smem        the address of 4096 bytes of dynamic shared memory
/// A thread that runs to the end stores %r0 in its own word.
class PtxKernel {
 public:
  explicit PtxKernel(const std::string& body, const std::string& declarations = {}, const std::string& attributes = {});

  LaunchResult run();
  /// Runs, expects it to finish, and returns each thread's word.
  std::vector<uint32_t> results();
  /// Runs, expects one finding, and returns "kind/code: message" with its labels and notes on further lines.
  std::string finding();

  uint32_t* output() { return out_; }

  Launch launch;  ///< one CTA of 32 threads, unless changed

 private:
  GlobalMemory memory_{1 << 30};
  Module module_;
  uint32_t* out_;
};

/// `value(0)`, `value(1)`, ...
template <typename Function>
std::vector<uint32_t> tabulate(uint32_t count, Function value) {
  std::vector<uint32_t> values(count);
  for (uint32_t index = 0; index < count; ++index) values[index] = value(index);
  return values;
}

}  // namespace b200sim::machine
