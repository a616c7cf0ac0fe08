#include "sim/check/global/global_accesses.hpp"

#include <cstring>

#include "sim/check/order/async_groups.hpp"
#include "sim/check/order/practices.hpp"
#include "sim/machine/footprint.hpp"

namespace b200sim::check {

GlobalAccesses::GlobalAccesses(const machine::Launch& launch, const Ordering& order, Flags& flags, GridRaces& grid,
                               Reporter& reporter)
    : launch_(launch),
      order_(order),
      flags_(flags),
      grid_(grid),
      through_grid_(grid.order()),
      reporter_(reporter),
      shadow_(*this, launch.cluster().count() == 1 ? Scope::cta : Scope::cluster) {}

void GlobalAccesses::begin_cluster(const machine::ClusterView& view) {
  logger_.reset(order_.warp_count());
  logger_.log().cluster = view.index();
  for (uint32_t cta = 0; cta < launch_.cluster().count(); ++cta) logger_.log().blocks.push_back(view.block_index(cta));
  shadow_.clear();
  uses_.clear();
  recent_allocation_ = nullptr;
  waited_ctas_ = triggered_ctas_ = 0;
}

void GlobalAccesses::end_cluster() {
  for (const DiscardedLoads::Race& race : discarded_loads_.take(logger_.log())) {
    const Level level = race.is_discarded ? level_of(Practice::discarded_load) : Level::error;
    report(GlobalConflict(race.overlap), {Code::global_race, level, {Missing::signal}}, *this);
  }
  logger_.log().pasts = flags_.take_pasts();
  grid_.add(std::move(logger_.log()));
}

void GlobalAccesses::dependency_wait(const Site& site) { waited_ctas_ |= 1U << site.cta; }

void GlobalAccesses::launch_dependents(const Site& site) {
  AccessLog& log = logger_.log();
  log.triggers = true;
  log.waits_before_trigger |= (waited_ctas_ & ~triggered_ctas_ & 1U << site.cta) != 0;
  triggered_ctas_ |= 1U << site.cta;
}

const machine::GlobalMemory::Allocation* GlobalAccesses::allocation_at(uint64_t address) {
  if (recent_allocation_ == nullptr || !recent_allocation_->contains(address, 1))
    recent_allocation_ = launch_.memory->find(address);
  return recent_allocation_;
}

AccessRecord GlobalAccesses::start_record(const Access& access, uint64_t allocation, uint64_t base) {
  runs_.clear();
  return {.access = access,
          .past = flags_.past(access.site),
          .allocation = allocation,
          .base = base,
          .before_wait = waited_ctas_ == 0,
          .after_trigger = (triggered_ctas_ >> access.site.cta & 1) != 0};
}

void GlobalAccesses::access_by_lanes(const machine::MemoryAccess& event, const Access& access) {
  const auto start = [&](uint64_t allocation, uint64_t base) {
    AccessRecord record = start_record(access, allocation, base);
    record.lane_bytes = event.bytes;
    record.scope = event.scope;
    record.is_store = event.stored != nullptr;
    return record;
  };
  event_ = &event;
  if (const machine::AddressRange& range = event.range; range.is_one_run()) {
    AccessRecord record = start(range.allocation, range.begin);
    if (record.is_store) {
      const uint8_t* stored = event.stored + machine::first_lane(event.site.lanes) * event.bytes;
      record.checksum = checksum_of(range.begin, stored, range.bytes, event.bytes);
    }
    const ByteRun run{0, range.bytes, event.site.lanes};
    add(record, {&run, 1});
    event_ = nullptr;
    return;
  }
  const auto& addresses = *event.addresses;
  // A record has one allocation, and so one pass of this loop.
  for (LaneMask rest = event.site.lanes; rest != 0;) {
    const uint64_t base = addresses[machine::first_lane(rest)];
    const auto* allocation = allocation_at(base);
    if (allocation == nullptr) break;
    AccessRecord record = start(allocation->address, base);
    record.access.site.lanes = 0;
    ByteRun run;
    bool is_broadcast = false;
    for (const uint32_t lane : machine::each_lane(rest)) {
      if (addresses[lane] - allocation->address >= allocation->bytes) continue;
      const auto offset = static_cast<int64_t>(addresses[lane] - base);
      if (offset == run.offset && run.bytes == event.bytes) {
        is_broadcast = true;
      } else if (offset == run.offset + run.bytes && !is_broadcast) {
        run.bytes += event.bytes;
      } else {
        runs_.push_back(std::exchange(run, {offset, event.bytes, 0}));
        is_broadcast = false;
      }
      run.lanes |= machine::lane_bit(lane);
      record.access.site.lanes |= machine::lane_bit(lane);
      if (record.is_store && !is_broadcast)
        record.checksum += checksum_of(addresses[lane], event.stored + lane * event.bytes, event.bytes, event.bytes);
    }
    runs_.push_back(run);
    rest &= ~record.access.site.lanes;
    add(record, runs_);
  }
  event_ = nullptr;
}

uint64_t GlobalAccesses::checksum_of_copy(const machine::BulkCopy& copy) const {
  const std::span<const uint8_t> shared = reporter_.view().shared_memory(machine::cta_of(copy.shared));
  uint64_t sum = 0;
  machine::CopyFootprint(copy).for_each_row([&](const machine::CopyFootprint::Row& row) {
    for (uint32_t at = 0; at + layout::kChunkBytes <= row.global_bytes; at += layout::kChunkBytes) {
      const uint32_t offset = layout::swizzled(copy.swizzle(), machine::offset_of(row.shared) + row.skipped_bytes + at);
      sum += checksum_of(row.global + at, &shared[offset], layout::kChunkBytes, 0);
    }
  });
  return sum;
}

void GlobalAccesses::copy(const machine::BulkCopy& copy, Access access) {
  const bool stores = copy.direction == machine::BulkCopy::Direction::store;
  access.writes = access.is_strong = false;
  // Each destination of a multicast completes on a barrier of its own, and any of them shows that the source was read.
  if (copy.multicast != 0) access.done = access.issued();
  if (const auto* allocation = copy.map ? allocation_at(copy.map_address) : nullptr) {
    AccessRecord record = start_record(access, allocation->address, copy.map_address);
    record.reads_map = true;
    runs_.push_back({0, layout::kTensorMapBytes, access.site.lanes});
    add(record, runs_);
  }

  if (stores) {
    access.writes = true;
    access.is_strong = copy.reduction != machine::BulkCopy::Reduction::none;
    access.done = AsyncGroups::written_out(access);
  }
  std::optional<AccessRecord> record;
  const auto finish = [&] {
    if (!record) return;
    record->is_store = stores && !access.is_strong;
    if (record->is_store) record->checksum = checksum_of_copy(copy);
    add(*record, runs_);
  };
  machine::CopyFootprint(copy).for_each_global_range([&](uint64_t address, uint64_t bytes) {
    const auto* allocation = allocation_at(address);
    if (allocation == nullptr || !allocation->contains(address, bytes)) return;
    if (!record || record->allocation != allocation->address) {
      finish();
      record = start_record(access, allocation->address, address);
    }
    runs_.push_back({static_cast<int64_t>(address - record->base), static_cast<uint32_t>(bytes), access.site.lanes});
  });
  finish();
}

void GlobalAccesses::add(const AccessRecord& record, std::span<const ByteRun> runs) {
  auto use = std::ranges::find(uses_, record.allocation, &AllocationUse::start);
  if (use == uses_.end()) use = uses_.insert(use, {record.allocation});
  const bool was_followed = use->may_have_races();
  use->is_written |= record.access.writes;
  use->has_weak_access |= !shadow_.is_strong(record);
  const std::vector<AccessRecord>& records = logger_.log().records;
  if (use->may_have_races() && !was_followed) {
    for (uint32_t index = 0; index < records.size(); ++index) {
      if (records[index].allocation == record.allocation) remember(index, records[index].first_distinct_repeat());
    }
  }
  const uint32_t index = logger_.add(record, runs);
  if (use->may_have_races()) remember(index, records[index].count - 1);
}

void GlobalAccesses::remember(uint32_t index, uint32_t first_repeat) {
  const AccessLog& log = logger_.log();
  const AccessRecord& record = log.records[index];
  for (uint32_t repeat = first_repeat; repeat < record.count; ++repeat) {
    for (uint32_t run = record.first_run; run < record.first_run + record.run_count; ++run) {
      const LoggedRun logged{&log, index, repeat, run};
      for_each_line(logged.address(), log.runs[run].bytes,
                    [&](uint64_t line, ByteMask bytes) { shadow_.touch(logged, line, bytes); });
    }
  }
}

MissingEdge GlobalAccesses::missing_edge(const GridAccess& earlier, const GlobalConflict& conflict) {
  return order_.missing_edge(earlier.access, conflict.later.access);
}

bool GlobalAccesses::is_fenced(ClockKind kind, const GlobalConflict& conflict) {
  return order_.is_partly_fenced(kind, conflict.earlier.access, conflict.later.access.warp);
}

bool GlobalAccesses::is_released_in_each_lane(const GlobalConflict& conflict) {
  return order_.unfenced_lanes(ClockKind::gpu_released, conflict.earlier.access, conflict.later.access.warp) == 0;
}

bool GlobalAccesses::was_observed(const GlobalConflict& conflict) {
  return flags_.was_observed(ptx::Space::global, conflict.overlap.address());
}

std::pair<Relation*, MissingEdge> GlobalAccesses::relate(const GlobalConflict& conflict) {
  const MissingEdge own = missing_edge(conflict.earlier, conflict);
  if (own.what == Missing::nothing || conflict.later.past == nullptr) return {static_cast<Relation*>(this), own};
  const MissingEdge around = through_grid_.missing_edge(conflict.earlier, conflict);
  if (around.what > own.what) return {&through_grid_, around};
  return {static_cast<Relation*>(this), own};
}

bool GlobalAccesses::are_equal_stores(const GlobalConflict& conflict) const {
  const AccessRecord& first = conflict.overlap.earlier.record();
  const AccessRecord& second = conflict.overlap.later.record();
  if (!first.is_store || !second.is_store) return false;
  if (event_ == nullptr || first.access.agent != Agent::thread) return first.checksum == second.checksum;
  // The later store has not been made yet, so memory holds the earlier one's bytes.
  bool are_equal = true;
  for (const uint32_t lane : machine::each_lane(conflict.later.access.site.lanes)) {
    const auto* held = reinterpret_cast<const uint8_t*>((*event_->addresses)[lane]);
    are_equal &= std::memcmp(held, event_->stored + lane * event_->bytes, event_->bytes) == 0;
  }
  return are_equal;
}

bool GlobalAccesses::is_ordered(const Overlap& overlap) {
  return relate(GlobalConflict(overlap)).second.what == Missing::nothing;
}

bool GlobalAccesses::conflict(const Overlap& overlap) {
  const LoggedRun& first = overlap.earlier;
  const LoggedRun& second = overlap.later;
  // Two parts of one instruction.
  if (first.record_index == second.record_index && first.repeat == second.repeat) return false;
  const GlobalConflict conflict(overlap);
  const auto related = relate(conflict);
  Relation* relation = related.first;
  const MissingEdge edge = related.second;
  const bool are_equal = edge.what != Missing::nothing && are_equal_stores(conflict);
  const std::optional<GlobalVerdict> verdict = judge_global(conflict, *relation, edge, are_equal, *launch_.kernel);
  if (!verdict) return false;
  const bool is_plain_race = verdict->code == Code::global_race && verdict->level == Level::error;
  if (!is_plain_race || !discarded_loads_.defer(conflict)) report(conflict, *verdict, *relation);
  return verdict->is_duplicate;
}

void GlobalAccesses::report(const GlobalConflict& conflict, const GlobalVerdict& verdict, Relation& relation) {
  reporter_.report(verdict.code, verdict.level, conflict.later.access.site, conflict.earlier.access.site,
                   [&](Finding& finding) { describe_global(conflict, verdict, relation, launch_, finding); });
}

}  // namespace b200sim::check
