// The register-to-register instructions whose every bit is defined.
#include "tests/conformance/harness/ptx_text.hpp"
#include "tests/conformance/probes/groups.hpp"
#include "tests/conformance/probes/instruction.hpp"

namespace b200sim::conformance {

Probes integer_probes() {
  return instruction_probes({
      {"(add|sub|mul.lo|mul.hi|div|rem|min|max).(s|u)(16|32|64)", "T = T T"},
      {"(add|sub).sat.s32", "T = T T"},
      {"(add|min|max).(s|u)16x2", "T = T T"},
      {"(min|max).relu.(s32|s16x2)", "T = T T"},
      {"mul.wide.(s|u)(16|32)", "W = T T"},
      {"(mad.lo|mad.hi|sad).(s|u)(16|32|64)", "T = T T T"},
      {"mad.wide.(s|u)(16|32)", "W = T T W"},
      {"(mad|mad24).hi.sat.s32", "T = T T T"},
      {"mul24.(lo|hi).(s|u)32", "T = T T"},
      {"mad24.(lo|hi).(s|u)32", "T = T T T"},
      {"(abs|neg).s(16|32|64)", "T = T"},
      {"mov.s(32|64) d, a; @c (sub|mul.hi|div).# d, d, b", "T = T T pred"},
      {"(dp4a|dp2a.lo|dp2a.hi).(s|u)32.(s|u)32", "T = T T T"},
      {"(add|sub).cc.(s|u)(32|64) d, a, b; (addc|subc).# e, 0, 0", "T T = T T"},
      {"add.cc.u(32|64) e, c, c; addc.cc.# d, a, b; addc.# e, 0, 0", "T T = T T T"},
      {"sub.cc.u(32|64) e, 1, c; subc.cc.# d, a, b; subc.# e, 0, 0", "T T = T T T"},
      {"mad.(lo|hi).cc.(s|u)(32|64) d, a, b, c; addc.# e, 0, 0", "T T = T T T"},
      {"add.cc.(s|u)(32|64) e, f, f; madc.(lo|hi).cc.# d, a, b, c; addc.# e, 0, 0", "T T = T T T T"},
  });
}

Probes bit_probes() {
  return instruction_probes({
      {"(and|or|xor).(pred|b16|b32|b64)", "T = T T"},
      {"not.(pred|b16|b32|b64)", "T = T"},
      {"cnot.b(16|32|64)", "T = T"},
      {"(shl.b|shr.b|shr.u|shr.s)(16|32|64)", "T = T amount"},
      {"shf.(l|r).(clamp|wrap).b32", "T = T T amount"},
      {"lop3.b32 d, a, b, c, (0x1A|0x80|0x96|0xE8|0xCA|0x01)", "T = T T T"},
      {"lop3.(and|or).b32 d|e, a, b, c, 0x28, f", "T pred = T T T pred"},
      {"(popc|clz).b(32|64)", "u32 = T"},
      {"brev.b(32|64)", "T = T"},
      {"bfind(|.shiftamt).(s|u)(32|64)", "u32 = T"},
      {"fns.b32", "T = T bit offset"},
      {"bfe.(s|u)(32|64)", "T = T amount amount"},
      {"bfi.b(32|64)", "T = T T amount amount"},
      {"bmsk.(clamp|wrap).b32", "T = amount amount"},
      {"szext.(clamp|wrap).(s|u)32", "T = T amount"},
      {"prmt.b32(|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16)", "b32 = b32 b32 selector"},
      {"mov.b32 d, {a, b}", "b32 = b16 b16"},
      {"mov.b64 d, {a, b}", "b64 = b32 b32"},
      {"mov.b64 d, {a, b, c, f}", "b64 = b16 b16 b16 b16"},
      {"mov.b32 {d, e}, a", "b16 b16 = b32"},
      {"mov.b64 {d, e}, a", "b32 b32 = b64"},
      {"mov.b64 {_, d, _, e}, a", "b16 b16 = b64"},
      // A 16-bit result that overflowed must not leak into what reads it.
      {"(add|mul.lo).u16 e, a, b; mov.b32 d, {e, e}", "b32 b16 = T T"},
      {"(add|mul.lo).u16 e, a, b; cvt.(u32.u16|s32.s16) d, e", "b32 b16 = T T"},
  });
}

Probes comparison_probes() {
  const std::string any = "(eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan)";
  return instruction_probes({
      {"setp.(eq|ne|lt|le|gt|ge).(s|u)(16|32|64)", "pred = T T"},
      {"setp.(lo|ls|hi|hs).u32", "pred = T T"},
      {"setp.(eq|ne).b(16|32|64)", "pred = T T"},
      {"setp." + any + ".(f32|ftz.f32|f64|f16)", "pred = T T"},
      {"setp.(eq|lt|geu|nan).(ftz.f16|bf16)", "pred = T T"},
      {"setp.(eq|lt|geu).(f16x2|ftz.f16x2|bf16x2|f32) d|e, a, b", "pred pred = T T"},
      {"setp.lt.(and|or|xor).(s32|f32|f16x2) d|e, a, b, (c|!c)", "pred pred = T T pred"},
      {"set.(eq|lt).(u32|s32|f32).(s16|u32|s64|f32|f64)", "D = T T"},
      {"set.gtu.ftz.(u32|f32).f32", "D = T T"},
      {"set.le.(and|or|xor).u32.f32", "D = T T pred"},
      {"set.(eq|ltu).(f16|bf16).(f16|f32)", "D = T T"},
      {"set.(eq|ltu).(u16|s32).(f16|bf16)", "D = T T"},
      {"set.(eq|ltu).(f16x2.f16x2|u32.f16x2|bf16x2.bf16x2|u32.bf16x2)", "D = T T"},
      {"selp.(b16|s32|f32|u64|f64)", "T = T T pred"},
      {"slct.(b16|f32|u64).(s32|f32)", "D = D D T"},
      {"slct.ftz.u32.f32", "D = D D T"},
      {"testp.(finite|infinite|number|notanumber|normal|subnormal).f(32|64)", "pred = T"},
  });
}

Probes float_probes() {
  return instruction_probes({
      {"(add|sub|mul)(|.rn|.rz|.rm|.rp)(|.ftz)(|.sat).f32", "T = T T"},
      {"(add|sub|mul|div).(rn|rz|rm|rp).f64", "T = T T"},
      {"fma.(rn|rz|rm|rp).(f32|ftz.f32|sat.f32|f64)", "T = T T T"},
      {"mad.rn.(f32|ftz.sat.f32|f64)", "T = T T T"},
      {"div.(rn|rz|rm|rp)(|.ftz).f32", "T = T T"},
      {"(rcp|sqrt).(rn|rz|rm|rp).(f32|ftz.f32|f64)", "T = T"},
      {"(abs|neg).(f32|ftz.f32|f64|f16|ftz.f16|f16x2|ftz.f16x2|bf16|bf16x2)", "T = T"},
      {"copysign.f(32|64)", "T = T T"},
      {"(min|max)(|.ftz)(|.NaN)(|.xorsign.abs).(f32|f16|f16x2)", "T = T T"},
      {"(min|max)(|.NaN)(|.xorsign.abs).(bf16|bf16x2)", "T = T T"},
      {"(min|max).f64", "T = T T"},
      {"(add|sub|mul)(|.ftz)(|.sat).(f16|f16x2)", "T = T T"},
      {"(add|sub|mul).rn.(bf16|bf16x2)", "T = T T"},
      {"fma.rn(|.ftz)(|.sat|.relu).(f16|f16x2)", "T = T T T"},
      {"fma.rn(|.relu).(bf16|bf16x2)", "T = T T T"},
      // Idle lanes keep their value, and the next instruction is back to the default rounding.
      {"mov.f32 d, b; @c (add.rm.ftz|mul.rn|max.NaN|div.rz|add.sat).f32 d, d, a; mul.rn.f32 e, a, b", "T T = T T pred"},
  });
}

Probes conversion_probes() {
  const std::string integers = "(s|u)(8|16|32|64)";
  return instruction_probes({
      {"cvt." + integers + "." + integers, "D = T"},
      {"cvt.sat.(s8|u8|s16|u16).(s|u)(32|64)", "D = T"},
      {"cvt.sat.(s32.u32|u32.s32|s32.s64|u32.s64|s32.u64|u32.u64|s64.u64|u64.s64|u64.s32|s8.u8|u8.s16)", "D = T"},
      {"mov.b64 e, a; cvt.(s16.s32|u16.s32|s32.u8|s8.u64) d, e", "b64 b64 = b64"},  // in wider registers
      {"cvt.(rn|rz|rm|rp).(f16|f32|f64)." + integers, "D = T"},
      {"cvt.(rn|rz|rm|rp).bf16.(s|u)(16|32|64)", "D = T"},
      {"cvt.rn.sat.(f16|f32|f64).s32", "D = T"},
      {"cvt.(rni|rzi|rmi|rpi)." + integers + ".(f16|f32|f64)", "D = T"},
      {"cvt.(rni|rzi|rmi|rpi).(s|u)(16|32|64).bf16", "D = T"},
      {"cvt.(rzi|rmi|rpi).(ftz|sat).(s32|u64).f32", "D = T"},
      {"cvt(|.rni|.rzi|.rmi|.rpi).(f16.f16|bf16.bf16|f32.f32|ftz.f32.f32|f64.f64)", "D = T"},
      {"cvt(|.rni).sat.(f16.f16|f32.f32|f64.f64)", "D = T"},
      {"cvt.(f32.f16|f32.bf16|f64.f16|f64.bf16|f64.f32|ftz.f64.f32|ftz.f32.f16|ftz.f32.bf16)", "D = T"},
      {"cvt.sat.(f32.f16|f64.f32)", "D = T"},
      {"cvt.(rn|rz|rm|rp)(|.ftz).(f16.f32|bf16.f32|f32.f64)", "D = T"},
      {"cvt.(rn|rz|rm|rp).(f16.f64|bf16.f64|f16.bf16|bf16.f16|sat.f16.f32|sat.f32.f64)", "D = T"},
      {"cvt.(rn|rz)(.relu|.satfinite|.relu.satfinite).(f16|bf16).f32", "D = T"},
      {"cvt.(rn|rz)(|.relu)(|.satfinite).(f16x2|bf16x2).f32", "D = T T"},
      {"cvt.(rn|rz).(f16x2|bf16x2).f32 d, a, 0f3F800000", "D = T"},
      {"cvt.(rna|rna.satfinite|rn|rz|rn.relu|rz.relu).tf32.f32", "D = T"},
      {"cvt.rn.satfinite(|.relu).(e4m3x2|e5m2x2).f32", "D = T T"},
      {"cvt.rn.satfinite(|.relu).(e4m3x2|e5m2x2).f32 d, a, 0f3F800000", "D = T"},
      {"cvt.rn.satfinite(|.relu).(e4m3x2|e5m2x2).f16x2", "D = T"},
      {"cvt.rn(|.relu).f16x2.(e4m3x2|e5m2x2)", "D = T"},
      {"cvt.pack.sat.(s|u)16.s32", "u32 = T T"},
      {"cvt.pack.sat.(s|u)(2|4|8).s32.b32", "u32 = s32 s32 T"},
  });
}

// An H100 lacks these forms. It runs what the ISA defines each to be.
Probes blackwell_scalar_probes() {
  Probes probes;
  const auto add = [&](const std::string& pattern, const std::string& types, const std::string& definition) {
    for (const std::string& statement : expand(pattern)) {
      const Signature signature = parse_signature(types, statement);
      const size_t last_dot = statement.rfind('.');
      Probe& probe = probes.emplace_back(instruction_probe(statement, signature));
      const std::string text =
          fill(definition, {{"op", statement.substr(0, last_dot)}, {"T", statement.substr(last_dot + 1)}});
      probe.kernel.sm90_body = instruction_kernel(text, signature).body;
    }
  };
  const std::string unpack = "mov.b64 {%r4, %r5}, a; mov.b64 {%r6, %r7}, b; ";
  add("(add|sub|mul).(rn|rz|rm|rp)(|.ftz).f32x2", "T = T T",
      unpack + "<op>.f32 %r4, %r4, %r6; <op>.f32 %r5, %r5, %r7; mov.b64 d, {%r4, %r5}");
  add("fma.(rn|rz|rm|rp)(|.ftz).f32x2", "T = T T T",
      unpack +
          "mov.b64 {%r8, %r9}, c; <op>.f32 %r4, %r4, %r6, %r8; <op>.f32 %r5, %r5, %r7, %r9; mov.b64 d, {%r4, %r5}");
  add("(min|max)(|.ftz)(|.NaN).f32", "T = T T T", "<op>.f32 d, a, b; <op>.f32 d, d, c");
  add("(add|sub).(rn|rm)(|.sat).f32.(f16|bf16)", "f32 = T f32", "cvt.f32.<T> d, a; <op> d, d, b");
  add("fma.(rn|rz|rm|rp).f32.(f16|bf16)", "f32 = T T f32", "cvt.f32.<T> d, a; cvt.f32.<T> %r4, b; <op> d, d, %r4, c");
  for (const std::string& modifiers : expand("(min|max)(|.abs)(|.NaN)")) {
    const Signature signature{{"f32"}, {"f32"}};
    std::string butterfly = modifiers.find("abs") == std::string::npos ? "mov.f32 d, a" : "abs.f32 d, a";
    for (const int distance : {1, 2, 4, 8, 16}) {
      butterfly += fill(
          "; shfl.sync.bfly.b32 %r4, d, <distance>, 31, -1; <op><nan>.f32 d, d, %r4",
          {{"distance", distance}, {"op", modifiers.substr(0, 3)}, {"nan", modifiers.ends_with("NaN") ? ".NaN" : ""}});
    }
    probes.push_back(instruction_probe("redux.sync." + modifiers + ".f32 d, a, -1", signature));
    probes.back().kernel.sm90_body = instruction_kernel(butterfly, signature).body;
  }
  return probes;
}

}  // namespace b200sim::conformance
