#include "tests/conformance/probes/product.hpp"

#include <fmt/core.h>

#include "tests/conformance/harness/ptx_text.hpp"
#include "tests/conformance/probes/matrix_data.hpp"

namespace b200sim::conformance {
namespace {

constexpr uint32_t kMatrixABytes = kProductRows * kProductRowBytes;

uint32_t d_bytes(const Product& product) { return 4 * kProductRows * product.shape.n; }

std::string repeated(const std::string& statement, uint32_t times) {
  std::string text;
  while (times-- > 0) text += statement;
  return text;
}

/// Fills shared memory, and points %w1 at this tile's A, %w2 at its C and %w3 at its D. %w4 and %w5 describe A and B.
std::string set_up_tile(const Product& product, bool is_tcgen05) {
  return fill(
             "mad.wide.u32 %w0, %cta, <tile>, %in;\nadd.u64 %w1, %w0, <shared>;\nadd.u64 %w2, %w1, <a>;\n"
             "mad.wide.u32 %w3, %cta, <d>, %out;\nsetp.ne.u32 %p1, %arg4, 0;\n",
             {{"tile", product.shared_bytes + kMatrixABytes + d_bytes(product)},
              {"shared", product.shared_bytes},
              {"a", kMatrixABytes},
              {"d", d_bytes(product)}}) +
         copy_to_shared("%w0", std::to_string(product.shared_bytes)) +
         load_descriptor("%w4", "%arg0", "%arg1", is_tcgen05) + load_descriptor("%w5", "%arg2", "%arg3", is_tcgen05);
}

std::string wgmma_body(const Product& product) {
  const uint32_t n = product.shape.n;
  const bool is_half = product.types.d == "f16";
  const uint32_t count = is_half ? n / 4 : n / 2;
  std::string loads;
  std::string stores;
  // A thread holds pairs of columns, eight apart, in two rows that are eight apart.
  for (uint32_t pair = 0; pair < n / 4; ++pair) {
    const std::vector<Substitution> parts = {
        {"offset", pair % 2 * 32 * n + pair / 2 * 32},
        {"two", is_half ? "%r4, %r5" : fmt::format("d{}, d{}", 2 * pair, 2 * pair + 1)},
        {"pair", pair}};
    loads += fill("ld.global.v2.b32 {<two>}, [%w2 + <offset>];\n", parts);
    if (is_half) {
      loads += fill("prmt.b32 d<pair>, %r4, %r5, 0x5410;\n", parts);
      stores += fill("and.b32 %r4, d<pair>, 0xFFFF; shr.u32 %r5, d<pair>, 16;\n", parts);
    }
    stores += fill("st.global.v2.b32 [%w3 + <offset>], {<two>};\n", parts);
  }
  std::string transposes;
  if (product.types.kind() == "f16") {
    transposes =
        fmt::format("{}, {:d}", product.a ? fmt::format(", {:d}", product.a->mn_major) : "", product.b.mn_major);
  }
  const std::string product_text =
      "wgmma.mma_async.sync.aligned.m64n<n>k<k>.<types> <d>, <a>, %w5, %p1, <a_sign>, <b_sign><transposes>;\n";
  return set_up_tile(product, false) + fill(R"(
    .reg .b32 a<4>, d<<count>>;
    bfe.u32 %r0, %thread, 2, 3;
    bfe.u32 %r1, %thread, 5, 2;
    mad.lo.u32 %r0, %r1, 16, %r0;
    and.b32 %r1, %thread, 3;
    mad.lo.u32 %r2, %r0, 8, %r1;
    mad.wide.u32 %w1, %r2, 4, %w1;
    mad.lo.u32 %r2, %r0, <half_n>, %r1;
    mad.wide.u32 %w2, %r2, 8, %w2;
    mad.wide.u32 %w3, %r2, 8, %w3;
    ld.global.b32 a0, [%w1]; ld.global.b32 a1, [%w1 + 256]; ld.global.b32 a2, [%w1 + 16]; ld.global.b32 a3, [%w1 + 272];
    <loads>
    wgmma.fence.sync.aligned;
    <products>
    wgmma.commit_group.sync.aligned;
    wgmma.wait_group.sync.aligned 0;
    <stores>
  )",
                                            {{"products", repeated(product_text, product.repeats)},
                                             {"count", count},
                                             {"half_n", n / 2},
                                             {"n", n},
                                             {"k", kProductRowBytes / element_bytes(product.types.a)},
                                             {"types", product.types.name()},
                                             {"d", register_list("d", count)},
                                             {"a", product.a ? "%w4" : register_list("a", 4)},
                                             {"a_sign", product.shape.negate_a ? -1 : 1},
                                             {"b_sign", product.shape.negate_b ? -1 : 1},
                                             {"transposes", transposes},
                                             {"loads", loads},
                                             {"stores", stores}});
}

/// D is in the first columns, and A from column 256. With M = 64 each warp's 16 rows are in its first 16 lanes.
std::string tcgen05_body(const Product& product) {
  constexpr uint32_t kColumns = 512;
  const uint32_t n = product.shape.n;
  const std::string rows =
      fill(R"(
    .reg .b32 a<8>, d<<n>>;
    and.b32 %r0, %thread, 15;
    bfe.u32 %r1, %thread, 5, 2;
    mad.lo.u32 %r0, %r1, 16, %r0;
    mad.wide.u32 %w0, %r0, 32, %w1;
    <load_a>
    tcgen05.st.sync.aligned.32x32b.x8.b32 [my_tmem + 256], {a0, a1, a2, a3, a4, a5, a6, a7};
    mad.wide.u32 %w0, %r0, <pitch>, %w2;
    <load_c>
  )",
           {{"n", n}, {"pitch", 4 * n}, {"load_a", load_registers("a", 8)}, {"load_c", load_registers("d", n)}});
  std::string stores;
  std::string loads;
  std::string results;
  for (uint32_t column = 0; column < n; ++column) {
    const std::vector<Substitution> parts = {
        {"c", column}, {"offset", 4 * column}, {"mask", product.types.d == "f16" ? 0xFFFF : -1}};
    stores += fill("tcgen05.st.sync.aligned.32x32b.x1.b32 [my_tmem + <c>], {d<c>};\n", parts);
    loads += fill("tcgen05.ld.sync.aligned.32x32b.x1.b32 {d<c>}, [my_tmem + <c>];\n", parts);
    results += fill("and.b32 d<c>, d<c>, <mask>; @%p2 st.global.b32 [%w0 + <offset>], d<c>;\n", parts);
  }
  return allocate_tmem(kColumns, 1) + set_up_tile(product, true) + rows + stores + "tcgen05.wait::st.sync.aligned;\n" +
         sync_tcgen05(1) +
         repeated(fmt::format("@%first tcgen05.mma.cta_group::1.kind::{} [tmem], {}, %w5, %arg5, %p1;\n",
                              product.types.kind(), product.a ? "%w4" : "[tmem + 256]"),
                  product.repeats) +
         commit_and_wait("%first", 1) + loads + "tcgen05.wait::ld.sync.aligned;\n" +
         fmt::format("and.b32 %r1, %thread, 16;\nsetp.eq.u32 %p2, %r1, 0;\nmad.wide.u32 %w0, %r0, {}, %w3;\n", 4 * n) +
         results + free_tmem(kColumns, 1);
}

}  // namespace

Probe product_probe(const std::string& name, const Product& product, const std::function<ProductData(uint32_t)>& data) {
  const auto prepare = [=] {
    const Descriptor a = product.a.value_or(Descriptor{});
    Launch launch{.output = Words(product.tiles * d_bytes(product) / 4),
                  .arguments = {a.low(), a.high(), product.b.low(), product.b.high(), product.accumulate,
                                instruction_descriptor(product.types, product.shape, a.mn_major, product.b.mn_major)},
                  .grid = {product.tiles, 1, 1}};
    for (uint32_t tile = 0; tile < product.tiles; ++tile) {
      ProductData parts = data(tile);
      parts.shared.resize(product.shared_bytes / 4);
      parts.a.resize(kMatrixABytes / 4);
      parts.c.resize(d_bytes(product) / 4);
      for (const Words* part : {&parts.shared, &parts.a, &parts.c}) append(launch.input, *part);
    }
    return launch;
  };
  const uint32_t n = product.shape.n;
  return {.name = name,
          .kernel = {tcgen05_body(product), wgmma_body(product), product.shared_bytes},
          .prepare = prepare,
          .describe = [=](size_t word) { return fmt::format("D[{}][{}]", word / n, word % n); }};
}

void abridge(Probe& probe, size_t kept, size_t run) {
  probe.summarize = [=](const Words& output) {
    Words result(output.begin(), output.begin() + static_cast<int>(kept));
    for (size_t start = kept; start < output.size(); start += run) result.push_back(digest(&output[start], run));
    return result;
  };
  probe.describe = [=, whole = probe.describe](size_t word) {
    return word < kept ? whole(word)
                       : fmt::format("digest of {} words from {}", run, whole(kept + (word - kept) * run));
  };
}

}  // namespace b200sim::conformance
