#include "sim/machine/engines/async_work.hpp"

#include <algorithm>

#include "sim/machine/cluster.hpp"
#include "sim/machine/engines/copy_engine.hpp"
#include "sim/machine/footprint.hpp"
#include "sim/machine/mbarrier_unit.hpp"

namespace b200sim::machine {
namespace {

/// Rounds after which work completes even though warps keep running; they may be polling for it.
constexpr uint64_t kLatestRound = 32;
constexpr size_t kLongestQueue = 4096;

void perform_commit(Cluster& cluster, const Commit& commit) {
  cluster.notify(&Observer::on_commit_perform, commit);
  MbarrierUpdate arrival{
      .site = commit.site, .async = commit.id, .address = commit.barrier, .arrivals = 1, .scope = Scope::cluster};
  if (commit.multicast == 0) update_mbarrier(cluster, arrival);
  for (const uint32_t cta : each_lane(commit.multicast)) {
    arrival.address = shared_address(cta, offset_of(commit.barrier));
    update_mbarrier(cluster, arrival);
  }
}

}  // namespace

void AsyncWork::reset() {
  issued_ = round_ = 0;
  copies_.clear();
  tensor_queues_.assign(cluster_.ctas.size(), {});
}

uint64_t AsyncWork::due_round() {
  return round_ + (cluster_.launch().options.seed == 0 ? kLatestRound : 1 + cluster_.random(8));
}

void AsyncWork::issue(BulkCopy copy) {
  copy.id = next_id();
  cluster_.note_progress();
  cluster_.notify(&Observer::on_copy_issue, copy);
  copies_.push_back({copy, due_round(), cluster_.warp_at(copy.site).bulk_groups[first_lane(copy.site.lanes)]});
}

template <typename Work>
void AsyncWork::enqueue(const Work& work) {
  TensorQueue& queue = tensor_queues_[work.site.cta];
  if (queue.work.size() >= kLongestQueue) perform_through_commit(queue);
  queue.work.emplace_back(work);
  cluster_.note_progress();
}

void AsyncWork::issue(Mma mma) {
  mma.id = next_id();
  cluster_.notify(&Observer::on_mma_issue, mma);
  enqueue(mma);
}

void AsyncWork::issue(TmemCopy copy) {
  copy.id = next_id();
  cluster_.notify(&Observer::on_tmem_copy_issue, copy);
  enqueue(copy);
}

void AsyncWork::issue(Commit commit) {
  commit.id = next_id();
  cluster_.notify(&Observer::on_commit_issue, commit);
  enqueue(commit);
  tensor_queues_[commit.site.cta].commits_due.push_back(due_round());
}

void AsyncWork::perform_copy(size_t position) {
  const BulkCopy copy = copies_[position].copy;
  copies_.erase(copies_.begin() + position);
  if (!cluster_.postpone(copy)) perform(copy);
}

void AsyncWork::perform(const BulkCopy& copy) {
  cluster_.notify(&Observer::on_copy_perform, copy);
  move_bytes(cluster_, copy);
  if (!copy.barrier) return;
  update_mbarrier(cluster_, {.site = copy.site,
                             .async = copy.id,
                             .address = *copy.barrier,
                             .completed_bytes = CopyFootprint(copy).moved_bytes(),
                             .scope = Scope::cluster});
}

void AsyncWork::perform_through_commit(TensorQueue& queue) {
  while (!queue.work.empty()) {
    batch_.clear();
    while (const Mma* mma = queue.work.empty() ? nullptr : std::get_if<Mma>(&queue.work.front())) {
      if (!batch_.empty() && (batch_.size() == kLongestProduct || !continues_product(batch_.front(), *mma))) break;
      cluster_.notify(&Observer::on_mma_perform, *mma);
      batch_.push_back(*mma);
      queue.work.pop_front();
    }
    if (!batch_.empty()) {
      tensor_core.multiply(cluster_, batch_);
      continue;
    }
    const auto work = queue.work.front();
    queue.work.pop_front();
    if (const Commit* commit = std::get_if<Commit>(&work)) {
      queue.commits_due.pop_front();
      perform_commit(cluster_, *commit);
      return;
    }
    cluster_.notify(&Observer::on_tmem_copy_perform, std::get<TmemCopy>(work));
    copy_to_tmem(cluster_, std::get<TmemCopy>(work));
  }
}

void AsyncWork::end_round() {
  for (size_t position = 0; position < copies_.size();) {
    if (copies_[position].due <= round_) {
      perform_copy(position);
    } else if (cluster_.launch().options.seed == 0) {
      break;  // they fall due in order
    } else {
      ++position;
    }
  }
  for (TensorQueue& queue : tensor_queues_) {
    if (!queue.commits_due.empty() && queue.commits_due.front() <= round_) perform_through_commit(queue);
  }
  ++round_;
}

bool AsyncWork::perform_next() {
  const bool is_seeded = cluster_.launch().options.seed != 0;
  const auto first_id = [](const TensorQueue& queue) {
    return std::visit([](const auto& work) { return work.id; }, queue.work.front());
  };
  TensorQueue* chosen = nullptr;
  for (TensorQueue& queue : tensor_queues_) {
    if (queue.commits_due.empty()) continue;
    if (chosen == nullptr || (is_seeded ? cluster_.random(2) == 0 : first_id(queue) < first_id(*chosen)))
      chosen = &queue;
  }
  if (!copies_.empty() &&
      (chosen == nullptr || (is_seeded ? cluster_.random(2) == 0 : copies_.front().copy.id < first_id(*chosen)))) {
    perform_copy(is_seeded ? cluster_.random(copies_.size()) : 0);
    return true;
  }
  for (TensorQueue& queue : tensor_queues_) {
    if (chosen == nullptr && !queue.work.empty()) chosen = &queue;
  }
  if (chosen != nullptr) perform_through_commit(*chosen);
  return chosen != nullptr;
}

void AsyncWork::finish_bulk_groups(const GroupWait& wait) {
  const Warp& warp = cluster_.warp_at(wait.site);
  for (size_t position = 0; position < copies_.size();) {
    const PendingCopy& pending = copies_[position];
    const Site& issuer = pending.copy.site;
    const bool is_own = !pending.copy.barrier && issuer.cta == wait.site.cta && issuer.warp == wait.site.warp;
    bool is_awaited = false;
    for (const uint32_t lane : each_lane(is_own ? issuer.lanes & wait.site.lanes : 0))
      is_awaited |= uint64_t{pending.group} + wait.may_stay_pending < warp.bulk_groups[lane];
    if (is_awaited) {
      perform_copy(position);
    } else {
      ++position;
    }
  }
}

}  // namespace b200sim::machine
