#include <deque>
#include <map>
#include <nlohmann/json.hpp>

#include "sim/machine/footprint.hpp"
#include "sim/timing/tools.hpp"

namespace b200sim::timing {
namespace {

enum Counter : uint8_t {
  ctas,
  tma_loads,
  tma_load_bytes,
  tma_stores,
  tma_store_bytes,
  mmas,
  tmem_allocations,
  tmem_loads,
  tmem_columns_loaded,
  tmem_stores,
  tmem_columns_stored,
  mbarrier_waits,
  counter_count,
};

constexpr std::array<std::string_view, counter_count> kCounterNames{"ctas",
                                                                    "tma_loads",
                                                                    "tma_load_bytes",
                                                                    "tma_stores",
                                                                    "tma_store_bytes",
                                                                    "mmas",
                                                                    "tmem_allocations",
                                                                    "tmem_loads",
                                                                    "tmem_columns_loaded",
                                                                    "tmem_stores",
                                                                    "tmem_columns_stored",
                                                                    "mbarrier_waits"};

struct Tally {
  std::array<uint64_t, counter_count> counts{};
  std::vector<uint64_t> executions;  ///< for each op
};

class Counting final : public machine::Observer {
 public:
  Counting(const machine::Kernel& kernel, Tally& tally) : first_op_(kernel.ops.data()), tally_(tally) {
    tally.executions.resize(kernel.ops.size());
  }

  Interests interests() const override { return {.instructions = true}; }
  void on_cluster_begin(machine::ClusterView& view) override { tally_.counts[ctas] += view.launch().cluster().count(); }
  void on_instruction(const machine::Site& site) override { tally_.executions[site.op - first_op_] += site.lanes != 0; }
  void on_mbarrier_wait_success(const machine::MbarrierWait&) override { ++tally_.counts[mbarrier_waits]; }
  void on_mma_issue(const machine::Mma&) override { ++tally_.counts[mmas]; }
  void on_tmem_allocate(const machine::TmemAllocation&) override { ++tally_.counts[tmem_allocations]; }

  void on_copy_issue(const machine::BulkCopy& copy) override {
    const bool is_store = copy.direction == machine::BulkCopy::Direction::store;
    const uint64_t threads = std::popcount(copy.site.lanes);
    tally_.counts[is_store ? tma_stores : tma_loads] += threads;
    tally_.counts[is_store ? tma_store_bytes : tma_load_bytes] += threads * machine::CopyFootprint(copy).moved_bytes();
  }

  void on_tmem_access(const machine::TmemAccess& access) override {
    ++tally_.counts[access.is_store ? tmem_stores : tmem_loads];
    tally_.counts[access.is_store ? tmem_columns_stored : tmem_columns_loaded] += access.columns;
  }

 private:
  const machine::Op* first_op_;
  Tally& tally_;
};

class Counters final : public machine::Tool {
 public:
  std::vector<std::unique_ptr<machine::Observer>> make_observers(const machine::Launch& launch) override {
    std::vector<std::unique_ptr<machine::Observer>> observers;
    observers.push_back(std::make_unique<Counting>(*launch.kernel, tallies_.emplace_back()));
    return observers;
  }

  void end_launch(const machine::Launch& launch, machine::LaunchResult& result) override {
    std::array<uint64_t, counter_count> counts{};
    std::map<std::string, uint64_t> by_opcode;
    for (const Tally& tally : tallies_) {
      for (size_t i = 0; i < counts.size(); ++i) counts[i] += tally.counts[i];
      for (size_t op = 0; op < tally.executions.size(); ++op) {
        const ptx::Instruction* instruction = launch.kernel->ops[op].instruction;
        if (instruction && tally.executions[op] > 0)
          by_opcode[std::string(instruction->opcode)] += tally.executions[op];
      }
    }
    tallies_.clear();

    nlohmann::ordered_json json;
    for (size_t i = 0; i < counts.size(); ++i) json[kCounterNames[i]] = counts[i];
    json["instructions"] = by_opcode;
    result.json_sections["counters"] = json.dump();
  }

 private:
  std::deque<Tally> tallies_;  ///< one for each observer
};

}  // namespace

std::unique_ptr<machine::Tool> make_counters() { return std::make_unique<Counters>(); }

}  // namespace b200sim::timing
