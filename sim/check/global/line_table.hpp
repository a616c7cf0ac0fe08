#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <unordered_map>

namespace b200sim::check {

/// Global memory is followed in lines of this many bytes, so that a set of a line's bytes is one word.
inline constexpr uint64_t kLineBytes = 64;
using ByteMask = uint64_t;

/// Calls `visit(line, mask)` for each line of a run of bytes.
template <typename Visit>
void for_each_line(uint64_t address, uint64_t bytes, Visit visit) {
  for (const uint64_t end = address + bytes; address < end;) {
    const uint64_t first = address % kLineBytes;
    const uint64_t count = std::min(kLineBytes - first, end - address);
    visit(address / kLineBytes, ~ByteMask{0} >> (kLineBytes - count) << first);
    address += count;
  }
}

/// A value for each line, kept only for the pages that are used.
template <typename Value>
class LineTable {
 public:
  Value& operator[](uint64_t line) {
    if (recent_ == nullptr || line / kPageLines != recent_number_) {
      recent_number_ = line / kPageLines;
      recent_ = &pages_[recent_number_];
    }
    return (*recent_)[line % kPageLines];
  }
  void clear() {
    pages_.clear();
    recent_ = nullptr;
  }

 private:
  static constexpr uint64_t kPageLines = 32;
  using Page = std::array<Value, kPageLines>;

  std::unordered_map<uint64_t, Page> pages_;
  Page* recent_ = nullptr;
  uint64_t recent_number_ = 0;
};

}  // namespace b200sim::check
