// Which thread holds which element: ldmatrix, stmatrix, movmatrix and mma.sync.
#include "tests/conformance/probes/fragments.hpp"

#include <fmt/core.h>

#include "tests/conformance/harness/ptx_text.hpp"
#include "tests/conformance/probes/groups.hpp"
#include "tests/conformance/probes/matrix_data.hpp"

namespace b200sim::conformance {
namespace {

constexpr uint32_t kMatrixBytes = 1024;

/// Each lane names a different row, in a scattered order, and starts with four words of the input in %r0 to %r3.
Probe matrix_move_probe(const std::string& statement) {
  const std::string bytes = std::to_string(kMatrixBytes);
  const bool is_store = statement.starts_with("stmatrix");
  const std::string body =
      copy_to_shared("%out", bytes) + own_part("%in", 16) + load_registers("%r", 4) +
      "mul.lo.u32 %r4, %thread, 37;\nand.b32 %r4, %r4, 63;\nmad.lo.u32 %r4, %r4, 16, %smem;\n" + statement +
      ";\nbar.sync 0;\n" +
      (is_store ? copy_from_shared("%out", bytes) : own_part("%out", 16) + store_registers("%r", 4));
  const auto describe = [=](size_t word) {
    return is_store ? fmt::format("shared byte {}", 4 * word) : fmt::format("lane {}, register {}", word / 4, word % 4);
  };
  Launch launch{.input = counting_halves(512, 0x8000), .output = counting_halves(kMatrixBytes, 0), .threads = 32};
  return {.name = statement,
          .kernel = {.body = body, .shared_bytes = kMatrixBytes},
          .prepare = [=] { return launch; },
          .describe = describe};
}

}  // namespace

Probe mma_sync_probe(const std::string& opcode, const std::string& data_name, const FragmentData& data) {
  const std::vector<std::string> parts = split(opcode, '.');
  const std::string& accumulator = parts.back();
  const std::string& factor = parts[parts.size() - 2];
  const uint32_t row_bytes = std::stoi(parts[3].substr(parts[3].find('k') + 1)) * element_bytes(factor);
  const uint32_t c_count = element_bytes(accumulator);
  const uint32_t tiles = 8;
  // A lane's ten words are four of A, two of B and four of C, of which a small shape uses the first.
  const std::string body = ".reg .b32 a<4>, b<2>, c<4>;\n" + own_part("%in", 40) + load_registers("a", 4) +
                           "add.u64 %w0, %w0, 16;\n" + load_registers("b", 2) + "add.u64 %w0, %w0, 8;\n" +
                           load_registers("c", 4) +
                           fmt::format("{0} {1}, {2}, {3}, {1};\n", opcode, register_list("c", c_count),
                                       register_list("a", row_bytes / 8), register_list("b", row_bytes / 16)) +
                           own_part("%out", 4 * c_count) + store_registers("c", c_count);
  const auto prepare = [=] {
    Random random(opcode + data_name);
    Launch launch{.output = Words(32 * tiles * c_count), .threads = 32 * tiles};
    for (uint32_t thread = 0; thread < launch.threads; ++thread) {
      append(launch.input, data(parts[parts.size() - 3], 16, false, random));
      append(launch.input, data(factor, 8, false, random));
      append(launch.input, data(accumulator, 16, true, random));
    }
    return launch;
  };
  return {.name = opcode + " on " + data_name, .kernel = {body}, .prepare = prepare, .describe = [=](size_t word) {
            return fmt::format("thread {}, register {}", word / c_count, word % c_count);
          }};
}

Probes fragment_probes() {
  Probes probes;
  for (const uint32_t count : {1, 2, 4}) {
    for (const char* pattern : {"ldmatrix.sync.aligned.m8n8.x<n>(|.trans).shared.b16 <registers>, [%r4]",
                                "stmatrix.sync.aligned.m8n8.x<n>(|.trans).shared.b16 [%r4], <registers>"}) {
      for (const std::string& statement :
           expand(fill(pattern, {{"n", count}, {"registers", register_list("%r", count)}}))) {
        probes.push_back(matrix_move_probe(statement));
      }
    }
  }
  probes.push_back(matrix_move_probe("movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r1"));
  const FragmentData integers = [](const std::string& type, size_t bytes, bool, Random& random) {
    return small_integers(type, bytes, random);
  };
  for (const char* pattern :
       {"mma.sync.aligned.m16n8k(8|16).row.col.(f32.bf16.bf16.f32|f32.f16.f16.f32|f16.f16.f16.f16)",
        "mma.sync.aligned.m16n8k(4|8).row.col.f32.tf32.tf32.f32",
        "mma.sync.aligned.m16n8k32.row.col.f32.(e4m3.e4m3|e5m2.e4m3).f32"}) {
    for (const std::string& opcode : expand(pattern))
      probes.push_back(mma_sync_probe(opcode, "small integers", integers));
  }
  return probes;
}

}  // namespace b200sim::conformance
