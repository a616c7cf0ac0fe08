// The units of the SMs that one cluster runs on, and how long each kind of work takes in them.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "sim/machine/events.hpp"
#include "sim/timing/resources.hpp"

namespace b200sim::timing {

enum class Unit : uint8_t { tensor, mufu, fma, alu, fp64, issue, tmem, smem, tma, l2_port };
inline constexpr std::array<std::string_view, 10> kUnitNames{"tensor", "mufu", "fma",  "alu", "fp64",
                                                             "issue",  "tmem", "smem", "tma", "l2_port"};
using PerUnit = std::array<double, kUnitNames.size()>;

struct Scheduler {
  Port issue;
  std::array<Port, kPipes> pipes;
  Port tmem;
  Engine wgmma;
};

struct Sm {
  std::array<Scheduler, kSchedulers> schedulers;
  Port load_store;
  Banks banks;
  Port from_l2;
  Port to_l2;
  Engine tma;
  Engine tcgen05;

  /// Clocks, averaged over the schedulers for what they each have.
  PerUnit busy() const;
};

/// The course of some asynchronous work.
struct Course {
  Clock admitted = 0;  ///< its issuer goes on
  Clock begin = 0;
  Clock end = 0;  ///< its engine is free
  Clock complete = 0;
};

class SmGroup {
 public:
  SmGroup(const DeviceTable& table, uint32_t sms, Clock memory_latency)
      : table_(table), sms_(sms), memory_latency_(memory_latency) {}

  Sm& operator[](uint32_t cta) { return sms_[cta]; }
  /// Of the busiest SM, for each unit.
  PerUnit busy() const;

  // Each returns when the lanes have their data.
  Clock access_shared(uint32_t cta, Clock time, uint32_t passes);
  Clock load_global(uint32_t cta, Clock time, uint32_t bytes);
  /// Returns when the warp can go on.
  Clock store_global(uint32_t cta, Clock time, Clock clocks);

  Course copy(const machine::BulkCopy& copy, Clock time);
  Course multiply(const machine::Mma& mma, Scheduler& issuer, Clock time);
  Course copy_to_tmem(const machine::TmemCopy& copy, Clock time);

 private:
  Clock bank_passes_for(uint32_t bytes) const;
  Course run_in_tensor_pipe(Engine& engine, uint32_t first_cta, uint32_t ctas, Clock time, Clock clocks, Clock passes);

  const DeviceTable& table_;
  std::vector<Sm> sms_;
  Clock memory_latency_;
};

/// How long an MMA holds the tensor pipe when nothing competes for shared memory.
Clock mma_clocks(const machine::Mma& mma, const DeviceTable& table);

}  // namespace b200sim::timing
