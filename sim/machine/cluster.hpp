#pragma once

#include <array>
#include <deque>
#include <memory>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

#include "sim/machine/engines/async_work.hpp"
#include "sim/machine/observer.hpp"
#include "sim/machine/warp.hpp"

namespace b200sim::machine {

class Cluster;

constexpr Dim3 unflatten(uint64_t index, Dim3 extent) {
  return {static_cast<uint32_t>(index % extent.x), static_cast<uint32_t>(index / extent.x % extent.y),
          static_cast<uint32_t>(index / extent.x / extent.y)};
}

struct NamedBarrier {
  uint32_t warps = 0;    ///< that have arrived
  uint32_t threads = 0;  ///< that it waits for; 0 for all
  uint32_t votes = 0;    ///< `bar.red`: the threads that took part,
  uint32_t ayes = 0;     ///< and those whose predicate was true
};

/// The 128 lanes of one column lie together, so that a warp's share of a column is a register.
struct alignas(64) TmemColumn : std::array<uint32_t, kTmemLanes> {};

struct Cta {
  Cluster* cluster = nullptr;
  uint32_t rank = 0;
  Dim3 index;
  std::vector<Warp> warps;
  std::vector<uint8_t> shared;  ///< indexed by offset
  uint64_t instructions = 0;

  std::array<NamedBarrier, kNamedBarriers> barriers{};
  std::vector<LaneMask> at_cluster_barrier;   ///< for each warp: arrived in the phase that is open
  std::array<uint32_t, 4> spare_registers{};  ///< a thread, in each quarter of the SM

  std::array<uint32_t, 32> wgmma_groups{};  ///< that each warp has committed

  std::vector<TmemColumn> tmem;
  uint32_t tmem_in_use = 0;  ///< a bit for every 32 columns
  bool may_allocate_tmem = true;
};

/// The state of the CTAs that run together, and the loop that runs them. One object serves cluster after cluster.
class Cluster final : public ClusterView {
 public:
  struct Outcome {
    LaunchResult::Outcome outcome = LaunchResult::Outcome::finished;
    std::string refusal;
    FindingList findings;
    std::string output;
    uint64_t instructions = 0;
  };

  Cluster(const Launch& launch, std::vector<std::unique_ptr<Observer>> observers);

  Outcome run(uint64_t index);

  const Launch& launch() const override { return launch_; }
  uint64_t index() const override { return index_; }
  Dim3 block_index(uint32_t cta) const override { return ctas[cta].index; }
  std::span<const uint8_t> shared_memory(uint32_t cta) const override { return ctas[cta].shared; }
  const MbarrierState* find_mbarrier(SharedAddress address) const override;
  std::vector<Wait> waits() const override;
  LaneMask live_lanes(uint32_t cta, uint32_t warp) const override { return ctas[cta].warps[warp].live; }
  std::string shared_name(SharedAddress address, uint32_t element_bytes = 0) const override;
  Location locate(const Site& site, std::string label) const override;
  void report(Finding finding) override;

  template <typename... Parameters, typename... Arguments>
  void notify(void (Observer::*event)(Parameters...), Arguments&&... arguments) {
    for (const auto& observer : observers_) ((*observer).*event)(arguments...);
  }
  void notify_instruction(const Site& site) {
    for (Observer* observer : instruction_observers_) observer->on_instruction(site);
  }
  bool watches_instructions() const { return !instruction_observers_.empty(); }
  void notify_access(const MemoryAccess& access);

  Warp& warp_at(const Site& site) { return ctas[site.cta].warps[site.warp]; }

  void park(const Wait& wait);
  /// Wakes the lanes that wait for this, and returns their waits. `cta` may be left open.
  std::vector<Wait> wake(Wait::Kind kind, std::optional<uint32_t> cta, uint32_t object);
  /// Wakes them, and has them execute their op again.
  void retry(Wait::Kind kind, uint32_t cta, uint32_t object = 0);
  /// Something happened that a waiting thread may be waiting for.
  void note_progress() { timeouts_ = 0; }
  /// In 0..bound-1, from the seed and the cluster's index.
  uint32_t random(uint32_t bound) { return random_() % bound; }
  void print(const std::string& text);

  std::vector<Cta> ctas;
  std::unordered_map<SharedAddress, MbarrierState> mbarriers;
  AsyncWork async{*this};
  const GlobalMemory::Allocation* recent_allocation = nullptr;

 private:
  void reset(uint64_t index);
  void reset(Warp& warp);
  /// False on a deadlock.
  bool run_to_end();
  void run_round();
  bool can_run() const;
  bool time_out_waits();

  const Launch& launch_;
  std::vector<std::unique_ptr<Observer>> observers_;
  std::vector<Observer*> instruction_observers_;
  std::vector<Observer*> global_access_observers_;
  std::vector<Warp*> warp_order_;
  std::vector<Wait> parked_;
  uint64_t index_ = 0;
  uint32_t timeouts_ = 0;
  std::mt19937_64 random_;
  Outcome outcome_;
};

inline Cluster& cluster_of(const Warp& warp) { return *warp.cta->cluster; }

}  // namespace b200sim::machine
