// Proves that a cluster only spins: that it has come back to a state that it was in before.
//
// A warp whose registers repeat, or a cluster in which nothing can run, makes the cluster a suspect. A suspect runs
// in a fixed order, with nothing asynchronous pending and with its `try_wait`s timing out in every round. What it does
// next then depends only on its own state and on the global memory that it reads. So if its whole state repeats while
// that memory stays the same, it will repeat until someone else changes that memory.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "sim/machine/cta.hpp"
#include "sim/machine/events.hpp"

namespace b200sim::machine {

class SpinDetector {
 public:
  /// Forgets everything: the cluster has done something that a spin does not.
  void restart() {
    if (is_suspect_) drop_evidence();
    rounds_ = 0;
    next_sample_ = kFirstSample;
    sampled_warp_ = nullptr;
  }

  /// After a turn in which the warp polled, or that it used up.
  void sample(const Warp& warp);
  void suspect();
  bool is_suspect() const { return is_suspect_; }
  /// Returns the number of rounds since the last restart.
  uint64_t count_round() { return ++rounds_; }
  /// For a suspect, after each round. True if the state has repeated, with polls() as the reads in between.
  bool has_repeated(const std::vector<Cta>& ctas);

  /// Whether the two calls below are wanted.
  bool is_recording() const { return is_recording_; }
  /// Before the access takes effect.
  void record(const MemoryAccess& access, const PerLane<uint8_t*>& pointers);
  void record(const Wait& failed_test);

  std::span<const Wait> polls() const { return polls_; }
  bool depends_on_global_memory() const { return !watched_.empty(); }
  /// Safe only while no other cluster runs.
  bool has_global_memory_changed() const;

 private:
  static constexpr uint64_t kFirstSample = 2;

  struct Watched {
    uint32_t bytes = 0;
    std::array<uint8_t, 32> value{};
  };

  void drop_evidence();
  bool is_sample_due();

  uint64_t rounds_ = 0;
  uint64_t next_sample_ = kFirstSample;
  const Warp* sampled_warp_ = nullptr;
  PerLane<uint32_t> sampled_pc_{};
  std::vector<SlotValues> sampled_registers_;

  bool is_suspect_ = false;
  bool is_recording_ = false;
  std::vector<Cta> snapshot_;
  std::map<const uint8_t*, Watched> watched_;  ///< the global memory touched since the snapshot, as it was then
  std::vector<Wait> polls_;
};

}  // namespace b200sim::machine
