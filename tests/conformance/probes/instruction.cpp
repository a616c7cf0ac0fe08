#include "tests/conformance/probes/instruction.hpp"

#include <fmt/core.h>

#include "tests/conformance/harness/ptx_text.hpp"
#include "tests/conformance/probes/values.hpp"

namespace b200sim::conformance {
namespace {

constexpr std::string_view kResultNames = "de";
constexpr std::string_view kSourceNames = "abcf";
constexpr uint32_t kWarp = 32;

/// A byte lives in a wider register, whose upper bits must be ignored or extended.
std::string register_type(const std::string& type) { return type == "s8" || type == "u8" ? "b32" : type; }

uint32_t words_of(const std::string& type) { return type_bits(type) == 64 ? 2 : 1; }

uint32_t result_words(const Signature& signature) {
  uint32_t words = 0;
  for (const std::string& type : signature.results) words += words_of(type);
  return words;
}

std::string declare(char name, const std::string& type) {
  return type == "pred" ? fmt::format(".reg .pred {};\n", name)
                        : fmt::format(".reg .b{} {};\n", type_bits(register_type(type)), name);
}

std::string load_source(char name, const std::string& type, size_t offset) {
  if (type == "pred") return fmt::format("ld.global.b32 %r1, [%w0 + {}];\nsetp.ne.u32 {}, %r1, 0;\n", offset, name);
  return fmt::format("ld.global.b{} {}, [%w0 + {}];\n", type_bits(register_type(type)), name, offset);
}

std::string store_result(char name, const std::string& type, size_t offset) {
  const uint32_t bits = type_bits(register_type(type));
  if (bits == 1) return fmt::format("selp.u32 %r1, 1, 0, {};\nst.global.b32 [%w1 + {}], %r1;\n", name, offset);
  if (bits < 64) return fmt::format("st.global.b{} [%w1 + {}], {};\n", bits, offset, name);
  return fmt::format("mov.b64 {{%r1, %r3}}, {};\nst.global.b32 [%w1 + {}], %r1;\nst.global.b32 [%w1 + {}], %r3;\n",
                     name, offset, offset + 4);
}

std::vector<std::string> opcode_parts(const std::string& statement) { return split(split(statement, ' ')[0], '.'); }

std::string complete_statement(std::string text, const Signature& signature) {
  const std::string type = opcode_parts(text).back();
  for (size_t at = text.find('#'); at != std::string::npos; at = text.find('#')) text.replace(at, 1, type);
  if (text.find(' ') != std::string::npos) return text;
  text += " d";
  for (size_t index = 0; index < signature.sources.size(); ++index) text += fmt::format(", {}", kSourceNames[index]);
  return text;
}

std::string describe_word(const Signature& signature, const OperandRows& rows, size_t word) {
  const size_t row = word / result_words(signature);
  std::string text = fmt::format("lane {}", row % kWarp);
  for (size_t index = 0; index < signature.sources.size(); ++index) {
    text += fmt::format(", {}={:#x}", kSourceNames[index], rows[row][index]);
  }
  word %= result_words(signature);
  const size_t result = word >= words_of(signature.results[0]) ? 1 : 0;
  const bool is_upper = word - result * words_of(signature.results[0]) == 1;
  return fmt::format("{} -> {}{}", text, is_upper ? "upper word of " : "", kResultNames[result]);
}

}  // namespace

Signature parse_signature(const std::string& signature, const std::string& statement) {
  const std::vector<std::string> parts = opcode_parts(statement);
  const std::string& last = parts.back();
  Signature parsed;
  auto* side = &parsed.results;
  for (const std::string& word : split(signature, ' ')) {
    if (word == "=") {
      side = &parsed.sources;
    } else if (word == "W") {
      side->push_back(last[0] + std::to_string(2 * type_bits(last)));
    } else if (word == "D") {
      side->push_back(parts[parts.size() - 2]);
    } else {
      side->push_back(word == "T" ? last : word);
    }
  }
  return parsed;
}

OperandRows operand_rows(const std::vector<std::string>& types) {
  constexpr size_t kEdgesByOperandCount[] = {0, 1000, 24, 10, 5};
  OperandRows rows(1);
  for (size_t index = 0; index < types.size(); ++index) {
    std::vector<uint64_t> edges = edge_values(register_type(types[index]));
    edges.resize(std::min(edges.size(), kEdgesByOperandCount[types.size()]));
    OperandRows longer;
    for (auto row : rows) {
      for (const uint64_t edge : edges) {
        row[index] = edge;
        longer.push_back(row);
      }
    }
    rows = std::move(longer);
  }
  Random random("operands");
  for (const size_t least = rows.size() + 16; rows.size() < least || rows.size() % kWarp != 0;) {
    auto& row = rows.emplace_back();
    for (size_t index = 0; index < types.size(); ++index)
      row[index] = random_value(register_type(types[index]), random);
  }
  return rows;
}

Kernel instruction_kernel(const std::string& statement, const Signature& signature) {
  std::string before = fmt::format(R"(
    mad.lo.u32 %r0, %cta, 32, %thread;
    mad.wide.u32 %w0, %r0, 48, %in;
    mad.wide.u32 %w1, %r0, {}, %out;
    add.u64 %w2, %w0, 32;
    mad.lo.u32 %r2, %thread, 16, %smem;
  )",
                                   4 * result_words(signature));
  std::string after;
  for (size_t index = 0; index < signature.sources.size(); ++index) {
    before += declare(kSourceNames[index], signature.sources[index]);
    before += load_source(kSourceNames[index], signature.sources[index], 8 * index);
  }
  for (size_t index = 0; index < signature.results.size(); ++index) {
    before += declare(kResultNames[index], signature.results[index]);
    after += store_result(kResultNames[index], signature.results[index], 4 * index * words_of(signature.results[0]));
  }
  return {.body = before + statement + ";\n" + after, .shared_bytes = 16 * kWarp};
}

Probe instruction_probe(const std::string& statement, const Signature& signature, std::function<OperandRows()> rows) {
  if (!rows) rows = [signature] { return operand_rows(signature.sources); };
  const std::string text = complete_statement(statement, signature);
  const auto prepare = [=] {
    const OperandRows operands = rows();
    const auto count = static_cast<uint32_t>(operands.size());
    Launch launch{.input = Words(12 * count),
                  .output = Words(count * result_words(signature)),
                  .threads = kWarp,
                  .grid = {count / kWarp, 1, 1}};
    for (size_t index = 0; index < 4 * operands.size(); ++index) {
      put_element(launch.input, index / 4 * 48 + index % 4 * 8, 8, operands[index / 4][index % 4]);
    }
    return launch;
  };
  return {
      .name = text, .kernel = instruction_kernel(text, signature), .prepare = prepare, .describe = [=](size_t word) {
        return describe_word(signature, rows(), word);
      }};
}

Probes instruction_probes(std::initializer_list<Form> forms) {
  Probes probes;
  for (const Form& form : forms) {
    for (const std::string& statement : expand(form.pattern)) {
      probes.push_back(instruction_probe(statement, parse_signature(form.signature, statement)));
    }
  }
  return probes;
}

}  // namespace b200sim::conformance
