// A traced CTA in the terms that the figures use: buffers being filled, products being formed, warp sets at work.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/trace/trace.hpp"
#include "visualize/draw/charts.hpp"

namespace b200sim::visualize {

/// Bytes of shared memory or columns of tensor memory.
struct Extent {
  uint32_t begin = 0;
  uint32_t end = 0;

  uint32_t size() const { return end - begin; }
  bool contains(uint32_t place) const { return place >= begin && place < end; }
  bool overlaps(const Extent& other) const { return begin < other.end && other.begin < end; }
  auto operator<=>(const Extent&) const = default;
};

/// What a thing is called in a figure.
struct Tag {
  std::string name;  ///< of its kind: "K"
  Color color = kGrey;
  std::string instance = {};  ///< "K(3)"; empty if the name is all there is

  const std::string& full_name() const { return instance.empty() ? name : instance; }
  /// For Span::label.
  std::string label() const { return instance + (instance.empty() ? "" : "\t") + name; }
};

/// One filling of a buffer in shared memory, by the copies of one tensor that report to one barrier.
struct Fill {
  Tag tag;
  Extent bytes;
  Range written;
  std::vector<const trace::Copy*> copies = {};  ///< none if threads wrote it
  std::vector<size_t> readers = {};             ///< products
};

struct Operand {
  Tag tag;
  Extent place;  ///< in shared or tensor memory, as its MMAs say
  std::optional<size_t> fill = {};
};

/// The MMAs that one warp issues on one accumulator from one filling of B.
struct Product {
  Tag tag;
  Tag result;
  Range time;
  Operand a, b;
  Extent columns;  ///< of the accumulator; empty for wgmma
  std::vector<const trace::Mma*> mmas = {};

  const trace::Mma& first() const { return *mmas.front(); }
};

/// The warps of one role within one warpgroup. The first stands for them all.
struct WarpSet {
  /// From `time` until the next phase or wait, the warp set is doing this.
  struct Phase {
    double time = 0;
    Tag tag;
  };
  Tag tag;
  uint32_t role = 0;
  std::vector<uint32_t> warps = {};
  std::vector<Phase> phases = {};
};

struct Activity {
  /// Refers to `launch`, which must outlive it. A filling ends at `largest_fill` bytes.
  explicit Activity(const trace::Launch& launch, uint32_t cta = 0, uint32_t largest_fill = UINT32_MAX);

  Range whole_run() const;
  std::optional<size_t> warp_set_of(uint32_t warp) const;
  std::vector<const trace::TmemAccess*> tmem_accesses(uint32_t warp, Range window) const;
  /// What a thread's store leaves in tensor memory: the operand or accumulator that has its columns.
  Tag stored_by(const trace::TmemAccess& store) const;

  const trace::Launch& launch;
  uint32_t cta;
  std::vector<Fill> fills;
  std::vector<Product> products;
  std::vector<WarpSet> warp_sets;
};

inline Range clocks(trace::Cycles begin, trace::Cycles end) {
  return {static_cast<double>(begin), static_cast<double>(end)};
}

/// "warp 4", "warps 0–3", "warps 0, 2–3"
std::string warp_list(const std::vector<uint32_t>& warps);

/// "kv_ready[2]", or "@1024" for an mbarrier that is not a variable of its own.
std::string barrier_name(const trace::Barrier& barrier);

/// "kv_ready" for "kv_ready[2]".
std::string family_name(const trace::Barrier& barrier);

}  // namespace b200sim::visualize
