// Copies without a tensor map: cp.async, and the bulk copies and reductions.
#include <fmt/core.h>

#include "tests/conformance/harness/ptx_text.hpp"
#include "tests/conformance/probes/groups.hpp"
#include "tests/conformance/probes/values.hpp"

namespace b200sim::conformance {
namespace {

constexpr uint32_t kCopyBytes = 1024;

/// Shared memory starts as a copy of the output buffer, which the statements may change instead.
Probe copy_probe(const std::string& name, const std::string& statements, bool shows_shared) {
  const std::string bytes = std::to_string(kCopyBytes);
  const std::string body = init_barrier() + copy_to_shared(shows_shared ? "%out" : "%in", bytes) + own_part("%in", 32) +
                           "mad.lo.u32 %r0, %thread, 16, %smem;\n" + statements +
                           (shows_shared ? "bar.sync 0;\n" + copy_from_shared("%out", bytes) : "");
  const auto prepare = [] {
    return Launch{
        .input = counting_halves(2 * kCopyBytes), .output = counting_halves(kCopyBytes, 0xE001), .threads = 32};
  };
  return {.name = name,
          .kernel = {.body = body, .shared_bytes = kCopyBytes},
          .prepare = prepare,
          .describe = [](size_t word) { return fmt::format("byte {}", 4 * word); }};
}

}  // namespace

Probes copy_probes() {
  Probes probes;
  // %r1 is each source size from 0 to 16, and %r2 each from 0 to 4.
  const std::string sizes = "rem.u32 %r1, %thread, 17;\nrem.u32 %r2, %thread, 5;\nsetp.eq.u32 %p1, %r2, 1;\n";
  for (const char* pattern : {"cp.async.ca.shared.global [%r0], [%w0], (4|8|16|4, %r2|8, %r2|16, %r1|8, %p1)",
                              "cp.async.cg.shared.global(|.L2::128B) [%r0], [%w0 + 16], (16|16, %r1|16, %p1)"}) {
    for (const std::string& copy : expand(pattern)) {
      probes.push_back(copy_probe(copy, sizes + copy + ";\ncp.async.commit_group;\ncp.async.wait_group 0;\n", true));
    }
  }
  const std::string one_copy = "@%first cp.async.ca.shared.global [%r0], [%w0], 16;\n";
  probes.push_back(copy_probe("cp.async.wait_all", one_copy + "cp.async.wait_all;\n", true));
  const std::string show_completion = await_barrier() + "@%p0 st.shared.b32 [%smem + 1020], 1;\n";
  const std::string arrive = "@%first cp.async.mbarrier.arrive<noinc>.shared.b64 [%barrier];\n";
  probes.push_back(copy_probe("cp.async.mbarrier.arrive.noinc",
                              one_copy + fill(arrive, {{"noinc", ".noinc"}}) + show_completion, true));
  probes.push_back(copy_probe("cp.async.mbarrier.arrive",
                              one_copy + fill(arrive, {{"noinc", ""}}) +
                                  "@%first mbarrier.arrive.shared.b64 _, [%barrier];\n" + show_completion,
                              true));
  for (const std::string& load : expand("cp.async.bulk.shared::(cta|cluster).global.mbarrier::complete_tx::bytes")) {
    probes.push_back(copy_probe(load,
                                fmt::format("@%first {} [%smem + 48], [%in + 16], 560, [%barrier];\n"
                                            "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%barrier], 560;\n{}",
                                            load, show_completion),
                                true));
  }
  for (const char* pattern :
       {"cp.async.bulk.global.shared::cta.bulk_group",
        "cp.reduce.async.bulk.global.shared::cta.bulk_group.(add.u32|add.u64|add.f32|add.f64|add.noftz.f16|"
        "add.noftz.bf16|min.s32|min.f16|max.u64|max.bf16|inc.u32|dec.u32|and.b32|or.b64|xor.b32)"}) {
    for (const std::string& store : expand(pattern)) {
      probes.push_back(copy_probe(store,
                                  "@%first " + store + " [%out + 16], [%smem + 32], 208;\n" +
                                      "cp.async.bulk.commit_group;\ncp.async.bulk.wait_group 0;\n",
                                  false));
    }
  }
  return probes;
}

}  // namespace b200sim::conformance
