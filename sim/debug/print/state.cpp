#include "sim/debug/print/state.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/debug/print/tensor_place.hpp"
#include "sim/machine/deadlock.hpp"
#include "sim/machine/footprint.hpp"

namespace b200sim::debug {
namespace {

using machine::BulkCopy;
using machine::describe_bits;
using machine::LaneMask;

std::string lanes_text(LaneMask lanes) {
  return fmt::format("{} {}", std::has_single_bit(lanes) ? "lane" : "lanes", describe_bits(lanes));
}

std::string describe_warp(const Scene& scene, const machine::Warp& warp, const std::vector<machine::Wait>& waits) {
  const bool is_chosen = warp.cta_rank == scene.place.cta && warp.index == scene.place.warp;
  std::string head = fmt::format("{} warp {:<3}", is_chosen ? '>' : ' ', warp.index);
  if (warp.live == 0) return head + "has exited\n";
  std::string text;
  const auto add = [&](LaneMask lanes, const machine::Op& op, const std::string& state) {
    text += fmt::format("{}{:<12} {:<20} {}\n", head, lanes_text(lanes), scene.position(op), state);
    head.assign(head.size(), ' ');
  };
  LaneMask rest = warp.live;
  for (const machine::Wait& wait : waits) {
    if (wait.site.cta != warp.cta_rank || wait.site.warp != warp.index || (wait.site.lanes & rest) == 0) continue;
    add(wait.site.lanes & rest, *wait.site.op, machine::describe_wait(scene.cluster(), wait));
    rest &= ~wait.site.lanes;
  }
  while (rest != 0) {
    const machine::Op* op = scene.op_of(warp, machine::first_lane(rest));
    LaneMask together = 0;
    for (const uint32_t lane : machine::each_lane(rest))
      together |= scene.op_of(warp, lane) == op ? machine::lane_bit(lane) : 0;
    add(together, *op, "can run");
    rest &= ~together;
  }
  return text;
}

std::string describe(const Scene& scene, const BulkCopy& copy) {
  const machine::Cluster& cluster = scene.cluster();
  const std::string shared = fmt::format("`{}`", cluster.shared_name(copy.shared));
  std::string other = copy.immediate ? "a value" : describe_box(scene.arrays, copy);
  if (copy.direction == BulkCopy::Direction::shared_to_shared)
    other = fmt::format("`{}`", cluster.shared_name(copy.shared_source));
  const bool is_store = copy.direction == BulkCopy::Direction::store;
  return fmt::format("copy of {} bytes from {} to {}{}", machine::CopyFootprint(copy).moved_bytes(),
                     is_store ? shared : other, is_store ? other : shared,
                     copy.barrier ? fmt::format(", which `{}` counts", cluster.shared_name(*copy.barrier, 8)) : "");
}

std::string describe(const Scene& scene, const machine::Mma& mma) {
  const auto home = [&](const machine::MmaOperand& operand) {
    if (operand.home == machine::MmaOperand::Home::tmem) return fmt::format("TMEM column {}", operand.tmem.column);
    return fmt::format("`{}`",
                       scene.cluster().shared_name(machine::shared_address(mma.first_cta, operand.descriptor.start)));
  };
  return fmt::format("MMA of {} x {} x {} that {} TMEM columns {}..{}, with A at {} and B at {}", mma.instruction.m,
                     mma.instruction.n, mma.b.k(), mma.accumulate ? "adds to" : "overwrites", mma.d.column,
                     mma.d.column + mma.d_columns - 1, home(mma.a), home(mma.b));
}

std::string describe(const Scene& scene, const machine::TmemCopy& copy) {
  return fmt::format("tcgen05.cp from `{}` to TMEM column {}",
                     scene.cluster().shared_name(machine::shared_address(copy.first_cta, copy.source.descriptor.start)),
                     copy.destination.column);
}

std::string describe(const Scene& scene, const machine::Commit& commit) {
  return fmt::format("commit, which will arrive at `{}`", scene.cluster().shared_name(commit.barrier, 8));
}

/// As the instruction that wrote it names its result.
std::optional<NumberType> written_type(const machine::Op& writer, uint32_t words) {
  const std::string_view name = ptx::to_string(writer.info.result_type);
  const std::optional<NumberType> type = find_number_type(name);
  return type && (type->bits + 31) / 32 == words ? type : std::nullopt;
}

bool is_register(const Scene& scene, std::string_view name) {
  return std::ranges::any_of(scene.launch.kernel->ops, [&](const machine::Op& op) {
    return op.instruction->text.find(name) != std::string_view::npos &&
           std::ranges::count(registers_written(op), name, &WarpPast::Owner::name) != 0;
  });
}

std::string describe_register(const Scene& scene, const std::string& name, std::optional<NumberType> type) {
  const std::vector<WarpPast::Owner>& owners = scene.warp_past().slots;
  // Each function of the PTX has a %r1 of its own. The one that is meant is written nearest to here.
  const auto distance = [&](machine::Slot slot) {
    return std::abs(int64_t{owners[slot].writer->instruction->line} - scene.op().instruction->line);
  };
  std::map<uint32_t, machine::Slot> slots;  // by word
  for (machine::Slot slot = 0; slot < owners.size(); ++slot) {
    if (owners[slot].name != name) continue;
    const auto [entry, is_new] = slots.try_emplace(owners[slot].word, slot);
    if (!is_new && distance(slot) < distance(entry->second)) entry->second = slot;
  }
  if (!slots.contains(0)) {
    if (is_register(scene, name)) return name + " is not live here\n";
    throw CommandError(fmt::format(
        "the kernel has no register `{}`. PTX keeps no names of variables: `disassemble` shows its registers", name));
  }
  const WarpPast::Owner& owner = owners[slots[0]];
  const uint32_t words = slots.contains(1) ? 2 : 1;
  if (!type) type = written_type(*owner.writer, words);
  // An untyped word is most often a small integer, an address or a float.
  const auto text_of = [&](uint32_t lane) {
    uint64_t raw = scene.warp()[slots[0]][lane];
    if (words == 2) raw |= uint64_t{scene.warp()[slots[1]][lane]} << 32;
    if (type && type->kind == NumberType::Kind::floating && type->bits < 32 &&
        type->name != ptx::to_string(owner.writer->info.result_type)) {
      std::string parts;
      for (uint32_t bit = 0; bit < 32; bit += type->bits) parts += (bit == 0 ? "{" : ", ") + type->text(raw >> bit);
      return parts + "}";
    }
    if (type && type->kind != NumberType::Kind::bits && (words == 1 || type->kind == NumberType::Kind::floating))
      return type->text(raw);
    if (raw < (1 << 16)) return std::to_string(raw);
    const double number = NumberType{}.value(raw);
    const bool looks_like_float = words == 1 && std::abs(number) > 1e-20 && std::abs(number) < 1e20;
    return fmt::format("{:#x}{}", raw, looks_like_float ? fmt::format(" ({} as f32)", float_text(number)) : "");
  };
  std::vector<std::pair<LaneMask, std::string>> values;
  for (const uint32_t lane : machine::each_lane(owner.lanes)) {
    std::string value = text_of(lane);
    if (values.empty() || values.back().second != value) values.emplace_back(0, std::move(value));
    values.back().first |= machine::lane_bit(lane);
  }
  if (values.size() == 1) return fmt::format("{} = {} in {}\n", name, values[0].second, lanes_text(owner.lanes));
  std::string text = name + ":";
  const size_t width =
      std::ranges::max(values, {}, [](const auto& value) { return value.second.size(); }).second.size();
  const size_t per_row = width > 8 ? 4 : 8;
  for (size_t index = 0; index < values.size(); ++index) {
    text += fmt::format("{}{:>5}: {:<{}}", index % per_row == 0 ? "\n" : " ", describe_bits(values[index].first),
                        values[index].second, (index + 1) % per_row == 0 || index + 1 == values.size() ? 1 : width);
  }
  return text + '\n';
}

std::string describe_mbarrier(const Scene& scene, machine::SharedAddress address, const machine::MbarrierState& state) {
  uint64_t waiters = 0;
  for (const machine::Wait& wait : scene.cluster().waits()) {
    if (wait.kind == machine::Wait::Kind::mbarrier && wait.object == address) waiters |= uint64_t{1} << wait.site.warp;
  }
  const bool is_one = std::has_single_bit(waiters);
  return fmt::format("`{}`: phase {}, so a wait for parity {} blocks; {} of {} arrivals and {} bytes still to come{}\n",
                     scene.cluster().shared_name(address, 8), state.phase, state.phase % 2, state.pending,
                     state.expected, state.pending_bytes,
                     waiters == 0 ? ""
                                  : fmt::format("; {} {} {}", is_one ? "warp" : "warps", describe_bits(waiters),
                                                is_one ? "waits" : "wait"));
}

std::string describe_named_barrier(const Scene& scene, uint32_t id) {
  const machine::NamedBarrier& barrier = scene.cluster().ctas[scene.place.cta].barriers[id];
  if (barrier.warps == 0) return fmt::format("barrier {}: no warp has arrived\n", id);
  return fmt::format("barrier {}: {} of {} threads have arrived\n", id, barrier.warps * machine::kWarpSize,
                     barrier.threads != 0 ? barrier.threads : scene.launch.warps_per_cta() * machine::kWarpSize);
}

}  // namespace

std::string describe_warps(const Scene& scene) {
  const std::vector<machine::Wait> waits = scene.cluster().waits();
  std::string text;
  for (const machine::Cta& cta : scene.cluster().ctas) {
    text += cta_name(scene.launch, cta.index) + '\n';
    for (const machine::Warp& warp : cta.warps) text += describe_warp(scene, warp, waits);
  }
  if (scene.resident.size() > 1)
    text += fmt::format("{} clusters are running; `cta INDEX` turns to another.\n", scene.resident.size());
  return text;
}

std::string describe_work_in_flight(const Scene& scene) {
  std::string text;
  for (const auto& [id, work] : scene.past().in_flight) {
    std::visit(
        [&](const auto& one) {
          text += fmt::format("{}, warp {}: {}\n", scene.position(*one.site.op), one.site.warp, describe(scene, one));
        },
        work);
  }
  return text.empty() ? "No copy or MMA is in flight.\n" : text;
}

std::string describe_registers(const Scene& scene, Words& words) {
  std::vector<std::string> names;
  std::optional<NumberType> type;
  while (!words.is_empty() && !type) {
    if (words.take("as")) {
      type = take_number_type(words);
    } else if (!words.take(",")) {
      names.push_back(words.name());
      if (names.back().empty()) words.finish();
    }
  }
  std::string text;
  if (names.empty()) {
    const machine::Op& op = scene.op();
    text = machine::locate(op).ptx + '\n';
    std::vector<std::string_view> read = operand_names(*op.instruction);
    for (const WarpPast::Owner& written : registers_written(op)) {
      if (const auto first = std::ranges::find(read, written.name); written.word == 0 && first != read.end())
        read.erase(first);
    }
    for (const std::string_view name : read) {
      if (std::ranges::count(names, name) == 0 && is_register(scene, name)) names.emplace_back(name);
    }
  }
  for (const std::string& name : names) text += describe_register(scene, name, type);
  return text;
}

uint32_t take_shared_offset(const Scene& scene, Words& words) {
  const uint32_t end = scene.launch.shared_end();
  if (words.at_digit()) return words.index("a shared address", end);
  const std::string name = words.name();
  const std::vector<machine::Kernel::Region>& variables = scene.launch.kernel->shared_variables;
  const auto found = std::ranges::find(variables, name, &machine::Kernel::Region::name);
  if (found == variables.end()) {
    throw CommandError(
        fmt::format("there is no shared variable `{}`. The CTA has:\n{}", name, describe_shared_memory(scene)));
  }
  return found->offset + (words.take("+") ? words.index("an offset in bytes", end - found->offset) : 0);
}

std::string describe_barriers(const Scene& scene, Words& words) {
  if (words.at_digit()) return describe_named_barrier(scene, words.index("a named barrier", machine::kNamedBarriers));
  Interval wanted{0, UINT32_MAX};
  const std::string name(words.rest());
  if (!name.empty()) {
    wanted.first = wanted.last = machine::shared_address(scene.place.cta, take_shared_offset(scene, words));
    const std::vector<machine::Kernel::Region>& variables = scene.launch.kernel->shared_variables;
    const auto whole = std::ranges::find(variables, name, &machine::Kernel::Region::name);
    if (whole != variables.end())
      wanted.last += (whole->bytes != 0 ? whole->bytes : scene.launch.dynamic_shared_bytes) - 1;
    if (words.take("[")) {
      wanted.first = wanted.last = wanted.first + int64_t{8} * words.index("an index");
      words.expect("]");
    }
  }
  const auto& mbarriers = scene.cluster().mbarriers;
  std::string text;
  for (const auto& [address, state] : std::map(mbarriers.begin(), mbarriers.end())) {
    if (wanted.contains(address)) text += describe_mbarrier(scene, address, state);
  }
  if (text.empty() && !name.empty()) throw CommandError(fmt::format("no mbarrier has been initialised at `{}`", name));
  for (uint32_t id = 0; id < machine::kNamedBarriers && name.empty(); ++id) {
    if (scene.cluster().ctas[scene.place.cta].barriers[id].warps != 0) text += describe_named_barrier(scene, id);
  }
  return text.empty() ? "No mbarrier has been initialised, and no warp is at a named barrier.\n" : text;
}

std::string describe_box(const Arrays& arrays, const BulkCopy& copy) {
  if (!copy.map) {
    const Array array = arrays.holding(copy.global);
    return fmt::format("byte {} of `{}`", copy.global - array.address, array.name);
  }
  std::vector<int64_t> rows;
  TensorPlace first;
  machine::CopyFootprint(copy).for_each_row([&](const machine::CopyFootprint::Row& row) {
    const TensorPlace place(copy, row.coordinates);
    if (rows.empty()) first = place;
    if (place.outer == first.outer) rows.push_back(place.row);
  });
  const int64_t columns = int64_t{copy.row_bytes} * 8 / machine::CopyFootprint(copy).shared_bits();
  return fmt::format("`{}`{} rows {}, columns {}..{}", arrays.holding(copy.map->base, &*copy.map).name,
                     first.outer_text(), describe_numbers(rows), first.column, first.column + columns - 1);
}

std::string describe_shared_memory(const Scene& scene) {
  constexpr size_t kMostBoxes = 40;
  std::string text;
  for (const machine::Kernel::Region& variable : scene.launch.kernel->shared_variables) {
    text += fmt::format("{:<20} {} bytes at {}\n", variable.name,
                        variable.bytes != 0 ? variable.bytes : scene.launch.dynamic_shared_bytes, variable.offset);
  }
  size_t count = 0;
  for (const auto& [address, copy] : scene.past().boxes) {
    if (machine::cta_of(address) != scene.place.cta || ++count > kMostBoxes) continue;
    text += fmt::format("{:<20} holds {}, copied at {}\n", scene.cluster().shared_name(address),
                        describe_box(scene.arrays, copy), scene.position(*copy.site.op));
  }
  if (count > kMostBoxes) text += fmt::format("and {} more boxes\n", count - kMostBoxes);
  return text.empty() ? "The kernel has no shared memory.\n" : text;
}

}  // namespace b200sim::debug
