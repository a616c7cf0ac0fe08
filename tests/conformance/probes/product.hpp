// One tensor-core instruction with M = 64: wgmma on an H100, and tcgen05.mma on a B200. The two take the same
// descriptors, so an H100's recording is a prediction for the B200.
#pragma once

#include "tests/conformance/harness/probe.hpp"
#include "tests/conformance/probes/tensor_core.hpp"

namespace b200sim::conformance {

inline constexpr uint32_t kProductRows = 64;
inline constexpr uint32_t kProductRowBytes = 32;

struct Product {
  MmaTypes types;
  MmaShape shape;
  std::optional<Descriptor> a;  ///< without it, A comes from registers, or from tensor memory
  Descriptor b;
  uint32_t shared_bytes = 0;
  bool accumulate = true;
  uint32_t repeats = 1;  ///< of the instruction, before any wait
  uint32_t tiles = 1;    ///< a CTA for each
};

/// One tile's data. A and C are row-major, and C has a word for each element, as D will.
struct ProductData {
  Words shared;
  Words a;  ///< may be left empty
  Words c;  ///< likewise
};

/// The result is each tile's D.
Probe product_probe(const std::string& name, const Product& product,
                    const std::function<ProductData(uint32_t tile)>& data);

/// Keeps the first `kept` words of a result, and a digest of each `run` words after them.
void abridge(Probe& probe, size_t kept, size_t run);

}  // namespace b200sim::conformance
