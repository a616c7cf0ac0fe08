// Clusters: special registers, the form of a shared address, distributed shared memory, and launch limits.
#include <fmt/format.h>

#include "tests/conformance/harness/ptx_text.hpp"
#include "tests/conformance/probes/groups.hpp"
#include "tests/conformance/probes/values.hpp"

namespace b200sim::conformance {
namespace {

constexpr uint32_t kWordsPerCta = 8;

/// One thread in each CTA. It starts with %r8 its next neighbour's rank, %r9 and %r10 that CTA's %smem and %barrier,
/// and 0x100 * rank + i in shared word i. It ends by showing %r0 to %r3 and its own first four shared words.
Probe across_cluster(const std::string& name, const std::string& statements, Extent grid = {4, 1, 1},
                     std::optional<Extent> cluster = Extent{4, 1, 1}) {
  const std::string body = init_barrier() + R"(
    mov.u32 %r11, %cluster_ctarank;
    mov.u32 %r12, %cluster_nctarank;
    add.u32 %r8, %r11, 1;
    rem.u32 %r8, %r8, %r12;
    mapa.shared::cluster.u32 %r9, %smem, %r8;
    mapa.shared::cluster.u32 %r10, %barrier, %r8;
    shl.b32 %r4, %r11, 8;
    add.u32 %r5, %r4, 1; add.u32 %r6, %r4, 2; add.u32 %r7, %r4, 3;
    st.shared.v4.b32 [%smem], {%r4, %r5, %r6, %r7};
    st.shared.v4.b32 [%smem + 16], {%r7, %r6, %r5, %r4};
    mov.u32 %r0, 0; mov.u32 %r1, 0; mov.u32 %r2, 0; mov.u32 %r3, 0;
    fence.proxy.async;
  )" + sync_cluster() + statements +
                           sync_cluster() + R"(
    ld.shared.v4.b32 {%r4, %r5, %r6, %r7}, [%smem];
    mov.u32 %r8, %ctaid.z; mov.u32 %r9, %nctaid.y; mov.u32 %r10, %ctaid.y; mov.u32 %r11, %nctaid.x;
    mad.lo.u32 %r8, %r8, %r9, %r10;
    mad.lo.u32 %r8, %r8, %r11, %cta;
    mad.wide.u32 %w0, %r8, 32, %out;
  )" + store_registers("%r", kWordsPerCta);
  Launch launch{
      .output = Words(kWordsPerCta * grid[0] * grid[1] * grid[2]), .threads = 1, .grid = grid, .cluster = cluster};
  const auto describe = [](size_t word) {
    return fmt::format("CTA {}, {}{}", word / kWordsPerCta, word % kWordsPerCta < 4 ? "%r" : "shared word ", word % 4);
  };
  return {.name = name,
          .kernel = {.body = body, .shared_bytes = 32},
          .prepare = [=] { return launch; },
          .describe = describe};
}

Probe launch_probe(const std::string& name, Launch launch, uint32_t shared_bytes = 0) {
  launch.output = {0};
  return {.name = name,
          .kernel = {.body = "@%first red.global.add.u32 [%out], 1;\n", .shared_bytes = shared_bytes},
          .prepare = [=] { return launch; },
          .describe = [](size_t) { return "CTAs that ran"; }};
}

void add_special_registers(Probes& probes) {
  std::vector<std::pair<std::string, std::string>> reads;
  for (const std::string& name : expand("%(ctaid|clusterid|nclusterid|cluster_ctaid|cluster_nctaid)")) {
    reads.emplace_back(name, fill("mov.u32 %r0, <r>.x; mov.u32 %r1, <r>.y; mov.u32 %r2, <r>.z;", {{"r", name}}));
  }
  reads.emplace_back(
      "%cluster_ctarank, %cluster_nctarank, %is_explicit_cluster",
      "mov.u32 %r0, %r11; mov.u32 %r1, %r12; mov.pred %p0, %is_explicit_cluster; selp.u32 %r2, 1, 0, %p0;");
  for (const auto& [name, statements] : reads) {
    probes.push_back(across_cluster(name + " in clusters of 2x2x2", statements, {4, 2, 4}, Extent{2, 2, 2}));
    probes.push_back(across_cluster(name + " in clusters of 1x3x1", statements, {2, 6, 1}, Extent{1, 3, 1}));
    probes.push_back(across_cluster(name + " without clusters", statements, {2, 2, 1}, std::nullopt));
  }
}

void add_distributed_memory(Probes& probes) {
  const std::string awaited = await_barrier() + "selp.u32 %r3, 1, 0, %p0;\n";
  const std::string expect = "mbarrier.arrive.expect_tx.shared.b64 _, [%barrier], 16;\n";
  const std::string generic = "cvt.u64.u32 %w1, %smem; cvta.shared.u64 %w1, %w1; mapa.u64 %w2, %w1, %r8;\n";
  const std::pair<const char*, std::string> cases[] = {
      {"shared addresses",
       "mov.u32 %r0, %smem; mov.u32 %r1, %r9; getctarank.shared::cluster.u32 %r2, %r9; "
       "getctarank.shared::cluster.u32 %r3, %smem;"},
      {"a static variable's address",
       ".shared .align 16 .b8 mine[48]; st.volatile.shared.b32 [mine], 1; "
       "mov.u32 %r0, mine; mov.u32 %r1, %smem; mov.u32 %r2, %dynamic_smem_size;"},
      {"generic addresses", generic + R"(
         sub.u64 %w3, %w2, %w1; cvt.u32.u64 %r0, %w3;
         cvta.to.shared::cluster.u64 %w3, %w2; cvt.u32.u64 %r1, %w3;
         getctarank.u64 %r2, %w2;
         isspacep.shared::cta %p0, %w2; isspacep.shared::cluster %p1, %w2; isspacep.shared::cta %p2, %w1;
         selp.u32 %r3, 1, 0, %p0; @%p1 add.u32 %r3, %r3, 2; @%p2 add.u32 %r3, %r3, 4;)"},
      {"ld.shared::cluster", "ld.shared::cluster.v4.b32 {%r0, %r1, %r2, %r3}, [%r9];"},
      {"ld.shared::cluster of the pair's even CTA",
       "and.b32 %r1, %smem, 0xFEFFFFFF; ld.shared::cluster.b32 %r0, [%r1];"},
      {"st.shared::cluster", "st.shared::cluster.v2.b32 [%r9 + 8], {%r4, %r5};"},
      {"generic ld and st", generic + "ld.b32 %r0, [%w2 + 4]; st.b32 [%w2], %r7;"},
      {"atom.shared::cluster", "atom.shared::cluster.add.u32 %r0, [%r9], %r5;"},
      {"remote arrive", "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r10];" + awaited},
      {"remote expect_tx and complete_tx",
       "mbarrier.arrive.expect_tx.release.cluster.shared::cluster.b64 _, [%r10], 48;" + sync_cluster() +
           "mbarrier.test_wait.parity.shared.b64 %p1, [%barrier], 0; selp.u32 %r0, 1, 0, %p1;" + sync_cluster() +
           "mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 [%r10], 48;" + awaited},
      {"cp.async.bulk to another CTA",
       expect +
           "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%r9], [%smem + 16], 16, [%r10];" +
           awaited},
      {"cp.reduce.async.bulk to another CTA",
       expect +
           "cp.reduce.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes.add.u32 "
           "[%r9], [%smem + 16], 16, [%r10];" +
           awaited},
  };
  for (const auto& [name, statements] : cases) probes.push_back(across_cluster(name, statements));
}

void add_launch_limits(Probes& probes) {
  for (const uint32_t size : {1, 3, 8, 9, 16, 17}) {
    for (const bool allow : {false, true}) {
      probes.push_back(
          launch_probe(fmt::format("cluster of {}{}", size, allow ? ", non-portable sizes allowed" : ""),
                       {.grid = {size, 1, 1}, .cluster = Extent{size, 1, 1}, .allow_large_cluster = allow}));
    }
  }
  probes.push_back(launch_probe("grid of 6 in clusters of 4", {.grid = {6, 1, 1}, .cluster = Extent{4, 1, 1}}));
  probes.push_back(launch_probe("grid of 0", {.grid = {0, 1, 1}}));
  probes.push_back(launch_probe("grid 65536 high", {.grid = {1, 65536, 1}}));
  for (const uint32_t threads : {0, 1024, 1025}) {
    probes.push_back(launch_probe(fmt::format("{} threads", threads), {.threads = threads}));
  }
  for (const uint32_t bytes : {232448, 232449}) {
    probes.push_back(launch_probe(fmt::format("{} bytes of shared memory", bytes), {}, bytes - 64));
  }
}

}  // namespace

Probes cluster_probes() {
  Probes probes;
  add_special_registers(probes);
  add_distributed_memory(probes);
  add_launch_limits(probes);
  return probes;
}

}  // namespace b200sim::conformance
