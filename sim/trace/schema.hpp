// Each record's keys, listed once for the writer and the reader. `field(key, value, limit)` visits a member; a limit
// is the largest number that the reader accepts there.
#pragma once

#include <array>
#include <string_view>

#include "sim/trace/trace.hpp"

namespace b200sim::trace::schema {

inline constexpr uint64_t kMaxClock = uint64_t{1} << 48;
inline constexpr uint64_t kMaxShared = layout::kDescriptorRange;
inline constexpr uint64_t kMaxCta = 15;
inline constexpr uint64_t kMaxWarp = 31;

template <typename... Text>
constexpr auto list(Text... text) {
  return std::array<std::string_view, sizeof...(Text)>{text...};
}

// In the order of each enumeration.
constexpr auto names(Copy::Direction) { return list("load", "store", "shared_to_shared"); }
constexpr auto names(MmaOperand::Home) { return list("shared", "tmem", "registers"); }
constexpr auto names(Barrier::Kind) { return list("mbarrier", "named", "cluster"); }
constexpr auto names(Arrival::By) { return list("thread", "copy", "commit"); }
constexpr auto names(Track::Kind) { return list("warp", "tensor", "tma"); }
constexpr auto names(Slice::Kind) { return list("run", "wait", "mma", "copy"); }
constexpr auto names(layout::DescriptorFormat) { return list("tcgen05", "wgmma"); }
constexpr auto names(layout::MmaKind) { return list("f16", "tf32", "f8f6f4", "i8", "mxf8f6f4", "mxf4", "mxf4nvf4"); }
constexpr auto names(layout::Major) { return list("k", "mn"); }
constexpr auto names(layout::TmemShape) { return list("32x32b", "16x64b", "16x128b", "16x256b", "16x32bx2"); }
constexpr auto names(layout::Swizzle) {
  return list("none", "32B", "64B", "128B", "128B_ATOM_32B", "128B_ATOM_32B_FLIP_8B", "128B_ATOM_64B");
}
constexpr auto names(layout::ElementType) {
  return list("f16", "bf16", "tf32", "f32", "e4m3", "e5m2", "e2m3", "e3m2", "e2m1", "u8", "s8", "s32", "invalid");
}

/// `Record` is T, const or not.
template <typename Record, typename T>
concept Is = std::is_same_v<std::remove_const_t<Record>, T>;

void describe(auto& field, Is<layout::SmemDescriptor> auto& r) {
  field("start", r.start, kMaxShared);
  field("lbo", r.lbo, kMaxShared);
  field("sbo", r.sbo, kMaxShared);
  field("base_offset", r.base_offset, 7);
  field("swizzle", r.swizzle);
}

void describe(auto& field, Is<layout::TmemAddress> auto& r) {
  field("lane", r.lane, 0xFFFF);
  field("column", r.column, layout::kTmemColumns);
}

void describe(auto& field, Is<layout::InstructionDescriptor> auto& r) {
  field("m", r.m, 256);
  field("n", r.n, 256);
  field("a_type", r.a_type);
  field("b_type", r.b_type);
  field("d_type", r.d_type);
  field("a_major", r.a_major);
  field("b_major", r.b_major);
  field("negate_a", r.negate_a);
  field("negate_b", r.negate_b);
  field("saturate", r.saturate);
}

void describe(auto& field, Is<layout::TensorMap> auto& r) {
  field("data_type", r.data_type, 15);
  field("rank", r.rank, layout::kMaxTensorRank);
  field("base", r.base);
  field("dims", r.dims);
  field("strides", r.strides);
  field("box", r.box, 256);
  field("element_strides", r.element_strides, 8);
  field("interleave", r.interleave, 2);
  field("swizzle", r.swizzle);
  field("l2_promotion", r.l2_promotion, 3);
  field("nan_fill", r.nan_fill);
}

void describe(auto& field, Is<Source> auto& r) {
  field("file", r.file);
  field("line", r.line);
  field("ptx_line", r.ptx_line);
  field("opcode", r.opcode);
}

void describe(auto& field, Is<Act> auto& r) {
  field("cta", r.cta, kMaxCta);
  field("warp", r.warp, kMaxWarp);
  field("source", r.source);
  field("time", r.time, kMaxClock);
}

void describe(auto& field, Is<SharedVariable> auto& r) {
  field("name", r.name);
  field("offset", r.offset, kMaxShared);
  field("bytes", r.bytes, kMaxShared);
}

void describe(auto& field, Is<Role> auto& r) {
  field("name", r.name);
  field("warps", r.warps, kMaxWarp);
  field("instructions", r.instructions, kMaxClock);
  field("pipe_clocks", r.pipe_clocks, kMaxClock);
}

void describe(auto& field, Is<Copy> auto& r) {
  field("issue", r.issue);
  field("begin", r.begin, kMaxClock);
  field("end", r.end, kMaxClock);
  field("direction", r.direction);
  field("tensor", r.tensor);
  field("coordinates", r.coordinates);
  field("shared_cta", r.shared_cta, kMaxCta);
  field("shared", r.shared, kMaxShared);
  field("rows", r.rows, kMaxShared);
  field("row_bytes", r.row_bytes, kMaxShared);
  field("row_pitch", r.row_pitch, kMaxShared);
  field("barrier", r.barrier);
}

void describe(auto& field, Is<MmaOperand> auto& r) {
  field("home", r.home);
  field("rows", r.rows, 256);
  field("descriptor", r.descriptor);
  field("tmem", r.tmem);
}

void describe(auto& field, Is<Mma> auto& r) {
  field("issue", r.issue);
  field("begin", r.begin, kMaxClock);
  field("end", r.end, kMaxClock);
  field("family", r.family);
  field("kind", r.kind);
  field("instruction", r.instruction);
  field("cta_group", r.cta_group, 2);
  field("a", r.a);
  field("b", r.b);
  field("d", r.d);
  field("d_columns", r.d_columns, layout::kTmemColumns);
  field("accumulate", r.accumulate);
}

void describe(auto& field, Is<TmemAllocation> auto& r) {
  field("allocate", r.allocate);
  field("freed", r.freed, kMaxClock);
  field("first_column", r.first_column, layout::kTmemColumns);
  field("columns", r.columns, layout::kTmemColumns);
}

void describe(auto& field, Is<TmemAccess> auto& r) {
  field("issue", r.issue);
  field("end", r.end, kMaxClock);
  field("is_store", r.is_store);
  field("shape", r.shape);
  field("first_lane", r.first_lane, layout::kTmemLanes);
  field("lanes", r.lanes, layout::kTmemLanes);
  field("first_column", r.first_column, layout::kTmemColumns);
  field("columns", r.columns, layout::kTmemColumns);
}

void describe(auto& field, Is<SharedAccess> auto& r) {
  field("first", r.first);
  field("end", r.end, kMaxClock);
  field("is_store", r.is_store);
  field("offset", r.offset, kMaxShared);
  field("bytes", r.bytes, kMaxShared);
}

void describe(auto& field, Is<Barrier> auto& r) {
  field("kind", r.kind);
  field("name", r.name);
  field("cta", r.cta, kMaxCta);
  field("address", r.address, kMaxShared);
  field("count", r.count);
}

void describe(auto& field, Is<Arrival> auto& r) {
  field("issue", r.issue);
  field("lands", r.lands, kMaxClock);
  field("by", r.by);
  field("barrier", r.barrier);
  field("phase", r.phase, kMaxClock);
  field("arrivals", r.arrivals);
  field("expected_bytes", r.expected_bytes);
  field("completed_bytes", r.completed_bytes);
}

void describe(auto& field, Is<Wait> auto& r) {
  field("begin", r.begin);
  field("end", r.end, kMaxClock);
  field("barrier", r.barrier);
  field("phase", r.phase, kMaxClock);
  field("last_arrival", r.last_arrival);
}

void describe(auto& field, Is<Track> auto& r) {
  field("kind", r.kind);
  field("name", r.name);
  field("cta", r.cta, kMaxCta);
  field("warp", r.warp, kMaxWarp);
  field("role", r.role);
}

void describe(auto& field, Is<Slice> auto& r) {
  field("track", r.track);
  field("kind", r.kind);
  field("begin", r.begin, kMaxClock);
  field("end", r.end, kMaxClock);
  field("name", r.name);
  field("source", r.source);
  field("record", r.record);
}

void describe(auto& field, Is<Launch> auto& r) {
  field("kernel", r.kernel);
  field("device", r.device);
  field("grid", r.grid);
  field("block", r.block, 1024);
  field("cluster_ctas", r.cluster_ctas, kMaxCta + 1);
  field("clock_ghz", r.clock_ghz, 100);
  field("clocks", r.clocks, kMaxClock);
  field("estimated_seconds", r.estimated_seconds);
  field("truncated", r.truncated);
  field("utilisation", r.utilisation, 1);
  field("sources", r.sources);
  field("shared_variables", r.shared_variables);
  field("tensors", r.tensors);
  field("roles", r.roles);
  field("barriers", r.barriers);
  field("tracks", r.tracks);
  field("copies", r.copies);
  field("mmas", r.mmas);
  field("tmem_allocations", r.tmem_allocations);
  field("tmem_accesses", r.tmem_accesses);
  field("shared_accesses", r.shared_accesses);
  field("arrivals", r.arrivals);
  field("waits", r.waits);
  field("slices", r.slices);
}

template <typename T>
concept Optional = requires(T value) { value.has_value(); };
template <typename T>
concept Keyed = requires { typename T::mapped_type; };
template <typename T>
concept Sequence = !Keyed<T> && !std::is_same_v<T, std::string> && requires(T value) { value.begin(); };

}  // namespace b200sim::trace::schema
