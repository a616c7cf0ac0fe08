// Which bits of a cluster's registers and memories are junk. Global memory has its own, in machine::GlobalMarks.
#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "sim/check/values/tags.hpp"

namespace b200sim::check {

/// Of one word or one byte.
struct Mark {
  uint32_t bits = 0;
  Tag tag = kNoTag;

  explicit operator bool() const { return bits != 0; }
  bool operator==(const Mark&) const = default;
};

/// For rows of 32 words: a warp's slots, or the quarters of TMEM columns.
class WordMarks {
 public:
  void reset(uint32_t rows) {
    if (marked_rows_ != 0 || lanes_.size() != rows) lanes_.assign(rows, 0);
    marked_rows_ = 0;
  }
  bool any() const { return marked_rows_ != 0; }
  LaneMask lanes(uint32_t row) const { return lanes_[row]; }
  Mark at(uint32_t row, uint32_t lane) const { return (lanes_[row] >> lane & 1) != 0 ? marks_[row][lane] : Mark{}; }

  void clean(uint32_t row, LaneMask lanes) {
    if ((lanes_[row] & lanes) == 0) return;
    lanes_[row] &= ~lanes;
    if (lanes_[row] == 0) --marked_rows_;
  }
  void set(uint32_t row, uint32_t lane, Mark mark) {
    if (!mark) {
      clean(row, machine::lane_bit(lane));
      return;
    }
    if (marks_.size() < lanes_.size()) marks_.resize(lanes_.size());
    if (lanes_[row] == 0) ++marked_rows_;
    lanes_[row] |= machine::lane_bit(lane);
    marks_[row][lane] = mark;
  }
  /// Keeps what is marked already.
  void add(uint32_t row, uint32_t lane, Mark mark, Tags& tags) {
    const Mark held = at(row, lane);
    if (mark) set(row, lane, {held.bits | mark.bits, tags.merge(held.tag, mark.tag)});
  }

 private:
  std::vector<LaneMask> lanes_;
  std::vector<machine::PerLane<Mark>> marks_;  ///< empty until something is marked
  uint32_t marked_rows_ = 0;
};

/// For shared or local memory. A marked byte with no tag has never been written.
class ByteMarks {
 public:
  void reset() {
    bits_.clear();
    tags_.clear();
  }
  void reach(uint32_t bytes) {
    if (bits_.size() < bytes) bits_.resize(bytes, 0xFF);
  }
  /// Rises whenever a byte is marked, so bytes that were clean at one version stay so for as long as it lasts.
  uint64_t version() const { return version_; }

  /// For a power of two.
  bool is_clean(uint32_t offset, uint32_t bytes) const {
    if (bytes < 4) return (bits_[offset] | bits_[offset + bytes - 1]) == 0;
    uint32_t any = 0;
    for (uint32_t at = offset; at < offset + bytes; at += 4) {
      uint32_t word = 0;
      std::memcpy(&word, &bits_[at], 4);
      any |= word;
    }
    return any == 0;
  }
  /// False also if the range runs past the end.
  bool is_range_clean(uint32_t offset, uint32_t bytes) const {
    if (offset + bytes > bits_.size()) return false;
    if (bytes <= 16 && std::has_single_bit(bytes)) return is_clean(offset, bytes);
    uint8_t any = 0;
    for (const uint8_t byte : std::span(bits_).subspan(offset, bytes)) any |= byte;
    return any == 0;
  }
  Mark at(uint32_t offset) const { return {bits_[offset], offset < tags_.size() ? tags_[offset] : kNoTag}; }

  [[gnu::always_inline]] void clean(uint32_t offset, uint32_t bytes) {
    // A lane's usual sizes need no call.
    switch (bytes) {
      case 4: std::memset(&bits_[offset], 0, 4); break;
      case 16: std::memset(&bits_[offset], 0, 16); break;
      default: std::memset(&bits_[offset], 0, bytes);
    }
  }
  void set(uint32_t offset, Mark mark) {
    tags_.resize(bits_.size());
    bits_[offset] = mark.bits;
    tags_[offset] = mark.tag;
    ++version_;
  }

 private:
  std::vector<uint8_t> bits_;
  std::vector<Tag> tags_;
  uint64_t version_ = 1;
};

/// What the parts of the value check have in common.
struct ClusterMarks {
  const machine::Launch& launch;
  uint32_t warps_per_cta = launch.warps_per_cta();
  machine::ClusterView* view = nullptr;
  Tags tags;
  std::vector<WordMarks> warps;
  std::vector<ByteMarks> shared;  ///< by CTA

  uint32_t warp_number(const Site& site) const { return site.cta * warps_per_cta + site.warp; }
  WordMarks& registers(const Site& site) { return warps[warp_number(site)]; }
};

}  // namespace b200sim::check
