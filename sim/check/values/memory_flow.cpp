// The threads' own accesses. copy_flow.cpp has the bulk copies.
#include "sim/check/values/memory_flow.hpp"

#include <algorithm>

#include "sim/machine/instructions/wmma.hpp"

namespace b200sim::check {
namespace {

using machine::each_lane;
using machine::MemoryAccess;
using machine::OpClass;
using Operator = machine::OpInfo::Operator;

constexpr uint32_t kAddressSlots = 2;  ///< which come first among an atomic's sources

/// As for_each_moved_byte, but with positions among `stride` bytes for each lane in place of addresses.
template <uint32_t stride, typename Visit>
bool for_each_position(MemoryAccess event, bool from_memory, uint32_t earlier_bytes, Visit visit) {
  machine::PerLane<uint64_t> positions;
  for (uint32_t lane = 0; lane < machine::kWarpSize; ++lane) positions[lane] = lane * stride;
  event.addresses = &positions;
  return event.bytes <= stride && machine::for_each_moved_byte(event, from_memory, earlier_bytes, visit);
}

uint32_t offset_in_space(const MemoryAccess& event, uint32_t lane) {
  const auto address = static_cast<uint32_t>((*event.addresses)[lane]);
  return event.space == ptx::Space::shared ? machine::offset_of(address) : address;
}

Site in_lane(const Site& site, uint32_t lane) { return {site.cta, site.warp, machine::lane_bit(lane), site.op}; }

}  // namespace

void MemoryFlow::reset() {
  for (ByteMarks& thread : local_) thread.reset();
  is_copying_junk_ = false;
}

void MemoryFlow::access(const MemoryAccess& event) {
  if (event.space == ptx::Space::param || event.site.lanes == 0) return;
  switch (event.kind) {
    case MemoryAccess::Kind::read: {
      const bool is_marked = !is_clean_as_a_whole(event) && fetch(event, moving_);
      if (event.site.op->info.is(OpClass::cp_async)) {
        is_copying_junk_ = is_marked;
      } else if (is_marked) {
        give_to_registers(event, moving_);
      }
      break;
    }
    case MemoryAccess::Kind::write: deposit(event, take_from_registers(event, moving_) ? &moving_ : nullptr); break;
    case MemoryAccess::Kind::atomic: update_atomically(event); break;
    default: deposit(event, std::exchange(is_copying_junk_, false) ? &moving_ : nullptr);
  }
  earlier_bytes_ += event.bytes;
}

SharedBounds MemoryFlow::bounds_of(const MemoryAccess& event) const {
  if (event.space != ptx::Space::shared) return {};
  const machine::OpInfo& info = event.site.op->info;
  const bool has_results = event.site.op->dst_count != 0;
  return bounds_of_variable(marks_.launch, info.shared_variables[has_results ? 1 : 0]);
}

[[gnu::always_inline]] inline ByteMarks& MemoryFlow::memory_of(const MemoryAccess& event, uint32_t lane) {
  if (event.space == ptx::Space::shared) return marks_.shared[machine::cta_of((*event.addresses)[lane])];
  return local_memory_of(event, lane);
}

ByteMarks& MemoryFlow::local_memory_of(const MemoryAccess& event, uint32_t lane) {
  local_.resize(marks_.warps.size() * machine::kWarpSize);
  ByteMarks& thread = local_[marks_.warp_number(event.site) * machine::kWarpSize + lane];
  thread.reach(offset_in_space(event, lane) + event.bytes);
  return thread;
}

bool MemoryFlow::fetch_global(const Site& site, uint64_t address, std::span<Mark> bytes) {
  const auto runs = global_->find(address, bytes.size());
  for (const machine::GlobalMarks::Run& run : runs) {
    const Tag tag = run.store ? marks_.tags.import(*run.store) : unwritten_global(marks_, site, run.address);
    if (tag != kNoTag) std::ranges::fill(bytes.subspan(run.address - address, run.bytes), Mark{run.bits, tag});
  }
  return !runs.empty();
}

[[gnu::flatten]] bool MemoryFlow::is_clean_as_a_whole(const MemoryAccess& event) const {
  constexpr uint32_t kLongestShared = 4096;
  const machine::AddressRange& range = event.range;
  if (!range.is_known()) return false;
  if (event.space == ptx::Space::global)
    return global_ == nullptr || global_->is_surely_clean(range.begin, range.bytes);
  const uint32_t offset = machine::offset_of(range.begin);
  return event.space == ptx::Space::shared && range.bytes <= kLongestShared &&
         bounds_of(event).contains(offset, range.bytes) &&
         marks_.shared[machine::cta_of(range.begin)].is_range_clean(offset, range.bytes);
}

LaneMask MemoryFlow::lanes_that_may_read_junk(const MemoryAccess& event, const SharedBounds& bounds) {
  const bool is_global = event.space == ptx::Space::global;
  LaneMask suspects = 0;
  for (const uint32_t lane : each_lane(event.site.lanes)) {
    const uint32_t offset = offset_in_space(event, lane);
    const uint64_t address = (*event.addresses)[lane];
    const bool is_clean =
        is_global ? !global_->may_be_marked(address) || global_->find(address, event.bytes).empty()
                  : memory_of(event, lane).is_clean(offset, event.bytes) && bounds.contains(offset, event.bytes);
    if (!is_clean) suspects |= machine::lane_bit(lane);
  }
  return suspects;
}

bool MemoryFlow::fetch(const MemoryAccess& event, Bytes& bytes) {
  const bool is_global = event.space == ptx::Space::global;
  if (event.bytes > kWidestAccess || (is_global && global_ == nullptr)) return false;
  const SharedBounds bounds = bounds_of(event);
  const LaneMask suspects = lanes_that_may_read_junk(event, bounds);
  if (suspects == 0) return false;

  bytes.assign(machine::kWarpSize * kWidestAccess, {});
  Tag fresh = kNoTag;
  for (const uint32_t lane : each_lane(suspects)) {
    const std::span own(&bytes[lane * kWidestAccess], event.bytes);
    const Site site = in_lane(event.site, lane);
    const uint64_t address = (*event.addresses)[lane];
    const uint32_t offset = offset_in_space(event, lane);
    if (is_global) {
      fetch_global(site, address, own);
    } else if (!bounds.contains(offset, event.bytes)) {
      const Mark stray{0xFF, static_cast<Tag>(shared_overrun(marks_, site, bounds, offset, event.bytes) | kComputed)};
      for (uint32_t byte = 0; byte < event.bytes; ++byte) {
        own[byte] = bounds.contains(offset + byte, 1) ? read_shared_byte(marks_, site, address + byte, fresh) : stray;
      }
    } else if (event.space == ptx::Space::shared) {
      for (uint32_t byte = 0; byte < event.bytes; ++byte)
        own[byte] = read_shared_byte(marks_, site, address + byte, fresh);
    } else {
      for (uint32_t byte = 0; byte < event.bytes; ++byte) {
        own[byte] = memory_of(event, lane).at(offset + byte);
        if (!own[byte] || own[byte].tag != kNoTag) continue;
        // A parameter may hold a built-in function's result, which no store of the kernel's put there.
        const bool is_parameter = site.op->info.space == ptx::Space::param;
        if (fresh == kNoTag && !is_parameter) fresh = unwritten_local(marks_, site);
        own[byte] = is_parameter ? Mark{} : Mark{own[byte].bits, fresh};
      }
    }
  }
  return true;
}

void MemoryFlow::give_to_registers(const MemoryAccess& event, const Bytes& bytes) {
  WordMarks& registers = marks_.registers(event.site);
  for_each_position<kWidestAccess>(
      event, true, earlier_bytes_, [&](machine::Slot slot, uint32_t lane, uint32_t byte, uint64_t at) {
        if (bytes[at]) registers.add(slot, lane, {bytes[at].bits << 8 * byte, bytes[at].tag}, marks_.tags);
      });
}

bool MemoryFlow::take_from_registers(const MemoryAccess& event, Bytes& bytes) {
  const WordMarks& registers = marks_.registers(event.site);
  const auto is_marked = [&](machine::Slot slot) { return registers.lanes(slot) != 0; };
  if (!registers.any() || std::ranges::none_of(event.site.op->sources(), is_marked)) return false;
  bytes.assign(machine::kWarpSize * kWidestAccess, {});
  return for_each_position<kWidestAccess>(event, false, earlier_bytes_,
                                          [&](machine::Slot slot, uint32_t lane, uint32_t byte, uint64_t at) {
                                            const Mark mark = registers.at(slot, lane);
                                            const uint32_t bits = mark.bits >> 8 * byte & 0xFF;
                                            if (bits != 0) bytes[at] = {bits, mark.tag};
                                          });
}

/// To set a few bits, a thread loads their word, changes it and swaps it in if it is still the same. That works
/// whatever the word held, so a compare-and-swap that expects junk counts as writing the word.
bool MemoryFlow::swaps_out_junk(const MemoryAccess& event) {
  const machine::Op& op = *event.site.op;
  if (op.dst_count == 0 || op.src_count != kAddressSlots + 2 * op.dst_count) return false;
  WordMarks& registers = marks_.registers(event.site);
  const auto expected = op.sources().subspan(kAddressSlots, op.dst_count);
  const auto is_junk = [&](machine::Slot slot) { return (registers.lanes(slot) & event.site.lanes) != 0; };
  if (std::ranges::none_of(expected, is_junk)) return false;
  for (const auto slots : {expected, op.destinations()}) {
    for (const machine::Slot slot : slots) registers.clean(slot, event.site.lanes);
  }
  deposit(event, nullptr);
  return true;
}

/// An `and` with 0 or an `or` with 1 decides a bit, whatever it held.
void MemoryFlow::drop_decided_bits(const MemoryAccess& event, Bytes& bytes) const {
  const Site& site = event.site;
  const bool is_and = site.op->info.operation == Operator::bit_and;
  for (uint32_t byte = 0; byte < event.bytes; ++byte) {
    const auto& operands = marks_.view->slot(site.cta, site.warp, site.op->src[kAddressSlots + byte / 4]);
    for (const uint32_t lane : each_lane(site.lanes)) {
      const uint32_t undecided = (is_and ? operands[lane] : ~operands[lane]) >> byte % 4 * 8;
      for (const uint32_t other : each_lane(site.lanes)) {
        if ((*event.addresses)[other] == (*event.addresses)[lane])
          bytes[other * kWidestAccess + byte].bits &= undecided;
      }
    }
  }
}

void MemoryFlow::update_atomically(const MemoryAccess& event) {
  if (swaps_out_junk(event)) return;
  const bool had_junk = !is_clean_as_a_whole(event) && fetch(event, old_);
  const bool brings_junk = take_from_registers(event, moving_);
  for (const machine::Slot slot : event.site.op->destinations())
    marks_.registers(event.site).clean(slot, event.site.lanes);
  if (had_junk) give_to_registers(event, old_);
  if (event.site.op->info.is(OpClass::exchange) || (!had_junk && !brings_junk)) {
    deposit(event, brings_junk ? &moving_ : nullptr);
    return;
  }
  const Operator operation = event.site.op->info.operation;
  if (!brings_junk && (operation == Operator::bit_and || operation == Operator::bit_or)) {
    drop_decided_bits(event, old_);
    for (Mark& mark : old_) mark.tag |= kComputed;
    deposit(event, &old_);
    return;
  }
  if (!brings_junk) moving_.assign(old_.size(), {});
  for (size_t at = 0; at < moving_.size(); ++at) {
    const Tag tag = marks_.tags.merge(had_junk ? old_[at].tag : kNoTag, moving_[at].tag);
    if (tag != kNoTag) moving_[at] = {0xFF, static_cast<Tag>(tag | kComputed)};
  }
  deposit(event, &moving_);
}

void MemoryFlow::clean_global(const MemoryAccess& event) {
  if (is_clean_as_a_whole(event)) return;
  uint64_t start = 0;
  uint64_t bytes = 0;
  for (const uint32_t lane : each_lane(event.site.lanes)) {
    const uint64_t address = (*event.addresses)[lane];
    if (!global_->may_be_marked(address)) continue;
    if (address != start + bytes) global_->clean(std::exchange(start, address), std::exchange(bytes, 0));
    bytes += event.bytes;
  }
  if (bytes != 0) global_->clean(start, bytes);
}

void MemoryFlow::mark_global(const Site& site, uint64_t address, std::span<const Mark> bytes) {
  for (size_t at = 0; at < bytes.size();) {
    const size_t start = at++;
    if (!bytes[start]) continue;
    while (at < bytes.size() && bytes[at] == bytes[start]) ++at;
    if (auto store = marks_.tags.store(bytes[start].tag, site))
      global_->mark({address + start, at - start, static_cast<uint8_t>(bytes[start].bits), std::move(store)});
  }
}

/// A thread that copies a struct stores its padding along with its fields.
void MemoryFlow::drop_padding(std::span<Mark> bytes) {
  if (std::ranges::all_of(bytes, &Mark::bits)) return;
  for (Mark& mark : bytes) {
    if ((mark.tag & kComputed) == 0) mark = {};
  }
}

void MemoryFlow::deposit(const MemoryAccess& event, Bytes* bytes) {
  const bool is_global = event.space == ptx::Space::global;
  if (is_global && global_ != nullptr) clean_global(event);
  const SharedBounds bounds = bounds_of(event);
  const machine::AddressRange& range = event.range;
  const bool is_one_run = event.space == ptx::Space::shared && range.is_one_run() &&
                          bounds.contains(machine::offset_of(range.begin), range.bytes);
  if (is_one_run) marks_.shared[machine::cta_of(range.begin)].clean(machine::offset_of(range.begin), range.bytes);
  const bool is_clean = is_global || is_one_run || is_clean_as_a_whole(event);
  for (const uint32_t lane : each_lane(is_clean ? 0 : event.site.lanes)) {
    const uint32_t offset = offset_in_space(event, lane);
    memory_of(event, lane).clean(offset, event.bytes);
    if (!bounds.contains(offset, event.bytes)) [[unlikely]]
      marks_.tags.release(shared_overrun(marks_, in_lane(event.site, lane), bounds, offset, event.bytes));
  }
  for (const uint32_t lane : each_lane(bytes == nullptr ? 0 : event.site.lanes)) {
    const std::span own(&(*bytes)[lane * kWidestAccess], event.bytes);
    if (is_global) {
      drop_padding(own);
      mark_global(in_lane(event.site, lane), (*event.addresses)[lane], own);
      continue;
    }
    for (uint32_t byte = 0; byte < event.bytes; ++byte) {
      if (own[byte]) memory_of(event, lane).set(offset_in_space(event, lane) + byte, own[byte]);
    }
  }
}

void MemoryFlow::place_mbarrier(const Site& site, SharedAddress address) {
  constexpr uint32_t kBytes = 8;
  const uint32_t offset = machine::offset_of(address);
  marks_.shared[machine::cta_of(address)].clean(offset, kBytes);
  const SharedBounds bounds = bounds_of_variable(marks_.launch, site.op->info.shared_variables[0]);
  if (!bounds.contains(offset, kBytes)) marks_.tags.release(shared_overrun(marks_, site, bounds, offset, kBytes));
}

}  // namespace b200sim::check
