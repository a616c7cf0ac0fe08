// Tensor copies. A load's result is the shared memory around its box; a store's is the whole tensor.
#include <fmt/format.h>

#include <algorithm>

#include "tests/conformance/harness/ptx_text.hpp"
#include "tests/conformance/probes/groups.hpp"
#include "tests/conformance/probes/tensors.hpp"
#include "tests/conformance/probes/values.hpp"

namespace b200sim::conformance {
namespace {

constexpr uint32_t kTileWindowBytes = 8192;
constexpr uint32_t kUntouched = 0xEEEEEEEE;

struct Copy {
  TensorMap map;
  std::vector<int32_t> corner;
  uint32_t offset = 0;  ///< of the tile in shared memory
  bool edge_data = false;

  uint32_t element_bytes() const { return type_bits(element_type(map.type)) / 8; }
  uint32_t span() const { return map.swizzle == 0 ? 0 : 16 << map.swizzle; }
  uint32_t extent(size_t axis) const {
    return (map.box[axis] + map.element_strides[axis] - 1) / map.element_strides[axis];
  }
  uint32_t row_bytes() const { return map.box[0] * element_bytes(); }  // dimension 0 ignores its element stride
  uint32_t rows() const {
    uint32_t count = 1;
    for (size_t axis = 1; axis < map.box.size(); ++axis) count *= extent(axis);
    return count;
  }
  /// Enough for the tile even if its rows are padded, and a margin.
  uint32_t window_bytes() const { return offset + rows() * std::max(row_bytes(), span()) + 256; }
  uint32_t tensor_bytes() const {
    uint64_t end = map.base_offset + map.dims[0] * element_bytes();
    for (size_t axis = 1; axis < map.dims.size(); ++axis) end += (map.dims[axis] - 1) * map.strides[axis - 1];
    return (end + 63) / 16 * 16;
  }
  std::string name() const {
    return fmt::format("{} at={} smem={}{}", to_string(map), fmt::join(corner, ","), offset, edge_data ? " edges" : "");
  }
  std::vector<Substitution> parts() const {
    return {{"rank", static_cast<int64_t>(corner.size())}, {"corner", register_list("%arg", corner.size())}};
  }
  /// %arg0 to %arg4 are the corner, %arg5 the tile's offset, %arg6 its bytes and %arg7 the window's.
  Launch launch() const {
    Launch result{.arguments = {0, 0, 0, 0, 0, offset, rows() * row_bytes(), window_bytes()}, .map = map};
    std::ranges::copy(corner, result.arguments.begin());
    return result;
  }
};

/// Element i holds edge value `i / repeat`, cycling through the first `count`.
Words edge_elements(uint32_t type, uint32_t bytes, uint32_t repeat, size_t count) {
  const std::vector<uint64_t> edges = edge_values(element_type(type));
  const uint32_t size = type_bits(element_type(type)) / 8;
  Words memory;
  for (uint32_t index = 0; index < bytes / size; ++index) {
    put_element(memory, index * size, size, edges[index / repeat % std::min(count, edges.size())]);
  }
  return memory;
}

/// With `receivers`, CTA 1 of a cluster of four multicasts to the CTAs in that mask.
Probe load_probe(const Copy& copy, uint32_t receivers = 0) {
  const std::string load = receivers == 0 ? R"(@%first mbarrier.arrive.expect_tx.shared::cta.b64 _, [%barrier], %arg6;
               @%first cp.async.bulk.tensor.<rank>d.shared::cluster.global.mbarrier::complete_tx::bytes
                 [%r0], [%map, <corner>], [%barrier];)"
                                          : sync_cluster() + fill(R"(
               bfe.u32 %r1, <receivers>, %cta, 1;
               mul.lo.u32 %r1, %r1, %arg6;
               @%first mbarrier.arrive.expect_tx.shared::cta.b64 _, [%barrier], %r1;
               setp.eq.and.u32 %p1, %cta, 1, %first;
               @%p1 cp.async.bulk.tensor.<rank>d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster
                 [%r0], [%map, <corner>], [%barrier], <receivers>;)",
                                                                  {{"receivers", receivers}});
  const std::string body = "add.u32 %r0, %arg7, 16;\nmad.wide.u32 %w1, %cta, %r0, %out;\nadd.u64 %w2, %w1, 16;\n" +
                           init_barrier() + copy_to_shared("%w2", "%arg7") + "add.u32 %r0, %smem, %arg5;\n" +
                           fill(load, copy.parts()) + await_barrier() + (receivers == 0 ? "" : sync_cluster()) +
                           "selp.u32 %r0, 1, 0, %p0;\n@%first st.global.b32 [%w1], %r0;\n" +
                           copy_from_shared("%w2", "%arg7");
  const uint32_t words = 4 + copy.window_bytes() / 4;
  const auto prepare = [=] {
    Launch launch = copy.launch();
    const uint32_t bytes = copy.tensor_bytes();
    launch.input = copy.edge_data ? edge_elements(copy.map.type, bytes, 1, bytes) : counting_halves(bytes);
    if (receivers != 0) launch.cluster = launch.grid = {4, 1, 1};
    launch.output.assign(words * launch.grid[0], kUntouched);
    return launch;
  };
  const auto describe = [=](size_t word) {
    return word % words < 4 ? fmt::format("whether the barrier of CTA {} completed", word / words)
                            : fmt::format("CTA {}, shared byte {}", word / words, 4 * (word % words - 4));
  };
  return {.name = (receivers == 0 ? "load " : fmt::format("multicast {:#06b} ", receivers)) + copy.name(),
          .kernel = {.body = body, .shared_bytes = kTileWindowBytes},
          .prepare = prepare,
          .describe = describe};
}

Probe store_probe(const Copy& copy, const std::string& reduction = "") {
  const std::string opcode =
      reduction.empty() ? "cp.async.bulk.tensor.<rank>d.global.shared::cta.bulk_group"
                        : "cp.reduce.async.bulk.tensor.<rank>d.global.shared::cta." + reduction + ".tile.bulk_group";
  const std::string body = copy_to_shared("%in", "%arg7") + "add.u32 %r0, %smem, %arg5;\n@%first " +
                           fill(opcode + " [%map, <corner>], [%r0];\n", copy.parts()) +
                           "cp.async.bulk.commit_group;\ncp.async.bulk.wait_group 0;\n";
  const auto prepare = [=] {
    Launch launch = copy.launch();
    launch.map->over_output = true;
    const uint32_t type = copy.map.type;
    // A reduction meets every pair of the first 16 edge values.
    launch.input = copy.edge_data ? edge_elements(type, copy.window_bytes(), 1, reduction.empty() ? 256 : 16)
                                  : counting_halves(copy.window_bytes());
    launch.output =
        copy.edge_data ? edge_elements(type, copy.tensor_bytes(), 16, 16) : Words(copy.tensor_bytes() / 4, kUntouched);
    return launch;
  };
  return {.name = (reduction.empty() ? "store" : reduction) + " " + copy.name(),
          .kernel = {.body = body, .shared_bytes = kTileWindowBytes},
          .prepare = prepare,
          .describe = [](size_t word) { return fmt::format("global byte {}", 4 * word); }};
}

Copy matrix_copy(uint32_t type, uint32_t row_bytes, uint32_t swizzle, std::vector<int32_t> corner) {
  const uint32_t size = type_bits(element_type(type)) / 8;
  corner[0] /= static_cast<int32_t>(size);
  return {{.type = type, .dims = {192 / size, 14}, .strides = {208}, .box = {row_bytes / size, 10}, .swizzle = swizzle},
          std::move(corner)};
}

/// The copies that are tried in both directions.
std::vector<Copy> common_copies() {
  std::vector<Copy> copies;
  for (uint32_t swizzle = 0; swizzle < 4; ++swizzle) {
    const uint32_t span = swizzle == 0 ? 48 : 16 << swizzle;
    for (size_t rank = 1; rank <= 5; ++rank) {
      for (const bool overhangs : {false, true}) {
        Copy copy{
            {.type = kU16, .dims = {72, 4, 3, 2, 2}, .strides = {160, 640, 1920, 3840}, .box = {span / 2, 3, 2, 1, 2}},
            overhangs ? std::vector{64, 2, 2, 1, 1} : std::vector{8, 1, 0, 1, 0}};
        copy.map.swizzle = swizzle;
        copy.map.dims.resize(rank), copy.map.strides.resize(rank - 1), copy.map.box.resize(rank),
            copy.corner.resize(rank);
        copies.push_back(copy);
      }
    }
    for (const uint32_t type : {kU8, kF32, kF64}) copies.push_back(matrix_copy(type, span, swizzle, {176, 6}));
    // Tiles that start inside the swizzle's pattern.
    for (const uint32_t offset : {128, 384, 512, 896}) {
      copies.push_back(matrix_copy(kBf16, span, swizzle, {16, 1}));
      copies.back().offset = offset;
    }
    // Rows narrower than the swizzle's span.
    for (const uint32_t row_bytes : {16, 32, 48, 64, 96}) {
      if (row_bytes < span) copies.push_back(matrix_copy(kF16, row_bytes, swizzle, {32, 2}));
    }
    for (const Words& steps : {Words{1, 2}, Words{1, 3}, Words{1, 8}, Words{2, 1}}) {
      copies.push_back(matrix_copy(kU16, swizzle == 0 ? 64 : span, swizzle, {160, 7}));
      copies.back().map.element_strides = steps;
    }
  }
  // A row that ends inside a 16-byte chunk, wholly outside boxes, a moved base, and strides that do not grow.
  copies.push_back({{.type = kU16, .dims = {21, 5}, .strides = {64}, .box = {16, 4}}, {16, 3}});
  copies.push_back({{.type = kU8, .dims = {3}, .box = {32}}, {0}});
  copies.push_back(matrix_copy(kU16, 32, 0, {192, 0}));
  copies.push_back(matrix_copy(kU16, 32, 0, {0, 0x7FFFFF00}));
  copies.push_back({{.type = kU32, .dims = {16, 4}, .strides = {80}, .box = {8, 3}, .base_offset = 48}, {4, 0}});
  copies.push_back(
      {{.type = kU16, .dims = {64, 8, 2}, .strides = {256, 128}, .box = {64, 8, 2}, .swizzle = 3}, {0, 0, 0}});
  copies.push_back(
      {{.type = kU16, .dims = {8, 6, 7}, .strides = {16, 96}, .box = {8, 5, 7}, .element_strides = {1, 2, 3}},
       {0, 1, 1}});
  for (const uint32_t type : {kF32, kF32Ftz, kTf32, kTf32Ftz}) {
    copies.push_back({{.type = type, .dims = {256}, .box = {256}}, {0}, 0, true});
  }
  // These fault: a tile off a 128-byte boundary, and a corner off a 16-byte one.
  copies.push_back(matrix_copy(kU16, 32, 0, {0, 0}));
  copies.back().offset = 64;
  copies.push_back(matrix_copy(kU16, 32, 0, {8, 0}));
  // So does a negative corner, in a store.
  copies.push_back(matrix_copy(kU16, 64, 2, {-16, -3}));
  return copies;
}

}  // namespace

Probes tma_load_probes() {
  Probes probes;
  for (const Copy& copy : common_copies()) probes.push_back(load_probe(copy));
  for (const uint32_t type : {kF16, kF32, kF64, kBf16, kF32Ftz, kTf32, kTf32Ftz}) {
    Copy copy = matrix_copy(type, 32, 0, {176, 9});
    copy.map.oob_fill = 1;
    probes.push_back(load_probe(copy));
  }
  probes.push_back(
      load_probe({{.type = kBf16, .dims = {21, 5}, .strides = {64}, .box = {16, 4}, .oob_fill = 1}, {16, 3}}));
  Copy strided = matrix_copy(kU16, 32, 0, {-16, -3});
  strided.map.element_strides = {1, 2};
  probes.push_back(load_probe(strided));
  probes.push_back(load_probe({{.type = kU16, .dims = {32, 6}, .strides = {0}, .box = {16, 4}}, {8, 3}}));
  probes.push_back(load_probe({{.type = kU16, .dims = {64, 6}, .strides = {16}, .box = {32, 4}}, {8, 1}}));
  for (const uint32_t receivers : {0b0010, 0b0001, 0b1010, 0b1101, 0b1111}) {
    probes.push_back(load_probe(matrix_copy(kBf16, 128, 3, {128, 7}), receivers));
  }
  return probes;
}

Probes tma_store_probes() {
  Probes probes;
  for (const Copy& copy : common_copies()) probes.push_back(store_probe(copy));
  const auto reduce = [&](const std::string& operations, std::initializer_list<uint32_t> types) {
    for (const std::string& operation : expand(operations)) {
      for (const uint32_t type : types) {
        probes.push_back(store_probe({{.type = type, .dims = {256}, .box = {256}}, {0}, 0, true}, operation));
        if (type == kF64) probes.back().tolerates = both_f64_nan;
      }
    }
  };
  reduce("add", {kU32, kS32, kU64, kF16, kBf16, kF32, kF32Ftz, kF64});
  reduce("(min|max)", {kU32, kS32, kU64, kS64, kF16, kBf16});
  reduce("add", {kTf32, kTf32Ftz});
  probes.push_back(store_probe({{.type = kU32, .dims = {5, 3}, .strides = {48}, .box = {12, 2}}, {0, 0}}, "add"));
  reduce("(inc|dec)", {kU32});
  reduce("(and|or|xor)", {kU32, kU64});
  for (uint32_t rank = 2; rank <= 5; ++rank) {
    Copy copy{
        {.type = kU32, .dims = {12, 3, 2, 2, 2}, .strides = {48, 144, 288, 576}, .box = {8, 2, 2, 1, 2}, .swizzle = 1},
        {8, 2, 0, 1, 1}};
    copy.map.dims.resize(rank), copy.map.strides.resize(rank - 1), copy.map.box.resize(rank), copy.corner.resize(rank);
    probes.push_back(store_probe(copy, "add"));
  }
  return probes;
}

}  // namespace b200sim::conformance
