// Which load a stored register was computed from, read off the kernel's code.
//
// In `p = exp2(s[5] * scale - row_max)` the nearest load is that of s[5], so p stands for that element. This costs
// nothing while the kernel runs. It gives up wherever lanes could have chosen between elements.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "sim/machine/kernel.hpp"

namespace b200sim::check::operands {

struct Lineage {
  enum class Kind : uint8_t {
    constant,  ///< no data goes into it
    unknown,
    global,       ///< `loads` has several if each of them writes the very register that is stored
    tmem,         ///< `loads` has one
    accumulator,  ///< of an MMA in registers
  };
  struct Load {
    const machine::Op* op = nullptr;
    uint32_t part = 0;  ///< which of its destinations

    auto operator<=>(const Load&) const = default;
  };

  Kind kind = Kind::constant;
  uint32_t distance = 0;  ///< in ops that compute
  std::vector<Load> loads;
};

/// All of a launch's clusters share one, and may ask at the same time.
class Lineages {
 public:
  explicit Lineages(const machine::Kernel& kernel) : kernel_(kernel) {}

  /// For each of a store's sources after its address.
  const std::vector<Lineage>& of_store(const machine::Op& store);

 private:
  Lineage of_use(uint32_t user, machine::Slot slot, uint32_t depth);
  Lineage of_result(uint32_t index, uint32_t part, uint32_t depth);
  std::vector<uint32_t> reaching_writers(uint32_t user, machine::Slot slot);

  const machine::Kernel& kernel_;
  std::mutex mutex_;
  std::vector<std::vector<uint32_t>> writers_;  // of each slot, in rising order
  std::map<std::pair<uint32_t, uint32_t>, Lineage> results_;
  std::unordered_map<const machine::Op*, std::vector<Lineage>> stores_;
};

}  // namespace b200sim::check::operands
