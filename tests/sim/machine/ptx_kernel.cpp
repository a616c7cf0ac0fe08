#include "tests/sim/machine/ptx_kernel.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace b200sim::machine {
namespace {

constexpr size_t kOutputWords = 4096;

std::string module_text(const std::string& body, const std::string& declarations, const std::string& attributes) {
  return fmt::format(R"(.version 9.0 .target sm_100a .address_size 64 .extern .shared .align 1024 .b8 tiles[]; {}
    .entry k(.param .u64 output) {} {{
    .reg .b32 %r<32>, tid, cta, smem; .reg .b64 %d<8>, out, mine; .reg .pred %p<8>;
    mov.u32 tid, %tid.x; mov.u32 cta, %ctaid.x; mov.u32 smem, tiles; ld.param.u64 out, [output];
    mov.u32 %r0, %ntid.x; mad.lo.u32 %r0, cta, %r0, tid; mad.wide.u32 mine, %r0, 4, out; mov.u32 %r0, 0;
    {}
    st.global.u32 [mine], %r0; }})",
                     declarations, attributes, body);
}

}  // namespace

PtxKernel::PtxKernel(const std::string& body, const std::string& declarations, const std::string& attributes)
    : module_(module_text(body, declarations, attributes), kB200, memory_),
      out_(static_cast<uint32_t*>(memory_.allocate(4 * kOutputWords))) {
  launch.kernel = module_.find_kernel("k");
  launch.block = {32};
  launch.dynamic_shared_bytes = 4096;
  launch.memory = &memory_;
  launch.parameters.resize(sizeof(out_));
  std::memcpy(launch.parameters.data(), static_cast<void*>(&out_), sizeof(out_));
}

LaunchResult PtxKernel::run() {
  std::fill_n(out_, kOutputWords, 0);
  return machine::run(launch);
}

std::vector<uint32_t> PtxKernel::results() {
  const LaunchResult result = run();
  EXPECT_EQ(result.outcome, LaunchResult::Outcome::finished)
      << result.refusal << (result.findings.empty() ? "" : result.findings[0].message);
  return {out_, out_ + launch.grid.count() * launch.block.count()};
}

std::string PtxKernel::finding() {
  const LaunchResult result = run();
  if (result.findings.size() != 1) return fmt::format("{} findings. {}", result.findings.size(), result.refusal);
  const Finding& finding = result.findings[0];
  std::string text = fmt::format("{}: {}", full_name(finding.code), finding.message);
  for (const Location& location : finding.locations) text += location.label.empty() ? "" : '\n' + location.label;
  for (const std::string& note : finding.notes) text += '\n' + note;
  return text;
}

}  // namespace b200sim::machine
