// Which bytes a descriptor makes the tensor core read, for right descriptors and wrong ones. Every element of shared
// memory holds its own position, and the other operand is an identity, so the result is a table of addresses.
#include <fmt/core.h>

#include <bit>
#include <utility>

#include "tests/conformance/probes/groups.hpp"
#include "tests/conformance/probes/matrix_data.hpp"
#include "tests/conformance/probes/product.hpp"

namespace b200sim::conformance {
namespace {

constexpr uint32_t kProbedBytes = 32768;
constexpr uint32_t kIdentityBytes = 1024;

/// A normal number for each position. A byte has too few values, so it gets a hash.
uint64_t position_code(const std::string& type, uint32_t index) {
  if (type == "tf32") return (0x10000 + index) << 13;
  return element_bytes(type) == 2 ? 0x2000 + index : 8 + (index + index / 16 * 7 + index / 1024 * 3) % 107;
}

/// The byte address behind a result, or for a byte type its code.
uint32_t position_of(const std::string& type, uint32_t result) {
  if (type == "tf32") return 4 * ((result >> 13) - 0x10000);
  const auto code = static_cast<uint32_t>(float_type(type).encode(std::bit_cast<float>(result)));
  return element_bytes(type) == 2 ? 2 * (code - 0x2000) : code;
}

const Words& positions(const std::string& type) {
  static Words by_size[5];
  Words& memory = by_size[element_bytes(type)];
  uint32_t index = 0;
  if (memory.empty()) memory = packed_elements(type, kProbedBytes, [&] { return position_code(type, index++); });
  return memory;
}

Probe layout_probe(const std::string& type, bool is_a, const Descriptor& descriptor) {
  const uint32_t size = element_bytes(type);
  const uint32_t k_count = kProductRowBytes / size;
  const uint32_t rows = is_a ? kProductRows : 80;  // B is wider than any swizzle atom
  const uint32_t n = is_a ? k_count : rows;
  const Descriptor identity = dense_operand(kProbedBytes, k_count, size, 0, false);
  const Product product{.types = {type, type},
                        .shape = {.n = n},
                        .a = is_a ? std::optional(descriptor) : std::nullopt,
                        .b = is_a ? identity : descriptor,
                        .shared_bytes = kProbedBytes + kIdentityBytes};
  const auto data = [=](uint32_t) {
    ProductData tile{.shared = positions(type)};
    const uint64_t one = float_type(type).encode(1);
    for (uint32_t k = 0; k < k_count; ++k) {
      put_element(tile.shared, identity.address(k, k, size), size, one);
      put_element(tile.a, k * (kProductRowBytes + size), size, one);
    }
    return tile;
  };
  const char operand = is_a ? 'A' : 'B';
  Probe probe = product_probe(fmt::format("{} {} {}", type, operand, descriptor.name()), product, data);
  // Each word is how far an element lies from the one before, which keeps the recording small.
  probe.summarize = [=](const Words& d) {
    Words steps;
    uint32_t previous = 0;
    for (uint32_t index = 0; index < rows * k_count; ++index) {
      const uint32_t position = position_of(type, is_a ? d[index] : d[index % k_count * n + index / k_count]);
      steps.push_back(position - std::exchange(previous, position));
    }
    return steps;
  };
  probe.describe = [=](size_t word) {
    return fmt::format("bytes from the previous element to {}(row {}, k {})", operand, word / k_count, word % k_count);
  };
  return probe;
}

/// The right descriptor, and the ways to get it wrong or to stretch it.
std::vector<Descriptor> variations(const Descriptor& right) {
  std::vector<Descriptor> all;
  const auto vary = [&](std::initializer_list<uint32_t> values,
                        const std::function<void(Descriptor&, uint32_t)>& change) {
    for (const uint32_t value : values) change(all.emplace_back(right), value);
  };
  const uint32_t row = std::max(right.swizzle, 16U);
  // Steps along a row, some of which run off its end.
  vary({0, 16, 32, 48, 96, 112}, [](Descriptor& moved, uint32_t bytes) { moved.start += bytes; });
  vary({1, 2, 3, 4, 5, 6, 7}, [&](Descriptor& moved, uint32_t rows) { moved.start += 1024 + rows * row; });
  vary({1, 2, 5, 7}, [](Descriptor& phased, uint32_t offset) { phased.base_offset = offset; });
  vary({1, 3, 6}, [](Descriptor& phased, uint32_t lines) { phased.start += 128 * lines, phased.base_offset = lines; });
  vary({0, 48, 4096}, [](Descriptor& wrong, uint32_t bytes) { wrong.lbo = bytes; });
  vary({0, 80, 1152}, [](Descriptor& wrong, uint32_t bytes) { wrong.sbo = bytes; });
  vary({2048}, [](Descriptor& wrong, uint32_t start) { std::swap(wrong.lbo, wrong.sbo), wrong.start = start; });
  return all;
}

Probe shape_probe(const MmaTypes& types, const MmaShape& shape, bool a_in_shared, bool accumulate) {
  constexpr uint32_t kBStart = 2048;
  const uint32_t size = element_bytes(types.a);
  const Product product{.types = types,
                        .shape = shape,
                        .a = a_in_shared ? std::optional(dense_operand(0, kProductRows, size, 0, false)) : std::nullopt,
                        .b = dense_operand(kBStart, shape.n, size, 32, false),
                        .shared_bytes = kBStart + shape.n * kProductRowBytes,
                        .accumulate = accumulate};
  const std::string name =
      fmt::format("m64n{} {} {}A from {} times {}B{}", shape.n, types.name(), shape.negate_a ? "-" : "",
                  a_in_shared ? "shared memory" : "registers", shape.negate_b ? "-" : "", accumulate ? " plus C" : "");
  Probe probe = product_probe(name, product, [=](uint32_t) {
    Random random(name);
    ProductData tile{.shared = small_integers(types.a, kBStart, random), .a = small_integers(types.a, kBStart, random)};
    append(tile.shared, small_integers(types.b, shape.n * kProductRowBytes, random));
    for (uint32_t index = 0; index < kProductRows * shape.n; ++index) {
      tile.c.push_back(float_type(types.d).encode(random.between(-9, 9)));
    }
    return tile;
  });
  abridge(probe, shape.n, shape.n);
  return probe;
}

}  // namespace

Probes layout_probes() {
  Probes probes;
  for (const uint32_t swizzle : {0, 32, 64, 128}) {
    for (const bool is_a : {true, false}) {
      for (const bool mn_major : {false, true}) {
        const Descriptor right = dense_operand(1024, 80, 2, swizzle, mn_major);
        for (const Descriptor& descriptor : variations(right)) probes.push_back(layout_probe("bf16", is_a, descriptor));
        probes.push_back(layout_probe("f16", is_a, right));
      }
      for (const char* type : {"tf32", "e4m3", "e5m2"}) {
        for (const uint32_t start : {1024, 1056, 1136}) {
          probes.push_back(layout_probe(type, is_a, dense_operand(start, 80, element_bytes(type), swizzle, false)));
        }
      }
    }
  }
  for (const bool a_in_shared : {true, false}) {
    for (const uint32_t n : {8, 24, 128, 256})
      probes.push_back(shape_probe({"bf16", "bf16"}, {.n = n}, a_in_shared, true));
    for (const MmaTypes& types : {MmaTypes{"f16", "f16"}, MmaTypes{"f16", "f16", "f16"}, MmaTypes{"tf32", "tf32"},
                                  MmaTypes{"e4m3", "e5m2"}, MmaTypes{"e5m2", "e4m3", "f16"}}) {
      probes.push_back(shape_probe(types, {.n = 32, .negate_a = true}, a_in_shared, true));
      probes.push_back(shape_probe(types, {.n = 32, .negate_b = true}, a_in_shared, false));
    }
  }
  return probes;
}

}  // namespace b200sim::conformance
