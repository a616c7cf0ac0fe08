// Instructions that span a warp or a CTA, and atomics.
#include <fmt/core.h>

#include "tests/conformance/harness/ptx_text.hpp"
#include "tests/conformance/probes/groups.hpp"
#include "tests/conformance/probes/instruction.hpp"
#include "tests/conformance/probes/values.hpp"

namespace b200sim::conformance {
namespace {

/// a is the lane's value, b the source lane or distance, and c the segment mask and clamp.
OperandRows shuffle_rows() {
  OperandRows rows;
  for (const uint64_t c : {0x1F, 0, 0x1000, 0x101F, 0x181F, 0x1C03, 0x0A15, 0x7}) {
    for (const uint64_t b : {0, 1, 5, 16, 31, 33, 100}) {
      for (uint64_t lane = 0; lane < 32; ++lane) rows.push_back({0x100 + lane, b == 100 ? lane * 7 + 3 : b, c});
    }
  }
  return rows;
}

/// a is the lane's value: all alike in some warps, of a few kinds or random in others. b is its group of members.
OperandRows member_rows(const std::string& type) {
  Random random("members");
  const std::vector<uint64_t> edges = edge_values(type);
  OperandRows rows;
  for (const uint32_t members : {0xFFFFFFFFU, 0x0000FFFFU, 0xA5A5A5A4U, 0x80000000U}) {
    for (uint32_t kinds = 0; kinds < 6; ++kinds) {
      for (uint32_t lane = 0; lane < 32; ++lane) {
        const uint64_t edge = edges[(kinds < 2 ? kinds : random.below(kinds + 1)) % edges.size()];
        rows.push_back({kinds == 5 ? random_value(type, random) : edge, members >> lane & 1 ? members : ~members});
      }
    }
  }
  return rows;
}

Probe cta_probe(const std::string& statement) {
  const std::string body =
      "rem.u32 %r0, %thread, 3;\nsetp.eq.u32 %p0, %r0, 0;\nsetp.lt.u32 %p1, %thread, 64;\n"
      "mov.u32 %r0, 7;\nsetp.ne.u32 %p2, %r0, 7;\n" +
      statement + ";\nselp.u32 %r1, 1, 0, %p2;\n" + own_part("%out", 8) + store_registers("%r", 2);
  return {.name = statement,
          .kernel = {body},
          .prepare = [] { return Launch{.output = Words(2 * 112), .threads = 112}; },
          .describe = [](size_t word) { return fmt::format("thread {}, {}", word / 2, word % 2 ? "%p2" : "%r0"); }};
}

/// The memory holds a beforehand and e afterwards.
Probe atomic_probe(const std::string& opcode, const std::string& space) {
  const bool is_swap = opcode.find(".cas.") != std::string::npos;
  const bool returns = opcode.starts_with("atom");
  const Signature signature = parse_signature(is_swap ? "T T = T T T" : "T T = T T", opcode);
  const std::vector<Substitution> parts = {{"opcode", std::string(opcode).insert(opcode.find('.'), space)},
                                           {"space", space},
                                           {"bits", type_bits(signature.results[0])},
                                           {"at", space == ".shared" ? "[%r2]" : "[%w2]"},
                                           {"d", returns ? "d, " : ""},
                                           {"c", is_swap ? ", c" : ""}};
  const std::string statement = fill("<opcode> <d><at>, b<c>", parts);
  Probe probe = instruction_probe(fill("mov.b<bits> d, 0; st<space>.b<bits> <at>, a; ", parts) + statement +
                                      fill("; ld.volatile<space>.b<bits> e, <at>", parts),
                                  signature);
  probe.name = statement;
  if (opcode.ends_with("f64")) probe.tolerates = both_f64_nan;
  return probe;
}

}  // namespace

Probes warp_probes() {
  Probes probes;
  for (const std::string& statement : expand("shfl.sync.(up|down|bfly|idx).b32 d|e, a, b, c, -1")) {
    probes.push_back(instruction_probe(statement, parse_signature("T pred = T T T", statement), shuffle_rows));
  }
  const Form by_members[] = {
      {"vote.sync.(all|any|uni).pred d, (a|!a), b", "pred = pred b32"},
      {"vote.sync.ballot.b32 d, (a|!a), b", "b32 = pred b32"},
      {"match.any.sync.b(32|64) d, a, b", "b32 = T b32"},
      {"match.all.sync.b(32|64) d|e, a, b", "b32 pred = T b32"},
      {"redux.sync.(add|min|max).(s|u)32 d, a, b", "T = T b32"},
      {"redux.sync.(and|or|xor).b32 d, a, b", "T = T b32"},
      {"elect.sync d|e, b", "b32 pred = b32 b32"},
      {"mov.u32 d, %(laneid|lanemask_eq|lanemask_lt|lanemask_le|lanemask_gt|lanemask_ge)", "b32 = b32 b32"},
  };
  for (const Form& form : by_members) {
    for (const std::string& statement : expand(form.pattern)) {
      const Signature signature = parse_signature(form.signature, statement);
      probes.push_back(instruction_probe(statement, signature, [=] { return member_rows(signature.sources[0]); }));
    }
  }
  for (const char* pattern : {"bar.red.popc.u32 %r0, 1, (%p0|!%p0|%p1)", "bar.red.(and|or).pred %p2, 2, (%p0|!%p2|%p2)",
                              "@%p1 barrier.red.popc.u32 %r0, 3, 64, %p0", "activemask.b32 %r0",
                              "@!%p1 exit; bar.red.popc.u32 %r0, 0, %p0"}) {
    for (const std::string& statement : expand(pattern)) probes.push_back(cta_probe(statement));
  }
  return probes;
}

Probes atomic_probes() {
  Probes probes = instruction_probes({
      {"st.global.b64 [%w2], a; mov.b64 {%r4, %r5}, b; atom.global.add.v2.f32 {%r6, %r7}, [%w2], {%r4, %r5}; "
       "mov.b64 d, {%r6, %r7}; ld.volatile.global.b64 e, [%w2]",
       "b64 b64 = f32x2 f32x2"},
      {"st.global.v2.b32 [%w2], {a, a}; red.global.(add|min|max).noftz.v2.(f16x2|bf16x2) [%w2], {b, a}; "
       "ld.volatile.global.b64 d, [%w2]",
       "b64 = f16x2 f16x2"},
      // Every lane on one address: the order is free, so only the final value counts.
      {"st.shared.b32 [%r2], 0; bar.sync 0; atom.shared.(add.u32|max.s32|xor.b32) d, [%smem], a; bar.sync 0; "
       "ld.shared.b32 d, [%smem]",
       "b32 = b32"},
  });
  for (const char* pattern :
       {"atom.(add.u32|add.s32|add.u64|inc.u32|dec.u32|add.f32|add.f64)", "atom.(min|max).(s|u)(32|64)",
        "atom.(and|or|xor|exch|cas).b(32|64)", "atom.cas.b16", "atom.add.noftz.(f16|f16x2|bf16|bf16x2)",
        "red.(add.u32|add.f32|add.f64|max.s64|add.noftz.bf16x2)"}) {
    for (const std::string& opcode : expand(pattern)) {
      for (const char* space : {".global", ".shared"}) probes.push_back(atomic_probe(opcode, space));
    }
  }
  return probes;
}

}  // namespace b200sim::conformance
