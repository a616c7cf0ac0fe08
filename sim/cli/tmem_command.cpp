#include <algorithm>
#include <bit>

#include "sim/cli/answer.hpp"
#include "sim/cli/layout_commands.hpp"
#include "sim/layout/pasted_values.hpp"

namespace b200sim::cli {
namespace {

using namespace layout;

constexpr uint32_t kRegistersShown = 8;

std::vector<std::string> tmem_address_problems(TmemAddress address) {
  std::vector<std::string> problems;
  if (address.lane >= kTmemLanes) {
    problems.push_back(fmt::format("lane {} does not exist; the lanes are 0 to {}", address.lane, kTmemLanes - 1));
  }
  if (address.column >= kTmemColumns) {
    problems.push_back(fmt::format("column {} does not exist; the columns are 0 to {}, and they count 32-bit cells",
                                   address.column, kTmemColumns - 1));
  }
  return problems;
}

uint32_t repeats_of(const TmemOptions& options, TmemShape shape) {
  if (options.repeats.empty()) return 1;
  const size_t digits = std::min(options.repeats.find_first_not_of(".xX"), options.repeats.size());
  const uint32_t repeats = layout::parse_number("--num", options.repeats.substr(digits));
  if (!std::has_single_bit(repeats) || repeats > max_repeats(shape)) {
    throw layout::UsageError(fmt::format("--num is {}; shape {} takes a power of two up to {}", repeats,
                                         to_string(shape), max_repeats(shape)));
  }
  return repeats;
}

void add_thread_table(Answer& answer, TmemAddress address, const TmemOptions& options) {
  const TmemShape shape = options.shape.empty() ? TmemShape::s32x32b : layout::parse_shape(options.shape);
  const uint32_t repeats = repeats_of(options, shape);
  const uint32_t registers = repeats * registers_per_repeat(shape);
  const uint32_t split = options.split.empty() ? repeats : layout::parse_number("--split", options.split);
  if (split >= kTmemColumns)
    throw layout::UsageError(fmt::format("--split is {}; there are {} columns", split, kTmemColumns));
  if (shape == TmemShape::s16x32bx2 && options.split.empty()) {
    answer.note(fmt::format("a half-split offset of {} is assumed; --split gives another", split));
  }

  answer.line("\n.{}.x{}: the (lane, column) in each thread's registers", to_string(shape), repeats);
  TmemAddress last = address;
  for (uint32_t thread = 0; thread < 32; ++thread) {
    std::string row;
    Json cells = Json::array();
    for (uint32_t reg = 0; reg < registers; ++reg) {
      const TmemAddress offset = tmem_cell(shape, thread, reg);
      const uint32_t lane = address.lane + offset.lane;
      const uint32_t column =
          address.column + offset.column + (shape == TmemShape::s16x32bx2 && thread >= 16 ? split : 0);
      last = {std::max(last.lane, lane), std::max(last.column, column)};
      cells.push_back({lane, column});
      if (reg < kRegistersShown - 1 || reg == registers - 1) row += fmt::format(" ({:3},{:3})", lane, column);
      if (reg == kRegistersShown - 1 && registers > kRegistersShown) row += " ...";
    }
    answer.line("  thread {:2} {}", thread, row);
    answer.json["threads"].push_back(cells);
  }
  if (!answer.problems.empty()) return;
  if (last.column >= kTmemColumns) {
    answer.problems.push_back(
        fmt::format("the access ends at column {}; the last is {}", last.column, kTmemColumns - 1));
  }
  if (last.lane / 32 != address.lane / 32) {
    answer.problems.push_back(fmt::format("lanes {}-{} are not within one warp's 32; start at a multiple of {}",
                                          address.lane, last.lane, last.lane - address.lane + 1));
  }
}

}  // namespace

int tmem_command(const TmemOptions& options) {
  const layout::PastedBits pasted = layout::parse_bits(
      options.value, 32, [](uint64_t bits) { return tmem_address_problems(decode_tmem_address(bits)).size(); });
  const TmemAddress address = decode_tmem_address(pasted.bits);

  Answer answer{.problems = tmem_address_problems(address)};
  answer.note(pasted.note);
  answer.json = {{"value", fmt::format("{:#010x}", pasted.bits)}, {"lane", address.lane}, {"column", address.column}};
  answer.line("Tensor-memory address {:#010x}\n", pasted.bits);
  answer.line("  bits 16-31  lane    {:<6}{}", address.lane,
              address.lane < kTmemLanes
                  ? fmt::format("loaded and stored by warps {}, {}, ...", address.lane / 32, address.lane / 32 + 4)
                  : "");
  answer.line("  bits 0-15   column  {:<6}of {}, each 32 bits wide", address.column, kTmemColumns);
  if (!options.shape.empty() || !options.repeats.empty()) add_thread_table(answer, address, options);
  if (!options.warp.empty()) {
    const uint32_t warp = layout::parse_number("--warp", options.warp);
    const uint32_t first = first_lane_of_warp(warp);
    if (address.lane / 32 != first / 32) {
      answer.problems.push_back(fmt::format(
          "warp {} reaches only lanes {}-{}, whichever the address names; the ISA asks it to write {:#010x}", warp,
          first, first + 31, encode(TmemAddress{first, address.column})));
    }
  }
  return answer.print(options.json);
}

}  // namespace b200sim::cli
