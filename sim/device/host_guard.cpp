#include "sim/device/host_guard.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "sim/device/simulator.hpp"

namespace b200sim::device {
namespace {

// Credit is in units of about a microsecond.
constexpr int64_t kCreditPerCall = 5;
constexpr int64_t kCostOfProtecting = 8;
constexpr uint64_t kBytesPerCost = 128 << 10;
/// Each protected run splits a mapping, and a process may have only 65,530 of those.
constexpr size_t kMostRuns = 4096;

uint64_t page_bytes() { return sysconf(_SC_PAGESIZE); }

/// Adds a run to runs that neither overlap nor touch.
void add_run(std::map<uint64_t, uint64_t>& runs, uint64_t begin, uint64_t end) {
  auto next = runs.upper_bound(begin);
  if (next != runs.begin() && std::prev(next)->second >= begin) begin = (--next)->first;
  for (; next != runs.end() && next->first <= end; next = runs.erase(next)) end = std::max(end, next->second);
  runs.emplace(begin, end);
}

/// The pages in which the program may use no byte outside the run.
std::pair<uint64_t, uint64_t> whole_pages(const Allocation& allocation, uint64_t begin, uint64_t end) {
  const bool owns_last_page =
      allocation.origin != MemoryKind::registered_host && end == allocation.address + allocation.bytes;
  return {machine::round_up(begin, page_bytes()),
          owns_last_page ? machine::round_up(end, page_bytes()) : end / page_bytes() * page_bytes()};
}

}  // namespace

bool HostGuard::Credit::earn() { return (balance_ += kCreditPerCall) > 0; }

void HostGuard::protect(Runs& pages, Credit& credit, uint64_t begin, uint64_t end, int protection) {
  if (begin >= end || pages.size() >= kMostRuns) return;
  credit.spend(kCostOfProtecting + (end - begin) / kBytesPerCost);
  if (mprotect(reinterpret_cast<void*>(begin), end - begin, protection) == 0)
    pages[begin] = std::max(pages[begin], end);
}

void HostGuard::unprotect(Runs& pages) {
  for (const auto& [begin, end] : pages) mprotect(reinterpret_cast<void*>(begin), end - begin, PROT_READ | PROT_WRITE);
  pages.clear();
}

void HostGuard::open() {
  unprotect(device_pages_);
  is_device_closed_ = false;
  open_shared_memory();
}

void HostGuard::open_shared_memory() {
  unprotect(shared_pages_);
  is_shared_closed_ = false;
  for (const Snapshot& snapshot : std::exchange(snapshots_, {})) {
    const auto* now = reinterpret_cast<const std::byte*>(snapshot.address);
    const std::byte* changed = std::mismatch(snapshot.bytes.begin(), snapshot.bytes.end(), now).second;
    if (changed == now + snapshot.bytes.size()) continue;
    report_race({reinterpret_cast<uint64_t>(changed), true, simulator_.listener.current_call(), false});
  }
}

void HostGuard::hold_open() {
  ++holds_;
  open();
}

void HostGuard::let_close() {
  --holds_;
  close();
}

void HostGuard::close() {
  if (!simulator_.options.protect_pages || holds_ != 0 || simulator_.executor.has_work()) return;
  if (!is_device_closed_ && device_credit_.earn()) {
    is_device_closed_ = true;
    for (const uint64_t address : simulator_.memory.device_only()) {
      if (device_pages_.size() == kMostRuns) break;
      add(*simulator_.memory.global.find(address));
    }
  }
  if (!is_shared_closed_ && shared_credit_.earn()) close_shared_memory();
}

void HostGuard::close_shared_memory() {
  is_shared_closed_ = true;
  Runs touched;
  Runs written;
  size_t runs = 0;
  for (const WorkRecord& record : simulator_.races.records()) {
    for (const Range& range : record.host_ranges) {
      if ((range.is_strong && !range.is_write) || runs + range.count > 16 * kMostRuns) continue;  // a polled flag
      runs += range.count;
      range.for_each_run([&](uint64_t begin, uint64_t end) {
        add_run(touched, begin, end);
        if (range.is_write) add_run(written, begin, end);
      });
    }
  }
  shared_credit_.spend(runs / 4);
  const auto save = [this](uint64_t begin, uint64_t end) {
    if (begin >= end || snapshots_.size() == kMostRuns) return;
    snapshots_.push_back({begin, {reinterpret_cast<std::byte*>(begin), reinterpret_cast<std::byte*>(end)}});
    shared_credit_.spend(1);
  };
  for (const Runs* set : {&touched, &written}) {
    for (const auto& [begin, end] : *set) {
      const Allocation* allocation = simulator_.memory.global.find(begin);
      if (allocation == nullptr) continue;
      const auto [first_page, last_page] = whole_pages(*allocation, begin, end);
      protect(shared_pages_, shared_credit_, first_page, last_page, set == &written ? PROT_NONE : PROT_READ);
      if (set == &written) continue;
      save(begin, std::min(first_page, end));
      save(std::max(first_page, last_page), end);
    }
  }
}

void HostGuard::add(const Allocation& allocation) {
  if (!simulator_.options.protect_pages || !is_device_closed_) return;
  protect(device_pages_, device_credit_, allocation.address, allocation.address + allocation.bytes, PROT_NONE);
}

void HostGuard::remove(const Allocation& allocation) { device_pages_.erase(allocation.address); }

void HostGuard::report_race(const HostAccess& access) {
  Range byte;
  byte.begin = access.address;
  byte.bytes = byte.count = 1;
  for (const WorkRecord& record : std::views::reverse(simulator_.races.records())) {
    for (const Range& range : record.host_ranges) {
      if ((!range.is_write && !access.is_write) || !first_common_byte(range, byte)) continue;
      simulator_.listener.on_finding(report_host_race(simulator_, {record, range}, access));
      return;
    }
  }
}

bool HostGuard::on_fault(const HostAccess& access) {
  const Memory& memory = simulator_.memory;
  const Allocation* allocation = memory.global.find(access.address);
  if (allocation != nullptr && memory.is_shared_with_host(access.address)) {
    report_race(access);
  } else if (allocation != nullptr || memory.find_freed(access.address) != nullptr) {
    simulator_.listener.on_finding(report_host_access(simulator_, access));
  }
  // A load may run a little past the end of an allocation, and still be in one of its pages.
  const bool is_in_our_page = memory.global.find(access.address / page_bytes() * page_bytes()) != nullptr;
  if (allocation == nullptr && !is_in_our_page) return false;
  open();
  return true;
}

}  // namespace b200sim::device
